import MartletCore

/// Puts one stream's packets in order, and waits a while for those that are missing.
struct ReorderBuffer<Packet> {
    private struct Entry {
        let number: Int
        let packet: Packet
        /// When it stops waiting for those before it. No entry has a later one than the next.
        var deadline: Instant
    }

    /// The SRTP replay window: a repair further back could not be read.
    private static var capacity: Int { 1024 }

    private var waiting: [Entry] = []
    private var next: Int?

    var hasStarted: Bool { next != nil }
    var nextDeadline: Instant { waiting.first?.deadline ?? .distantFuture }

    /// Takes each number at most once. Returns false if the packet has already been given up.
    mutating func insert(_ packet: Packet, number: Int, waitingUntil deadline: Instant) -> Bool {
        guard number >= next ?? number else { return false }
        var index = waiting.count
        while index > 0, waiting[index - 1].number > number { index -= 1 }
        let deadline = index < waiting.count ? min(deadline, waiting[index].deadline) : deadline
        waiting.insert(Entry(number: number, packet: packet, deadline: deadline), at: index)
        while index > 0, waiting[index - 1].deadline > deadline {
            index -= 1
            waiting[index].deadline = deadline
        }
        return true
    }

    mutating func pop(now: Instant) -> (packet: Packet, lostBefore: Int)? {
        guard let first = waiting.first,
            first.number == next || now >= first.deadline || waiting.count > Self.capacity
        else { return nil }
        waiting.removeFirst()
        defer { next = first.number + 1 }
        return (first.packet, first.number - (next ?? first.number))
    }
}
