import MartletCore

/// Works out which simulcast encodings a publisher should keep sending.
struct EncodingDemand {
    /// Restarting a layer costs a key frame, so one stops only when it has been unwanted for a while.
    private static let hold = Interval.seconds(3)

    /// What the publisher was last told, with a bit for each encoding.
    private(set) var mask: UInt8
    private let all: UInt8
    private var medUntil: Instant
    private var highUntil: Instant

    init(encodings: Int, now: Instant) {
        all = 1 << encodings - 1
        (mask, medUntil, highUntil) = (all, now + Self.hold, now + Self.hold)
    }

    /// Notes that someone would take `quality`, and returns whether `mask` has changed.
    mutating func note(_ quality: Quality, ladder: Ladder, now: Instant) -> Bool {
        if quality >= .med { medUntil = now + Self.hold }
        if quality >= .high { highUntil = now + Self.hold }
        let best: Quality = now < highUntil ? .high : now < medUntil ? .med : .low

        // Smaller sizes stay for those whose links fail, and the smallest so that a newcomer need not wait.
        var wanted = all
        for rung in ladder { wanted &= ~(1 << rung.encoding) }
        for rung in ladder where rung.quality <= best { wanted |= 1 << rung.encoding }
        if let smallest = ladder.first(where: { $0.isLive }) ?? ladder.first {
            wanted |= 1 << smallest.encoding
        }
        defer { mask = wanted }
        return wanted != mask
    }
}
