import MartletCore
import MartletMessages

/// How much of a video is sent: one size, and the frame rates up to one.
package struct LayerChoice: Hashable, Sendable {
    /// 0 is the smallest of the layers that are live now.
    package var spatial: Int
    package var temporal: Int

    package init(spatial: Int, temporal: Int) {
        self.spatial = spatial
        self.temporal = temporal
    }
}

/// One video that a subscriber wants, and what each way of sending it costs.
package struct VideoDemand: Hashable, Sendable {
    /// Bits a second at `[spatial * 4 + temporal]`, lower temporal layers included; 0 where there is none.
    package var rates: SIMD16<Int32>
    package var source: SourceID
    package var spatialCount: Int
    /// The largest size that the subscriber wants; negative if they want none.
    package var spatialCeiling: Int
    package var priority: Route.Priority
    package var isScreenShare: Bool

    package init(
        source: SourceID, priority: Route.Priority, isScreenShare: Bool, spatialCount: Int,
        spatialCeiling: Int, rates: SIMD16<Int32>
    ) {
        self.source = source
        self.priority = priority
        self.isScreenShare = isScreenShare
        self.spatialCount = spatialCount
        self.spatialCeiling = spatialCeiling
        self.rates = rates
    }
}

/// The choices worth making for one video, from worst to best. A rung is `spatial * 4 + temporal`.
struct Ladder {
    /// The rung below all others.
    static let paused = -1
    static let smallestPicture = 0...3
    static let allRungs = 0...15

    private var rungs: UInt16 = 0

    init() {}

    /// A camera grows only once it moves smoothly, so a larger size starts at half its frame rate.
    /// A screen must be legible, so it reaches its full size before it gains any frames.
    init(_ demand: VideoDemand) {
        let sizes = min(demand.spatialCount, min(demand.spatialCeiling, 3) + 1)
        for spatial in 0..<max(sizes, 0) {
            let base = spatial * 4
            let fastest = (1...3).reduce(0) { demand.rates[base + $1] > 0 ? $1 : $0 }
            let slowest = demand.isScreenShare || spatial == 0 ? 0 : max(fastest - 1, 0)
            let isOnTheWay = demand.isScreenShare && spatial < sizes - 1
            for temporal in slowest...(isOnTheWay ? 0 : fastest)
            where temporal == 0 || demand.rates[base + temporal] > 0 {
                rungs |= 1 << (base + temporal)
            }
        }
    }

    var top: Int { 15 - rungs.leadingZeroBitCount }

    func contains(_ rung: Int) -> Bool { rungs & (1 << rung) != 0 }

    func rung(above rung: Int) -> Int? {
        let higher = rungs >> (rung + 1)
        return higher == 0 ? nil : rung + 1 + higher.trailingZeroBitCount
    }

    /// The spatial layer of a rung; -1 when paused.
    static func size(of rung: Int) -> Int { rung >> 2 }
}
