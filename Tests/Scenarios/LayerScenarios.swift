import MartletCore
import MartletRTP
import MartletSimulator
import Testing

struct LayerScenarios {
    @Test func eachViewerGetsTheLayerThatTheyAskFor() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher()
        let viewers = try (0..<3).map { try simulation.join("viewer\($0)") }
        simulation.run(for: .seconds(1))
        for (layer, viewer) in viewers.enumerated() { viewer.ask(forLayer: layer, of: ann) }
        simulation.run(for: .seconds(2))
        #expect(viewers.map { $0.video(from: ann).last?.layer } == [0, 1, 2])
    }

    @Test func aHundredSwitchesShowNoBreakAndDriftLessThanAFrame() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher { $0.camera?.obeysLayersWanted = false }
        let bob = try simulation.join("bob")
        simulation.run(for: .seconds(2))
        let start = simulation.now
        for step in 0..<100 {
            bob.ask(forLayer: step % 3, of: ann)
            try #require(simulation.run(until: bob, sees: ann, layer: step % 3), "switch \(step)")
        }
        let frames = bob.video(from: ann).since(start)
        let (first, last) = (frames[0], frames[frames.count - 1])
        let played = Interval(ticks: first.timestamp.distance(to: last.timestamp), clockRate: 90_000)
        #expect(abs((played - (last.capturedAt - first.capturedAt)).milliseconds) < 33)
        #expect(frames.timestampsAlwaysAdvance && frames.pictureIDsRunOn)
        #expect(frames.longestFreeze < .milliseconds(150))
        #expect(bob.damagedFrameCount == 0 && bob.lostPacketCount == 0)
    }

    @Test func layersAreRankedBySizeAndAStoppedOneIsLeftAndTakenUpAgain() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher {
            $0.camera?.layers = [
                .init(rid: "a", height: 720, rate: .kilobits(120)),
                .init(rid: "b", height: 180, rate: .kilobits(20)),
                .init(rid: "c", height: 360, rate: .kilobits(50)),
            ]
        }
        let bob = try simulation.join("bob")
        simulation.run(for: .seconds(2))
        #expect(simulation.run(until: bob, sees: ann, layer: 0))

        ann.camera?.layers[0].isStopped = true
        #expect(simulation.run(until: bob, sees: ann, layer: 2, within: .seconds(2)))
        simulation.run(for: .seconds(4))
        ann.camera?.layers[0].isStopped = false
        #expect(simulation.run(until: bob, sees: ann, layer: 0))
        #expect(bob.damagedFrameCount == 0)
    }

    @Test func aLayerThatNobodyWatchesStopsAndComesBackWhenAskedFor() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher()
        let bob = try simulation.join("bob")
        simulation.run(for: .seconds(1))
        bob.ask(forLayer: 0, of: ann)
        simulation.run(for: .seconds(5))
        let sent = ann.framesSent(layer: 2)
        simulation.run(for: .seconds(2))
        #expect(ann.framesSent(layer: 2) == sent)
        bob.ask(forLayer: 2, of: ann)
        #expect(simulation.run(until: bob, sees: ann, layer: 2, within: .seconds(2)))
    }

    @Test func frameRateStepsDownAndUpOnlyWhereADecoderCanFollow() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher {
            $0.camera = Camera(layers: [.init(rid: "", height: 360, rate: .kilobits(300))])
        }
        let bob = try simulation.join("bob") { $0.downlink.rate = .kilobits(280) }
        simulation.run(for: .seconds(6))
        let slow = bob.video(from: ann).since(simulation.now - .seconds(2))
        #expect(slow.count >= 14 && slow.allSatisfy { $0.temporal < 2 } && slow.pictureIDsRunOn)

        bob.downlink.settings.rate = .kilobits(2000)
        #expect(simulation.run(until: { bob.video(from: ann).last?.temporal == 2 }, within: .seconds(15)))
        simulation.run(for: .seconds(1))
        #expect(bob.damagedFrameCount == 0)
    }
}
