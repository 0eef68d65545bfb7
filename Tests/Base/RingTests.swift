import Glibc
import MartletCore
import MartletSystem
import MartletTestSupport
import Testing

@Suite struct RingTests {
    @Test func aBoundedQueueRefusesOrDisplacesWhenFull() {
        var queue = BoundedQueue(capacity: 4, filler: 0)
        let taken = (1...5).map { queue.append($0) }
        #expect(taken == [true, true, true, true, false])
        queue.appendDisplacing(6)
        queue.removeAll { $0 == 3 }
        let left = (0..<4).map { _ in queue.popFirst() }
        #expect(left == [2, 4, 6, nil])
    }

    @Test func aMailboxLosesNothingWhenItsReaderIsSlow() throws {
        let mailbox = Mailbox<[Int]>(capacity: 8)
        let count = 5000
        let sender = try DedicatedThread(name: "sender") {
            for number in 0..<count { mailbox.post([number]) }
            let deadline = Instant.now + .seconds(60)
            while mailbox.hasBacklog, Instant.now < deadline {
                mailbox.postBacklog()
                sched_yield()
            }
        }
        var received: [Int] = []
        let deadline = Instant.now + .seconds(60)
        while received.count < count, Instant.now < deadline {
            if let next = mailbox.take() { received += next } else { sched_yield() }
        }
        sender.join()
        #expect(received == Array(0..<count))
    }

    @Test(arguments: 0..<5 as Range<UInt64>)
    func aByteRingGivesBackWhatItAcceptedAcrossItsEnd(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        let ring = ByteRing(capacity: 256)
        var (accepted, read, refusals) = ([[UInt8]](), [[UInt8]](), 0)
        for _ in 0..<300 {
            let run = [UInt8].random(count: Int.random(in: 0...60, using: &random), using: &random)
            if run.withUnsafeBytes(ring.write) { accepted.append(run) } else { refusals += 1 }
            if Int.random(in: 0..<4, using: &random) == 0 {
                _ = ring.read(limit: 3) { read.append(Array($0)) }
            }
        }
        #expect(!ring.read(limit: 100) { read.append(Array($0)) })
        #expect(read == accepted)
        #expect(refusals > 0 && accepted.count > 100)
    }

    @Test func aDoorbellWakesAPollerUntilItIsAnswered() throws {
        let (poller, doorbell) = (try Poller(), try Doorbell())
        try poller.watch(doorbell.descriptor, tag: 7)
        for _ in 0..<2 {
            #expect(poller.wait(until: .zero, now: .zero).isEmpty)
            doorbell.ring()
            doorbell.ring()
            #expect(Array(poller.wait(until: .zero, now: .zero)) == [7])
            doorbell.answer()
        }
    }
}
