import MartletCore

/// Tells from the packets' fates when a link is full, and then how much it carries.
///
/// It judges windows of *arrival* time by their least delay. A receiver that is starved of CPU stamps a whole
/// backlog at once, so the backlog falls in one window, along with its last packet, which was not late.
struct OverloadDetector {
    enum Finding {
        /// The link delivers `rate` and no more.
        case full(rate: DataRate, queue: Interval)
        /// A queue remains, but it is not growing.
        case queued(rate: DataRate, queue: Interval)
        case clear
    }

    /// Spans two frames of video, so that some packet in it finds the last frame gone.
    private static let window = Interval.milliseconds(70)
    private static let leastPackets = 3
    /// More than a window holds at the highest rate. It bounds the sums when a peer's clock stands still.
    private static let mostPackets = 10_000
    /// Above the jitter of Wi-Fi, and well below what a conversation notices.
    private static let tolerableQueue = Interval.milliseconds(50)
    private static let emptyQueue = Interval.milliseconds(20)

    private var current = Flight()
    private var previous = Flight()
    private var earlier = Flight()
    private(set) var loss = LossJudge()
    private var isOverloaded = false

    mutating func packetReported(_ packet: SendHistory.Packet, _ delivery: Delivery?) -> Finding? {
        defer { current.add(packet, delivery) }
        if current.arrived + current.lost >= Self.mostPackets { current = Flight() }
        guard let delivery, let first = current.first, current.arrived >= Self.leastPackets,
            delivery.arrivedAt - first.arrivedAt >= Self.window
        else { return nil }
        defer { (earlier, previous, current) = (previous, current, Flight()) }
        return judge()
    }

    mutating func reset() { self = Self() }

    private mutating func judge() -> Finding? {
        let recent = previous.followed(by: current)
        let longer = earlier.followed(by: recent)
        guard earlier.first != nil, recent.arrivingTime >= Self.window else { return nil }

        let isLossy = loss.isOverload(window: current, recent: longer)
        let queue = current.standingQueue
        let isQueued = recent.standingQueue > Self.tolerableQueue
        // The longer the flight, the truer its rate, provided that the link was busy all through it.
        let busy = longer.standingQueue > Self.emptyQueue || !isQueued ? longer : recent
        let isGrowing = queue > previous.standingQueue && previous.standingQueue > earlier.standingQueue
        let isFallingBehind = busy.arrivalRate < busy.sendingRate * (1 - loss.tolerable)
        if isLossy || (isQueued && (isOverloaded ? isFallingBehind : isGrowing || isFallingBehind)) {
            isOverloaded = true
            return .full(rate: busy.arrivalRate, queue: queue)
        }
        if queue < Self.emptyQueue { isOverloaded = false }
        return isOverloaded || isQueued
            ? .queued(rate: longer.arrivalRate, queue: queue) : .clear
    }
}
