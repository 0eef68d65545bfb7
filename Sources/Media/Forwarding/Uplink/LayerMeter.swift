import MartletCore
import MartletRTP

/// Measures which layers one encoding sends, and what each way of watching it costs.
struct LayerMeter {
    /// A layer has stopped once it was silent for this many ticks in which another spoke. Counting those,
    /// and not time, keeps the layers of a still screen alive.
    private static let patience: UInt8 = 12
    private static let stopping: UInt8 = 2
    /// RTP, extensions, the SRTP tag, UDP and IP.
    static let overhead = 70
    /// What stands for a rate until one is measured: browsers spend about 2 bit/s on a pixel.
    private static let bitsPerPixel = 2
    private static let rateWithoutSize = 300_000

    private var bytes = SIMD16<Int32>.zero
    private var rates = SIMD16<Int32>.zero
    /// The layers that packets have belonged to, ever.
    private var seen: LayerSet = []
    /// By spatial layer: ticks of silence, and when the present measurement began.
    private var silence = SIMD4<UInt8>(repeating: patience)
    private var windowStart = InlineArray<4, Instant>(repeating: .zero)
    private var isKeyFrameExpected = false
    /// The key frame that is being left out, and how many more of its packets may be.
    private var excused = (timestamp: RTPTimestamp(0), packets: 0)

    func isLive(spatial: Int) -> Bool { silence[spatial] < Self.patience }

    /// A key frame that the server asked for is left out of the rates: every switch causes one, which would
    /// then seem to call for the next switch. Those that an encoder sends by habit are part of its cost.
    mutating func expectKeyFrame() { isKeyFrameExpected = true }

    /// Returns true if the packet's spatial layer was not live until now.
    mutating func note(_ info: VideoPacketInfo, timestamp: RTPTimestamp, size: Int, now: Instant) -> Bool {
        let spatial = Int(info.spatial)
        let wasLive = isLive(spatial: spatial)
        if !wasLive { restart(spatial: spatial, now: now) }
        silence[spatial] = 0
        seen.formUnion(LayerSet(spatial: spatial, temporal: Int(info.temporal)))

        if info.startsKeyFrame, isKeyFrameExpected || !wasLive {
            (excused, isKeyFrameExpected) = ((timestamp, Source.recentCount), false)
        }
        let isExcused = timestamp == excused.timestamp && excused.packets > 0
        if isExcused { excused.packets -= 1 }
        var viewers = isExcused ? 0 : info.neededBy.rawValue
        while viewers != 0 {
            bytes[viewers.trailingZeroBitCount] &+= Int32(truncatingIfNeeded: size + Self.overhead)
            viewers &= viewers - 1
        }
        return !wasLive
    }

    /// Call it for each tick in which the source sent something.
    mutating func tick() {
        for spatial in 0..<LayerSet.layerLimit where isLive(spatial: spatial) { silence[spatial] += 1 }
    }

    /// Folds what has arrived into the rates. A third each time, so they reflect the last three calls or so.
    mutating func measure(now: Instant) {
        for spatial in 0..<LayerSet.layerLimit where isLive(spatial: spatial) {
            let elapsed = now - windowStart[spatial]
            // A layer that is stopping must keep its true rate, by which it is judged when it comes back.
            guard elapsed >= .milliseconds(400), silence[spatial] <= Self.stopping else { continue }
            for index in spatial * 4..<spatial * 4 + 4 {
                let rate = max(1000, DataRate(bytes: Int(bytes[index]), over: elapsed).bitsPerSecond)
                rates[index] = Int32(clamping: rates[index] == 0 ? rate : (2 * Int(rates[index]) + rate) / 3)
            }
            restart(spatial: spatial, now: now)
        }
    }

    /// Begins the measurements afresh, so that a pause does not count as a low rate.
    mutating func restart(now: Instant) {
        for spatial in 0..<LayerSet.layerLimit { restart(spatial: spatial, now: now) }
    }

    private mutating func restart(spatial: Int, now: Instant) {
        for index in spatial * 4..<spatial * 4 + 4 { bytes[index] = 0 }
        windowStart[spatial] = now
    }

    /// Nil if the encoding has never had that spatial layer.
    func rung(encoding: UInt8, spatial: Int, size: PictureSize) -> Rung? {
        guard !seen.isDisjoint(with: LayerSet(spatial: spatial, fromTemporal: 0)) else { return nil }
        var rung = Rung(
            encoding: encoding, spatial: UInt8(spatial), isLive: isLive(spatial: spatial), size: size)
        for temporal in 0..<LayerSet.layerLimit
        where seen.contains(LayerSet(spatial: spatial, temporal: temporal)) {
            rung.rates[temporal] = rates[spatial * 4 + temporal]
        }
        if rung.rates == .zero {
            rung.rates[0] = Int32(
                clamping: size.area > 0 ? size.area * Self.bitsPerPixel : Self.rateWithoutSize)
        }
        return rung
    }
}
