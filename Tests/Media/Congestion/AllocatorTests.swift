import MartletCongestion
import MartletCore
import MartletMessages
import Testing

@Suite struct AllocatorTests {
    /// An allocator with a clock, whose choices read as "spatial.temporal".
    private final class Subscriber {
        let allocator = Allocator()
        private let count: Int
        private var now = Instant.zero
        private(set) var changes = 0

        init(_ demands: [VideoDemand]) {
            count = demands.count
            allocator.reserve(streams: count)
            for (index, demand) in demands.enumerated() { allocator.setDemand(demand, at: index) }
        }

        var choices: [String] {
            (0..<count).map { allocator.choice(at: $0).map { "\($0.spatial).\($0.temporal)" } ?? "off" }
        }

        @discardableResult
        func give(_ kilobits: Int, audio: Int = 0, forTenths tenths: Int = 1) -> [String] {
            for _ in 0..<tenths {
                let before = choices
                allocator.allocate(estimate: .kilobits(kilobits), audio: .kilobits(audio), now: now)
                now += .milliseconds(100)
                if choices != before { changes += 1 }
            }
            return choices
        }
    }

    @Test func aCameraStepsDownThroughFrameRatesAndSizesAndPausesLast() {
        let subscriber = Subscriber([.camera(0)])
        let steps = [2000, 1000, 600, 400, 200, 120, 70, 50].flatMap { subscriber.give($0) }
        #expect(steps == ["2.2", "2.1", "1.2", "1.1", "0.2", "0.1", "0.0", "off"])
        #expect(subscriber.allocator.isLimitedByBandwidth(at: 0))
    }

    @Test func aScreenGivesUpFrameRateBeforeSharpness() {
        let subscriber = Subscriber([.camera(0, .share)])
        let steps = [2000, 1000, 600, 400, 120, 50].flatMap { subscriber.give($0) }
        #expect(steps == ["2.2", "2.1", "2.0", "1.0", "0.0", "off"])
    }

    @Test func audioIsPaidFirst() {
        let subscriber = Subscriber([.camera(0)])
        #expect(subscriber.give(300, audio: 250) == ["off"])
        #expect(subscriber.allocator.wanted == .kilobits(1430))
    }

    @Test(arguments: [
        (150, ["off", "off", "0.0", "0.0"]), (290, ["0.0", "0.0", "0.0", "0.0"]),
        (1390, ["0.0", "0.0", "0.0", "2.2"]), (2500, ["0.0", "0.0", "2.2", "2.2"]),
        (3710, ["0.2", "2.2", "2.2", "2.2"]),
    ])
    func spendsOnTheScreenThenPinsThenTheSpeakerThenTheRest(kilobits: Int, expected: [String]) {
        let subscriber = Subscriber([
            .camera(0), .camera(1, .speaker), .camera(2, .pinned), .camera(3, .share),
        ])
        subscriber.give(10_000)
        #expect(subscriber.give(kilobits) == expected)
    }

    @Test func equalsShareEvenlyAndDoNotTradePlaces() {
        let subscriber = Subscriber((0..<3).map { .camera($0) })
        subscriber.allocator.setDemand(nil, at: 0)
        #expect(subscriber.give(1200) == ["off", "1.2", "1.2"])
        subscriber.allocator.setDemand(.camera(0), at: 0)
        #expect(subscriber.give(1200, forTenths: 100) == ["1.1", "1.2", "1.1"])
    }

    @Test func aCeilingActsAtOnceBothWaysAndIsNotBlamedOnBandwidth() {
        let subscriber = Subscriber([.camera(0)])
        for (ceiling, expected) in [(2, "2.2"), (0, "0.2"), (1, "1.2"), (-1, "off"), (9, "2.2")] {
            subscriber.allocator.setDemand(.camera(0, ceiling: ceiling), at: 0)
            #expect(subscriber.give(5000) == [expected])
            #expect(!subscriber.allocator.isLimitedByBandwidth(at: 0))
        }
    }

    @Test func aVideoWithoutLayersOrAMeasuredRateIsSent() {
        var demand = VideoDemand.camera(0, rates: .zero)
        demand.spatialCount = 1
        #expect(Subscriber([demand]).give(100) == ["0.0"])
    }

    @Test(arguments: [66, 306, 510, 708, 1180], [2, 10, 50, 150])
    func anEstimateThatSwingsAroundAThresholdDoesNotFlap(threshold: Int, halfPeriodTenths: Int) {
        let subscriber = Subscriber([.camera(0)])
        subscriber.give(5000)
        for _ in 0..<300 / halfPeriodTenths {
            subscriber.give(threshold * 11 / 10, forTenths: halfPeriodTenths)
            subscriber.give(threshold * 9 / 10, forTenths: halfPeriodTenths)
        }
        // The first choice is one change.
        #expect(subscriber.changes <= 3)
    }

    @Test func eachRiseThatFailsMakesTheNextWaitLongerUntilOneLasts() {
        let subscriber = Subscriber([.camera(0)])
        func tenthsUntilRise() -> Int? {
            subscriber.give(200)
            return (0..<1000).first { _ in subscriber.give(5000) == ["2.2"] }
        }
        subscriber.give(5000)
        #expect((0..<5).map { _ in tenthsUntilRise() } == [10, 40, 160, 400, 400])
        subscriber.give(5000, forTenths: 410)
        #expect(tenthsUntilRise() == 10)
    }

    @Test func aNewSourceDoesNotInheritTheWait() {
        let subscriber = Subscriber([.camera(0)])
        subscriber.give(5000)
        subscriber.give(200)
        subscriber.allocator.setDemand(.camera(1), at: 0)
        #expect(subscriber.give(5000) == ["2.2"])
    }

    @Test func aSurgeInTheVideoIsGivenTimeButAFallInTheLinkIsNot() {
        for (kilobits, tenths) in [(1500, 14), (1400, 0)] {
            let subscriber = Subscriber([.camera(0)])
            subscriber.give(1500)
            subscriber.allocator.setDemand(.camera(0, rates: VideoDemand.usualRates &* 2), at: 0)
            #expect((0..<100).first { _ in subscriber.give(kilobits) != ["2.2"] } == tenths)
        }
    }

    @Test func neverSpendsMoreThanTheEstimateOrPassesACeiling() {
        var random = SeededRandom(seed: 7)
        let priorities = [Route.Priority.other, .other, .speaker, .pinned, .share]
        for _ in 0..<20 {
            let demands = (0..<6).map {
                VideoDemand.camera(
                    $0, priorities.randomElement(using: &random)!,
                    ceiling: .random(in: -1...2, using: &random),
                    rates: VideoDemand.usualRates / 4 &* .random(in: 1...8, using: &random))
            }
            let subscriber = Subscriber(demands)
            for _ in 0..<5 {
                let kilobits = Int.random(in: 0...4000, using: &random)
                subscriber.give(kilobits, forTenths: 4)
                var spent = 0
                for (index, demand) in demands.enumerated() {
                    guard let choice = subscriber.allocator.choice(at: index) else { continue }
                    #expect(choice.spatial <= demand.spatialCeiling)
                    spent += Int(demand.rates[choice.spatial * 4 + choice.temporal])
                }
                #expect(spent <= kilobits * 1000)
            }
        }
    }
}
