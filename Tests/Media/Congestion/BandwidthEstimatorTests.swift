import MartletCongestion
import MartletCore
import Testing

@Suite struct BandwidthEstimatorTests {
    private func settled(seed: UInt64 = 1, adjust: (inout ModelCall) -> Void = { _ in }) -> ModelCall {
        var call = ModelCall(seed: seed, rate: .kilobits(4000))
        adjust(&call)
        call.run(for: .seconds(4))
        #expect(call.choice == ModelCall.top)
        return call
    }

    @Test(arguments: [0, 10_000])
    func followsALinkDownAndUpAgain(shaperBurst: Int) {
        var call = settled { $0.link.burstBytes = shaperBurst }
        call.link.rate = .kilobits(400)
        #expect(call.run(for: .seconds(1)).audioLost < 25)
        #expect(call.estimator.estimate < call.link.rate)

        call.run(for: .seconds(2))
        let narrow = call.run(for: .seconds(15))
        #expect(call.choice == LayerChoice(spatial: 0, temporal: 2))
        #expect(narrow.resizes == 0 && narrow.audioLost == 0)
        #expect(narrow.queueDelayP95 < .milliseconds(100))

        call.link.rate = .kilobits(4000)
        call.run(for: .seconds(8))
        #expect(call.choice == ModelCall.top)
    }

    @Test(arguments: [true, false], 1...3 as ClosedRange<UInt64>)
    func videoThatWasPausedReturnsWithTheLink(hasAudio: Bool, seed: UInt64) {
        var call = settled(seed: seed) { $0.hasAudio = hasAudio }
        call.link.rate = .kilobits(50)
        call.run(for: .seconds(20))
        #expect(call.choice == nil)
        call.link.rate = .kilobits(5000)
        call.run(for: .seconds(10))
        #expect(call.choice == ModelCall.top)
    }

    @Test(arguments: [300, 15])
    func fillsASteadyLinkWithoutQueueing(queueMilliseconds: Int) {
        var call = ModelCall(seed: 2, rate: .kilobits(1500))
        call.publishers = 9
        call.link.queue = .milliseconds(queueMilliseconds)
        call.run(for: .seconds(5))
        let record = call.run(for: .seconds(15))
        #expect(DataRate(bytes: record.mediaBytes, over: .seconds(15)) > call.link.rate * 0.8)
        #expect(record.queueDelayP95 < .milliseconds(100))
        #expect(record.resizes == 0)
        #expect(record.audioLost * 100 < record.audioSent)
    }

    @Test func stopsProbingOnceThereIsRoomToSpare() {
        var call = settled()
        #expect(call.run(for: .seconds(10)).fillerBytes == 0)
    }

    @Test func randomLossIsNotTakenForAFullLink() {
        var call = settled { $0.link.loss = 0.05 }
        #expect(call.run(for: .seconds(20)).shareAtTop == 1)
    }

    @Test func heavyLossThatSendingLessDoesNotCureIsLivedWith() {
        var call = settled()
        call.link.loss = 0.2
        call.run(for: .seconds(15))
        #expect(call.run(for: .seconds(10)).shareAtTop > 0.8)
    }

    @Test(arguments: [50, 400, 1000])
    func aReceiverStarvedOfCPUKeepsTheTopLayer(stallMilliseconds: Int) {
        var call = ModelCall(seed: 3, rate: .kilobits(100_000))
        call.longestStall = .milliseconds(stallMilliseconds)
        call.run(for: .seconds(6))
        #expect(call.run(for: .seconds(15)).shareAtTop == 1)
    }

    @Test func aLongerPathIsNotTakenForAQueueForLong() {
        var call = settled()
        call.link.delay = .milliseconds(200)
        call.run(for: .seconds(8))
        #expect(call.run(for: .seconds(5)).shareAtTop == 1)
    }

    @Test func theWrapOfTheReceiversClockGoesUnnoticed() {
        var call = settled { $0.receiverClock = ModelCall.referenceTimeWrap - .seconds(5) }
        let before = call.estimator.estimate
        #expect(call.run(for: .seconds(4)).shareAtTop == 1)
        #expect(call.estimator.estimate == before)
    }

    @Test func numbersWrapAndAreStillMatched() {
        var call = ModelCall(seed: 1, rate: .kilobits(4000))
        for expected in 0..<65_000 {
            let number = call.estimator.packetSent(bytes: 1, isProbe: false, now: .zero)
            if number != expected { Issue.record("Packet \(expected) got the number \(number)") }
        }
        call.run(for: .seconds(4))
        call.link.rate = .kilobits(400)
        call.run(for: .seconds(1))
        #expect(call.estimator.estimate < call.link.rate)
    }

    @Test func aPublishersLossInReceiverReportsIsNotBlamedOnTheSubscribersLink() {
        var call = settled()
        let before = call.estimator.estimate
        for _ in 0..<5 {
            call.estimator.receiverReported(fractionLost: 64, roundTrip: .milliseconds(50), now: call.now)
            call.run(for: .seconds(1))
        }
        #expect(call.estimator.estimate == before)
    }

