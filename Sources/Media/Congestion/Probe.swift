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

    /// A probe is judged in slices of this length, and lasts for at least three.
    static let slice = Interval.milliseconds(70)
    /// What 8% too much builds up in two slices.
    private static let growthLimit = Interval.milliseconds(10)
    /// Filler goes out in bursts this far apart, which spares the worker's timer.
    private static let spacing = Interval.milliseconds(5)

    let rate: DataRate
    let start: Instant
    let end: Instant
    private let firstSerial: Int
    private let lossLimit: Double
    private var sentBytes = 0
    private var unreported = 0
    private var lastBurstAt = Instant.distantPast

    private var whole = Flight()
    private var firstSlice = Flight()
    private var previousSlice = Flight()
    private var lastSlice = Flight()
    private var lastSliceIndex = 0
    /// Set as soon as the link is plainly full, so that the probe stops adding to its queue.
    private(set) var earlyOutcome: Outcome?

    init(rate: DataRate, slices: Int, firstSerial: Int, lossLimit: Double, now: Instant) {
        self.rate = rate
        self.firstSerial = firstSerial
        self.lossLimit = lossLimit
        start = now
        end = now + Self.slice * slices
    }

    mutating func packetSent(bytes: Int, isNumbered: Bool, now: Instant) {
        guard now < end else { return }
        sentBytes += bytes
        if isNumbered { unreported += 1 }
    }

    /// Asking moves `nextBurst` past `now`, so a caller with nothing to send is not woken in a loop.
    mutating func bytesDue(now: Instant) -> Int {
        guard now >= nextBurst || now == lastBurstAt else { return 0 }
        lastBurstAt = now
        return now < end ? max(rate.bytes(in: now - start + Self.spacing) - sentBytes, 0) : 0
    }

    var nextBurst: Instant {
        let next = max(start + rate.time(toSend: sentBytes), lastBurstAt + Self.spacing)
        return next < end ? next : .distantFuture
    }

    mutating func packetReported(_ packet: SendHistory.Packet, _ delivery: Delivery?) {
        guard packet.serial >= firstSerial else { return }
        // Feedback that was lost on its way is never repeated.
        guard packet.sentAt < end else { return unreported = 0 }
        unreported -= 1
        let index = (packet.sentAt - start).microseconds / Self.slice.microseconds
        if index > lastSliceIndex {
            if isPlainlyFull { earlyOutcome = earlyOutcome ?? filled }
            if firstSlice.arrived == 0 { firstSlice = lastSlice } else { previousSlice = lastSlice }
            (lastSlice, lastSliceIndex) = (Flight(), index)
        }
        whole.add(packet, delivery)
        lastSlice.add(packet, delivery)
    }

    var isFullyReported: Bool { unreported <= 0 }

    var outcome: Outcome {
        let sent = DataRate(bytes: sentBytes, over: end - start)
        guard firstSlice.arrived > 0, whole.arrived >= 3, sent > rate * 0.7 else { return .unclear }
        if lastSlice.arrived == 0 || hasQueued(lastSlice) || whole.lossFraction > lossLimit {
            return filled ?? .unclear
        }
        return .carried(min(sent, rate) * (1 - whole.lossFraction))
    }

    private func hasQueued(_ slice: Flight) -> Bool {
        slice.arrived > 0 && slice.standingQueue - firstSlice.standingQueue > Self.growthLimit
    }

    private var isPlainlyFull: Bool {
        hasQueued(previousSlice) && lastSlice.standingQueue > previousSlice.standingQueue
            || whole.lost >= 10 && whole.lossFraction > lossLimit
    }

    /// A shaper lets the start of a burst through at any speed, so only the last slices tell the link's rate.
    /// No full link delivers much faster than it is fed: then the receiver stamped a backlog all at once.
    private var filled: Outcome? {
        let recent = previousSlice.followed(by: lastSlice)
        guard recent.arrivingTime > .zero, lastSlice.arrivingTime * 2 >= lastSlice.sendingTime else {
            return nil
        }
        return .filled(min(recent.arrivalRate, rate))
    }
}
