import MartletCore
import MartletMessages

/// Chooses workers for participants. A room stays on one worker while that has room, since a packet that
/// crosses to another costs more.
package struct Placement {
    /// Past this share of a core, bursts begin to queue.
    private static let comfortableLoad = 0.6
    /// What a participant is expected to cost before it shows in the measured load: five feeds.
    private static let newcomerLoad = 0.004
    /// By then a newcomer has connected and its video has reached full size.
    private static let rampUp = Interval.seconds(5)
    /// What a participant costs at least, so that a crowd that is still silent is spread out too: one feed.
    private static let leastLoad = 0.001

    private let participantsPerWorker: Int?
    private var participants: [Int]
    private var newcomers: [[Instant]]
    /// Each room's participants, by worker.
    private var rooms: [String: [Int]] = [:]

    /// `participantsPerWorker` replaces the judgement of load by a fixed share of each room.
    package init(workers: Int, participantsPerWorker: Int? = nil) {
        self.participantsPerWorker = participantsPerWorker
        participants = Array(repeating: 0, count: workers)
        newcomers = Array(repeating: [], count: workers)
    }

    /// `busy` is the share of its time that each worker has lately spent working.
    package mutating func place(in room: String, busy: [Double], now: Instant) -> WorkerID {
        for worker in newcomers.indices { newcomers[worker].removeAll { now - $0 > Self.rampUp } }
        let loads = participants.indices.map {
            max(
                busy[$0] + Double(newcomers[$0].count) * Self.newcomerLoad,
                Double(participants[$0]) * Self.leastLoad)
        }
        var present = rooms[room] ?? Array(repeating: 0, count: loads.count)
        let withRoom = loads.indices.filter { worker in
            present[worker] > 0
                && participantsPerWorker.map { present[worker] < $0 }
                    ?? (loads[worker] < Self.comfortableLoad)
        }
        func rank(_ worker: Int) -> (Int, Double) {
            (participantsPerWorker == nil ? 0 : present[worker], loads[worker])
        }
        let worker = withRoom.first ?? loads.indices.min { rank($0) < rank($1) } ?? 0

        present[worker] += 1
        rooms[room] = present
        participants[worker] += 1
        newcomers[worker].append(now)
        return WorkerID(worker)
    }

    package mutating func release(_ worker: WorkerID, in room: String) {
        guard var present = rooms[room], present[worker.index] > 0 else { return }
        present[worker.index] -= 1
        participants[worker.index] -= 1
        rooms[room] = present.allSatisfy { $0 == 0 } ? nil : present
    }
}