    @Test(arguments: [true, false])
    func aSubscriberWhoSaysNothingGetsEverything(canProbe: Bool) {
        _ = settled {
            $0.feedback = .silence
            $0.canProbe = canProbe
        }
    }

    @Test func probesBeforeAnythingElseHasBeenSent() {
        let estimator = BandwidthEstimator(now: .zero)
        estimator.update(wanted: .kilobits(5000), canProbe: true, now: .zero)
        #expect(estimator.nextProbe == .zero)
        #expect(estimator.probeBytesDue(now: .zero) > 0)
    }

    @Test(arguments: [0, 100, 5000])
    func aProbeThatIsNotSentDoesNotAskAgainAtOnce(lateMilliseconds: Int) {
        let estimator = BandwidthEstimator(now: .zero)
        estimator.update(wanted: .kilobits(5000), canProbe: true, now: .zero)
        let now = Instant.zero + .milliseconds(lateMilliseconds)
        _ = estimator.probeBytesDue(now: now)
        #expect(estimator.nextProbe > now)
    }

    @Test func aProbeIsJudgedAtOnceThoughSomeOfItsFeedbackWasLost() {
        let estimator = BandwidthEstimator(now: .zero)
        let before = estimator.estimate
        estimator.update(wanted: .kilobits(5000), canProbe: true, now: .zero)
        for step in 0..<50 {
            let now = Instant.zero + .milliseconds(5 * step)
            let number = estimator.packetSent(bytes: 1250, isProbe: true, now: now)
            if !(20..<30).contains(step) { estimator.packetReported(number: number, arrival: now) }
            estimator.feedbackEnded(now: now)
        }
        #expect(estimator.estimate == before * 2)
    }

    @Test func anIdleLinkIsNotHalvedAgainAndAgainForOneLostReport() {
        let call = settled()
        let before = call.estimator.estimate
        _ = call.estimator.packetSent(bytes: 100, isProbe: false, now: call.now)
        for second in 1...20 {
            call.estimator.update(wanted: .zero, canProbe: true, now: call.now + .seconds(second))
        }
        #expect(call.estimator.estimate > before * 0.49)
    }

    @Test func sendsLessWhenFeedbackStops() {
        var call = settled()
        call.link.loss = 1
        call.run(for: .seconds(12))
        #expect(call.estimator.estimate < .kilobits(400))
        call.link.loss = 0
        call.run(for: .seconds(10))
        #expect(call.choice == ModelCall.top)
    }

    @Test(arguments: [ModelCall.Feedback.remb, .receiverReports])
    func followsALinkWithoutTransportCC(feedback: ModelCall.Feedback) {
        var call = settled { $0.feedback = feedback }
        call.link.rate = .kilobits(300)
        call.run(for: .seconds(5))
        #expect(call.choice?.spatial == 0)
        call.link.rate = .kilobits(4000)
        let hasRecovered = call.run(atMost: .seconds(40)) { $0.choice == ModelCall.top }
        #expect(hasRecovered)
    }

    @Test func risesWithoutFillerWhereThereIsNoRTX() {
        var call = settled { $0.canProbe = false }
        #expect(call.run(for: .seconds(1)).fillerBytes == 0)
    }

    @Test(arguments: 0..<4 as Range<UInt64>)
    func feedbackThatLiesKeepsTheEstimateInBounds(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        var now = Instant.zero
        var clock = 0
        let estimator = BandwidthEstimator(now: now)
        let extremes = [Int.min, -1, 0, 1, 1 << 52, .max]
        for round in 0..<1500 {
            now += .microseconds(.random(in: 0...60_000, using: &random))
            estimator.update(
                wanted: .kilobits(.random(in: 0...900_000, using: &random)), canProbe: true, now: now)
            let extreme = extremes.randomElement(using: &random)!
            estimator.receiverEstimated(DataRate(bitsPerSecond: extreme), now: now)
            estimator.receiverReported(
                fractionLost: .random(in: 0...255, using: &random), roundTrip: .microseconds(extreme),
                now: now)
            for _ in 0..<4 {
                let number = estimator.packetSent(
                    bytes: .random(in: 1...1500, using: &random), isProbe: false, now: now)
                clock += .random(in: -(10 << (seed * 6))...(20_000 << (seed * 3)), using: &random)
                let arrival = [nil, extreme, clock, clock, clock].randomElement(using: &random)!
                guard round > 200 else { continue }
                estimator.packetReported(
                    number: number &- .random(in: 0...2, using: &random), arrival: arrival.map(Instant.init))
            }
            estimator.feedbackEnded(now: now)
            let isSane = (DataRate.kilobits(20)...DataRate.kilobits(400_000)).contains(estimator.estimate)
            if !isSane || estimator.pacingRate < estimator.estimate || estimator.probeBytesDue(now: now) < 0 {
                Issue.record("Round \(round) left \(estimator.estimate) paced at \(estimator.pacingRate)")
            }
        }
    }
}
