import MartletCore
import MartletForwarding
import MartletMessages
import MartletSystem
import Synchronization

/// The side of a worker that other threads may touch.
final class WorkerPort: Sendable {
    enum Order: Sendable {
        case command(MediaCommand)
        case adopt(AcceptedStream)
        case stop
    }

    /// Holds a few of the largest key frames. It takes memory only once packets cross.
    private static let ringSize = 2 << 20

    let id: WorkerID
    let doorbell: Doorbell
    /// From the control thread.
    let orders = Mailbox<Order>(capacity: 4096)
    /// To the control thread.
    let events = Mailbox<MediaEvent>(capacity: 16384)
    /// From each other worker, by its index.
    let inbound: [ByteRing?]
    let counters = Counters()
    /// Cleared if the network refuses `UDP_SEGMENT`.
    let canSegment = Atomic(true)

    private let load = Atomic(0.0)
    private let loadMeasuredAt = Atomic(0)

    init(id: WorkerID, workerCount: Int) throws(SystemError) {
        self.id = id
        doorbell = try Doorbell()
        inbound = (0..<workerCount).map { $0 == id.index ? nil : ByteRing(capacity: Self.ringSize) }
    }

    func publish(busyShare: Double, now: Instant) {
        load.store(busyShare, ordering: .relaxed)
        loadMeasuredAt.store(now.microseconds, ordering: .relaxed)
    }

    /// A worker that sleeps measures nothing, so an old figure means none.
    func busyShare(now: Instant) -> Double {
        let age = now - Instant(microseconds: loadMeasuredAt.load(ordering: .relaxed))
        return age < .seconds(2) ? load.load(ordering: .relaxed) : 0
    }
}
