import MartletCore
import MartletFeedback
import MartletRTP
import MartletTestSupport
import Testing

private func at(_ milliseconds: Int) -> Instant { .zero + .milliseconds(milliseconds) }

private func messages(_ write: (inout ByteWriter) -> Void, _ handle: (RTCPMessage) -> Void) {
    [UInt8].written(by: write).withUnsafeBytes { _ = RTCP.read($0, handle) }
}

extension LossTracker {
    fileprivate mutating func requests(at now: Instant) -> [UInt16] {
        var numbers: [UInt16] = []
        messages({ writeRequests(to: &$0, from: 1, about: 2, now: now) }) {
            if case .nack(_, let number) = $0 { numbers.append(number.rawValue) }
        }
        return numbers
    }
}

extension ArrivalRecorder {
    fileprivate mutating func feedback() -> [String] {
        var lines: [String] = []
        messages({ writeFeedback(to: &$0, from: 1, about: 2) }) {
            guard case .transportFeedback(let feedback) = $0 else { return }
            feedback.forEachPacket { lines.append("\($0.rawValue)\($1 == nil ? " lost" : "")") }
        }
        return lines
    }
}

@Suite struct FeedbackTests {
    @Test func onlyTheMissingPacketIsAskedForAcrossTheWrap() {
        var tracker = LossTracker()
        let numbers = [65533, 65534, 0, 1, 1].map { tracker.record(SequenceNumber($0), now: at(0)) }
        #expect(numbers == [65533, 65534, 65536, 65537, nil])
        let asked = [0, 10, 200].map { tracker.requests(at: at($0)) }
        #expect(asked == [[65535], [], [65535]])

        let repairs = (0..<2).map { _ in tracker.record(SequenceNumber(65535), isRepair: true, now: at(250)) }
        let next = tracker.nextRequest
        #expect(repairs == [65535, nil])
        #expect(next == .distantFuture)
    }

    @Test func aPacketThatNeverComesIsGivenUp() {
        var tracker = LossTracker()
        for number: UInt16 in [1, 3] { _ = tracker.record(SequenceNumber(number), now: at(0)) }
        let asked = (0..<100).flatMap { tracker.requests(at: at($0 * 50)) }
        let next = tracker.nextRequest
        #expect(asked == Array(repeating: 2, count: 10))
        #expect(next == .distantFuture)
    }

    @Test(arguments: 0..<5 as Range<UInt64>)
    func eachPacketIsTakenOnceInAnyOrder(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        var tracker = LossTracker()
        var (sent, taken) = (Set<Int>(), [Int]())
        for step in 0..<1500 {
            let number = 64000 + step * 2 - (step == 0 ? 0 : Int.random(in: 0..<500, using: &random))
            sent.insert(number)
            if let number = tracker.record(SequenceNumber(extended: number), now: at(step)) {
                taken.append(number)
            }
        }
        #expect(taken.sorted() == sent.sorted())
    }

    @Test func aLatecomerIsReportedAfterAll() {
        var recorder = ArrivalRecorder()
        for number: UInt16 in [65534, 0] { recorder.record(SequenceNumber(number), arrival: at(1)) }
        let first = recorder.feedback()
        let nothing = recorder.feedback()
        recorder.record(SequenceNumber(65535), arrival: at(60))
        let second = recorder.feedback()
        #expect([first, nothing, second] == [["65534", "65535 lost", "0"], [], ["65535", "0"]])
    }

    @Test func aReportCountsLossSinceTheLastOne() {
        var statistics = ReceptionStatistics(clockRate: 48000)
        func receive(_ numbers: [Int]) {
            for number in numbers {
                let header = RTPHeader(
                    payloadType: 111, sequence: SequenceNumber(extended: 65530 + number),
                    timestamp: RTPTimestamp(.max).advanced(by: number * 960), ssrc: 1)
                statistics.record(header, arrival: at(number * 20))
            }
        }
        receive([0, 1, 2, 4, 6, 7])
        let first = statistics.report(ssrc: 1, now: at(200))
        #expect(
            (first.fractionLost, first.totalLost, first.highestSequence, first.jitter) == (64, 2, 65537, 0))
        receive([8, 9])
        let second = statistics.report(ssrc: 1, now: at(400))
        #expect((second.fractionLost, second.totalLost) == (0, 2))
    }

    @Test func requestsShareOneThatRepeatsUntilAKeyFrameArrives() {
        var limiter = KeyFrameLimiter()
        limiter.want()
        var sent = [0, 100, 499, 500].map { limiter.takeRequest(now: at($0)) }
        limiter.settle()
        limiter.want()
        sent += [600, 1000].map { limiter.takeRequest(now: at($0)) }
        #expect(sent == [true, false, false, true, false, true])
        limiter.settle()
        #expect(limiter.nextRequest == .distantFuture)
    }
}
