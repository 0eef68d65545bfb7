import MartletCore
import MartletMessages
import MartletRTP

/// Ties an encoding's RTP timestamps to the moment of capture, on the server's clock.
struct CaptureClock {
    var timestamp: RTPTimestamp
    var instant: Instant
    /// False while it is a guess from the first packet's arrival, which a sender report will soon correct.
    var isSettled = false
    /// Which of the encoding's successive SSRCs it is for.
    var epoch = 0

    func timestamp(at moment: Instant, clockRate: Int) -> RTPTimestamp {
        timestamp.advanced(by: (moment - instant).ticks(clockRate: clockRate))
    }
}

/// One size of picture that a source offers: a simulcast encoding, or a spatial layer of a scalable one.
struct Rung {
    var encoding: UInt8 = 0
    var spatial: UInt8 = 0
    /// Whether the publisher sends it now.
    var isLive = false
    var quality = Quality.high
    /// An area of zero if it is not known.
    var size = PictureSize(width: 0, height: 0)
    /// Bits a second up to each temporal layer; 0 where there is no such layer.
    var rates = SIMD4<Int32>.zero
}

/// Every size that a source has sent, the smallest first.
struct Ladder: RandomAccessCollection {
    private var rungs = InlineArray<4, Rung>(repeating: Rung())
    private(set) var endIndex = 0

    var startIndex: Int { 0 }

    subscript(position: Int) -> Rung { rungs[position] }

    /// Any rung after the fourth is left out.
    mutating func append(_ rung: Rung) {
        guard endIndex < rungs.count else { return }
        rungs[endIndex] = rung
        endIndex += 1
    }

    /// Sorts by size, or by rate where a size is unknown, and names each rung's quality.
    /// Of the `declared` encodings, those not yet seen are taken to be the largest.
    mutating func rank(declared: Int) {
        let knowsSizes = allSatisfy { $0.size.area > 0 }
        func weight(_ rung: Rung) -> Int { knowsSizes ? rung.size.area : Int(rung.rates.max()) }
        for unsorted in indices {
            var position = unsorted
            // The spatial layers of one encoding are in order already.
            while position > 0, rungs[position].encoding != rungs[position - 1].encoding,
                weight(rungs[position]) < weight(rungs[position - 1])
            {
                rungs.swapAt(position, position - 1)
                position -= 1
            }
        }
        let top = Swift.max(count, declared) - 1
        for position in indices {
            rungs[position].quality = position == top ? .high : position == 0 ? .low : .med
        }
    }

    /// Whether the two offer the same choices, whatever their rates.
    func hasSameSteps(as other: Ladder) -> Bool {
        elementsEqual(other) { ($0.encoding, $0.spatial, $0.isLive) == ($1.encoding, $1.spatial, $1.isLive) }
    }

    /// The least quality that looks sharp at that size. Stretching by a quarter does not show.
    func quality(toFill viewport: PictureSize) -> Quality {
        guard viewport.area > 0 else { return .off }
        let fitting = first {
            Int($0.size.width) * 5 >= Int(viewport.width) * 4
                || Int($0.size.height) * 5 >= Int(viewport.height) * 4
        }
        return fitting?.quality ?? .high
    }
}

/// All that subscribers need to know of a source, on whichever worker they are.
struct SourceStatus {
    var isEnabled = false
    var ladder = Ladder()
    /// By encoding.
    var clocks = InlineArray<4, CaptureClock?>(repeating: nil)
}

/// What some of a source's subscribers want of it. The masks have a bit for each encoding.
struct Interest: Equatable {
    var encodings: UInt8 = 0
    var keyFrames: UInt8 = 0
    /// The best that any of them would take.
    var quality = Quality.off

    mutating func add(_ other: Interest) {
        encodings |= other.encodings
        keyFrames |= other.keyFrames
        quality = max(quality, other.quality)
    }
}
