import MartletCore

/// When to probe next, and how boldly: at once and ever bolder while probes pass, seldom and gently once one
/// has filled the link.
struct ProbeSchedule {
    /// On a link that is still full, this queues a fifth of the probe's length.
    private static let gentlest = 1.2
    private static let boldest = 2.0
    /// A smaller rise would be too few packets to measure.
    private static let leastRise = DataRate.kilobits(80)
    private static let shortestPause = Interval.milliseconds(500)
    /// Bounds how long a link that has recovered goes unnoticed.
    private static let longestPause = Interval.seconds(4)

    private var factor = boldest
    private var pause = shortestPause
    private(set) var next = Instant.distantPast

    func rate(above capacity: DataRate) -> DataRate { max(capacity * factor, capacity + Self.leastRise) }

    mutating func passed(now: Instant) {
        factor = min(factor * factor, Self.boldest)
        if factor == Self.boldest { pause = Self.shortestPause }
        next = now
    }

    mutating func wasUnclear(now: Instant) { next = now + pause }

    mutating func failed(now: Instant) {
        linkWasFull(now: now)
        pause = min(pause * 2, Self.longestPause)
    }

    mutating func linkWasFull(now: Instant) {
        factor = Self.gentlest
        next = now + pause
    }
}
