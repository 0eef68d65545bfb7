import MartletCore

/// Bounds what one audio stream may send. Audio passes every subscriber's pacer and is paid for before any
/// video, so a flood of it would take everyone's picture away.
struct AudioAllowance {
    /// Opus at its highest rate, sent twice over by RED.
    private static let rate = DataRate.kilobits(1100)
    /// What a packet costs at least: 500 a second, where Opus's shortest frames make 400.
    private static let leastCost = Interval.milliseconds(2)
    /// What a stalled network may deliver at once: 1,500 small packets.
    private static let burst = Interval.seconds(3)

    /// When all that was sent will have been earned.
    private var evenAt = Instant.distantPast

    mutating func take(bytes: Int, now: Instant) -> Bool {
        guard evenAt - now < Self.burst else { return false }
        evenAt = max(evenAt, now) + max(Self.leastCost, Self.rate.time(toSend: bytes))
        return true
    }
}
