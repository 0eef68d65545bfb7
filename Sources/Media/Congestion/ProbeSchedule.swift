import MartletCore

/// When to probe next, and how boldly: at once and doubling while probes pass, seldom and gently once the link
/// has been full.
struct ProbeSchedule {
    /// On a link that is still full, this queues some 45 ms in the time that feedback takes to stop it.
    private static let gentleRise = 0.12
    /// A narrow link needs a larger share, or there would be too few packets to measure.
    private static let leastRise = DataRate.kilobits(80)
    private static let largestGentleRise = 0.6
    /// A token-bucket shaper lends some ten packets; a gentle probe lasts until it has asked for more.
    private static let shaperCredit = 14_000
    private static let slices = 3...20
    private static let shortestPause = Interval.milliseconds(500)
    /// Bounds how long a link that has recovered goes unnoticed.
    private static let longestPause = Interval.seconds(3)

    private var passesInARow = 2
    private var pause = shortestPause
    private(set) var next = Instant.distantPast

    func plan(above capacity: DataRate) -> (rate: DataRate, slices: Int) {
        guard passesInARow == 0 else {
            return (capacity * (passesInARow == 1 ? 1.6 : 2), Self.slices.lowerBound)
        }
        let rate =
            capacity + max(capacity * Self.gentleRise, min(Self.leastRise, capacity * Self.largestGentleRise))
        let slices = (rate - capacity).time(toSend: Self.shaperCredit).microseconds / Probe.slice.microseconds
        return (rate, min(max(slices + 1, Self.slices.lowerBound), Self.slices.upperBound))
    }

    mutating func passed(now: Instant) {
        passesInARow += 1
        if passesInARow > 1 { pause = Self.shortestPause }
        next = now
    }

    mutating func wasUnclear(now: Instant) { next = now + pause }

    mutating func failed(now: Instant) {
        linkWasFull(now: now)
        pause = min(pause * 2, Self.longestPause)
    }

    mutating func linkWasFull(now: Instant) {
        passesInARow = 0
        next = now + pause
    }
}
