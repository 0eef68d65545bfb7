import MartletCore

/// Turns the peer's arrival times into how long each packet queued: its one-way delay, less the least delay
/// seen lately. The two clocks need not agree, and the peer's may wrap, drift or lie.
struct QueueMeter {
    /// No queue changes by this much between two packets, so the peer's clock has jumped.
    private static let largestStep = Interval.seconds(5)
    /// The least delay is forgotten after one to two of these, in which a cheap clock drifts by 2 ms.
    private static let epoch = Interval.seconds(10)

    private var lastOffset: Int?
    /// The latest packet's one-way delay, from an arbitrary zero, as are the two below.
    private var delay = Interval.zero
    private var leastBefore = Interval.zero
    private var leastInEpoch = Interval.zero
    private var epochEnd = Instant.distantPast

    mutating func measure(_ packet: SendHistory.Packet, arrival: Instant) -> Delivery {
        let offset = arrival.microseconds &- packet.sentAt.microseconds
        let step = offset &- (lastOffset ?? offset)
        lastOffset = offset
        if step.magnitude < Self.largestStep.microseconds { delay += .microseconds(step) }
        if packet.sentAt >= epochEnd {
            (leastBefore, leastInEpoch) = (leastInEpoch, delay)
            epochEnd = packet.sentAt + Self.epoch
        }
        leastInEpoch = min(leastInEpoch, delay)
        return Delivery(
            bytes: packet.bytes, sentAt: packet.sentAt, arrivedAt: packet.sentAt + delay,
            queued: delay - min(leastBefore, leastInEpoch))
    }

    /// Takes the present delay for that of an empty queue, as when the path has become longer.
    mutating func reset() { (leastBefore, leastInEpoch) = (delay, delay) }
}
