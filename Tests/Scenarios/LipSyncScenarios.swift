import MartletCore
import MartletSimulator
import Testing

struct LipSyncScenarios {
    @Test func videoThatIsLateBy300MillisecondsStaysInStepThroughSwitches() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher {
            $0.microphone = .speaking
            $0.camera?.latency = .milliseconds(300)
        }
        let bob = try simulation.join("bob")
        simulation.run(for: .seconds(2))
        for layer in [0, 2, 1, 0, 1, 2] {
            bob.ask(forLayer: layer, of: ann)
            #expect(simulation.run(until: bob, sees: ann, layer: layer))
            simulation.run(for: .milliseconds(300))
        }
        let (audio, video) = (bob.audio(from: ann), bob.video(from: ann))
        #expect(audio.last?.syncError != nil && video.last?.syncError != nil)
        #expect(try #require((audio + video).syncSpread) < .milliseconds(20))
    }

    @Test(arguments: [1, 2])
    func aReusedSeatIsInStepAtOnceAndItsClocksOnlyAdvance(workers: Int) throws {
        let simulation = try Simulation(seed: 2, workers: workers, seats: 1)
        let publishers = try [0, 200].map { latency in
            try simulation.addPublisher("late\(latency)") {
                ($0.microphone, $0.worker) = (.silent, workers - 1)
                $0.camera?.latency = .milliseconds(latency)
                $0.uplink.delay = .milliseconds(10 + latency / 2)
            }
        }
        let bob = try simulation.join("bob")
        simulation.run(for: .seconds(3))
        for turn in 1...4 {
            let publisher = publishers[turn % 2]
            let start = simulation.now
            bob.request(.pin(participantIds: [publisher.name]))
            simulation.run(for: .seconds(2))
            let (audio, video) = (
                bob.audio(from: publisher).since(start), bob.video(from: publisher).since(start)
            )
            #expect(audio.count > 50 && video.count > 10, "turn \(turn)")
            #expect(
                try #require((audio + video).syncSpread) < .milliseconds(20),
                "turn \(turn)")
        }
        for kind in [StreamKind.audio, .video] {
            #expect(
                publishers.flatMap { bob.frames(of: kind, from: $0) }.sorted { $0.at < $1.at }
                    .timestampsAlwaysAdvance)
        }
        #expect(bob.damagedFrameCount == 0)
    }
}
