import MartletCore

/// A short trial of a higher rate: filler tops the media up to `rate`, and the packets' delays tell whether the
/// link kept up.
struct Probe {
    enum Outcome: Equatable {
        case carried(DataRate)
        /// The link was full, and delivered this.
        case filled(DataRate)
        /// Too little was sent or reported, or the receiver stalled.
        case unclear
    }

    /// Long enough for 8% too much to show as `growthLimit`, short enough to leave only a small queue.
    static let usualLength = Interval.milliseconds(210)
    private static let growthLimit = Interval.milliseconds(10)
    /// Filler goes out in bursts this far apart, which spares the worker's timer.
    private static let spacing = Interval.milliseconds(5)
    /// More than chance takes from a short flight on a link that loses a tenth.
    private static let lossLimit = 0.2

    let rate: DataRate
    let start: Instant
    let end: Instant
    private let firstSerial: Int
    private var sentBytes = 0
    private var lastFillerAt = Instant.distantPast
    private var head = Flight()
    private var middle = Flight()
    private var tail = Flight()
    private var unreported = 0

    init(rate: DataRate, length: Interval, firstSerial: Int, now: Instant) {
        self.rate = rate
        self.firstSerial = firstSerial
        start = now
        end = now + length
    }

    mutating func packetSent(bytes: Int, isNumbered: Bool, isFiller: Bool, now: Instant) {
        guard now < end else { return }
        sentBytes += bytes
        if isNumbered { unreported += 1 }
        if isFiller { lastFillerAt = now }
    }

    func bytesDue(now: Instant) -> Int {
        guard now < end, now >= nextFiller || now == lastFillerAt else { return 0 }
        return max(rate.bytes(in: now - start + Self.spacing) - sentBytes, 0)
    }

    var nextFiller: Instant {
        let next = max(start + rate.time(toSend: sentBytes), lastFillerAt + Self.spacing)
        return next < end ? next : .distantFuture
    }

    mutating func packetReported(_ packet: SendHistory.Packet, _ delivery: Delivery?) {
        guard packet.serial >= firstSerial, packet.sentAt < end else { return }
        unreported -= 1
        func add(to flight: inout Flight) {
            if let delivery { flight.add(delivery) } else { flight.addLoss(bytes: packet.bytes) }
        }
        switch (packet.sentAt - start).microseconds * 3 / (end - start).microseconds {
        case ...0: add(to: &head)
        case 1: add(to: &middle)
        default: add(to: &tail)
        }
    }

    var isFullyReported: Bool { unreported <= 0 }

    var outcome: Outcome {
        let sent = DataRate(bytes: sentBytes, over: end - start)
        // A shaper lets the start of a burst through at any speed, so the head says nothing of the rate.
        let body = middle.followed(by: tail)
        guard head.arrived > 0, body.arrived >= 2, sent > rate * 0.7 else { return .unclear }
        let loss = head.followed(by: body).lossFraction
        let hasQueued = tail.arrived == 0 || tail.standingQueue - head.standingQueue > Self.growthLimit
        if !hasQueued, loss < Self.lossLimit { return .carried(min(sent, rate) * (1 - loss)) }
        // No full link delivers faster than it is fed: the receiver stamped a backlog all at once.
        if tail.arrivingTime * 2 < tail.sendingTime || body.arrivingTime <= .zero { return .unclear }
        return .filled(min(body.arrivalRate, rate))
    }
}
