import MartletCore
import MartletRTP

/// Spreads a subscriber's video over time, so that a key frame does not flood the link's queue.
struct Pacer: ~Copyable {
    struct Entry {
        var outlet: UInt16 = 0
        var sequence = SequenceNumber(0)
        var size: UInt16 = 0
        var isRepair = false
    }

    /// What may leave at once after a lull: a whole frame, which costs the kernel far less than its parts.
    private static let burst = Interval.milliseconds(20)
    /// A queue that would take longer than this to leave raises the rate.
    private static let longestWait = Interval.seconds(1)
    /// Waiting a little longer than needed lets several packets leave together.
    private static let slack = Interval.milliseconds(2)

    /// Holds a 720p key frame on each of 25 seats.
    private var fresh = BoundedQueue(capacity: 2048, filler: Entry())
    private var repairs = BoundedQueue(capacity: 256, filler: Entry())
    private var queuedBytes = 0
    /// When all that was sent will have left, at the pacing rate.
    private var clearAt = Instant.distantPast

    var rate = DataRate.zero

    var nextSend: Instant { fresh.isEmpty && repairs.isEmpty ? .distantFuture : clearAt + Self.slack }

    /// How long the queue would take to leave.
    var delay: Interval { rate.time(toSend: queuedBytes) }

    /// Returns false if the queue is full.
    mutating func enqueue(_ entry: Entry) -> Bool {
        guard entry.isRepair ? repairs.append(entry) : fresh.append(entry) else { return false }
        queuedBytes += Int(entry.size)
        return true
    }

    /// The next packet that may leave now. Repairs go first: a frame is waiting for them.
    mutating func next(now: Instant) -> Entry? {
        guard clearAt <= now, let entry = repairs.popFirst() ?? fresh.popFirst() else { return nil }
        queuedBytes -= Int(entry.size)
        return entry
    }

    /// Counts anything that was sent, whether or not it was queued.
    mutating func sent(bytes: Int, now: Instant) {
        let draining = max(rate, DataRate(bytes: queuedBytes, over: Self.longestWait))
        // Audio alone may exceed the rate, and must not run up a debt that video then waits out.
        clearAt = min(
            max(clearAt, now - Self.burst) + draining.time(toSend: bytes), now + Self.longestWait / 4)
    }

    mutating func removeAll(ofOutlet outlet: UInt16) {
        var removed = 0
        func matches(_ entry: Entry) -> Bool {
            if entry.outlet == outlet { removed += Int(entry.size) }
            return entry.outlet == outlet
        }
        fresh.removeAll(where: matches)
        repairs.removeAll(where: matches)
        queuedBytes -= removed
    }
}
