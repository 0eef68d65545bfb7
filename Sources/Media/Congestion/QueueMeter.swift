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

/// One packet that arrived.
struct Delivery {
    var bytes: Int
    var sentAt: Instant
    /// On the peer's clock, with its jumps taken out. Only differences have meaning.
    var arrivedAt: Instant
    var queued: Interval
}

/// What became of a run of consecutive packets.
struct Flight {
    private(set) var first: Delivery?
    private(set) var last: Delivery?
    private(set) var arrived = 0
    private(set) var lost = 0
    private(set) var arrivedBytes = 0
    private(set) var lostBytes = 0
    /// The wait of the luckiest packet. Bursts and a busy receiver delay some packets; a full link delays all.
    private(set) var standingQueue = Interval.zero

    mutating func add(_ delivery: Delivery) {
        standingQueue = first == nil ? delivery.queued : min(standingQueue, delivery.queued)
        first = first ?? delivery
        last = delivery
        arrived += 1
        arrivedBytes += delivery.bytes
    }

    mutating func addLoss(bytes: Int) {
        lost += 1
        lostBytes += bytes
    }

    var sendingTime: Interval {
        guard let first, let last else { return .zero }
        return last.sentAt - first.sentAt
    }

    var arrivingTime: Interval {
        guard let first, let last else { return .zero }
        return last.arrivedAt - first.arrivedAt
    }

    /// Meaningful only if the flight took some time to arrive.
    var arrivalRate: DataRate { DataRate(bytes: arrivedBytes - (first?.bytes ?? 0), over: arrivingTime) }

    var sendingRate: DataRate {
        DataRate(bytes: arrivedBytes + lostBytes - (first?.bytes ?? 0), over: sendingTime)
    }

    var lossFraction: Double { Double(lost) / Double(max(arrived + lost, 1)) }

    func followed(by next: Flight) -> Flight {
        guard first != nil || lost > 0 else { return next }
        var both = self
        if next.first != nil {
            both.standingQueue = first == nil ? next.standingQueue : min(standingQueue, next.standingQueue)
        }
        both.first = first ?? next.first
        both.last = next.last ?? last
        both.arrived += next.arrived
        both.lost += next.lost
        both.arrivedBytes += next.arrivedBytes
        both.lostBytes += next.lostBytes
        return both
    }
}
