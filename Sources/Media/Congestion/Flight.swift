import MartletCore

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

    /// Nil means that the packet was lost.
    mutating func add(_ packet: SendHistory.Packet, _ delivery: Delivery?) {
        guard let delivery else {
            lost += 1
            lostBytes += packet.bytes
            return
        }
        standingQueue = first == nil ? delivery.queued : min(standingQueue, delivery.queued)
        first = first ?? delivery
        last = delivery
        arrived += 1
        arrivedBytes += delivery.bytes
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
