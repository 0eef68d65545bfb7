import FoundationEssentials
import MartletCore
import MartletSimulator
import Testing

struct MeetingScenarios {
    /// `TEST_SEEDS=500` makes a sweep of it.
    static let seeds = 1...(ProcessInfo.processInfo.environment["TEST_SEEDS"].flatMap { UInt64($0) } ?? 2)

    @Test func aRoomSplitAcrossTwoWorkersSendsEachPacketAcrossOnce() throws {
        let simulation = try Simulation(seed: 1, workers: 2)
        let ann = try simulation.addPublisher { $0.microphone = .speaking }
        let viewers = try (0..<3).map { try simulation.join("viewer\($0)") { $0.worker = 1 } }
        simulation.run(for: .seconds(2))
        let before = simulation.relays.map(\.counters.snapshot)
        simulation.run(for: .seconds(2))
        let after = simulation.relays.map(\.counters.snapshot)
        let crossed = after[0].crossed - before[0].crossed
        #expect(crossed > 100 && abs(after[1].forwarded - before[1].forwarded - 3 * crossed) < 10)
        for viewer in viewers {
            #expect(viewer.video(from: ann).last?.layer == 2 && viewer.audio(from: ann).count > 150)
            #expect(viewer.damagedFrameCount == 0 && viewer.lostPacketCount == 0)
        }
    }

    @Test(arguments: [0, 1])
    func nothingOfADisabledStreamIsForwardedThoughItsPublisherSendsOn(viewersWorker: Int) throws {
        let simulation = try Simulation(seed: 1, workers: 2)
        let ann = try simulation.addPublisher { $0.microphone = .speaking }
        let bob = try simulation.join("bob") { ($0.worker, $0.downlink.loss) = (viewersWorker, 0.05) }
        simulation.run(for: .seconds(2))
        let kinds = [StreamKind.audio, .video]
        let off = simulation.now
        for kind in kinds { ann.set(kind, enabled: false) }
        simulation.run(for: .seconds(2))
        let on = simulation.now
        for kind in kinds { ann.set(kind, enabled: true) }
        simulation.run(for: .seconds(2))
        for kind in kinds {
            let captures = bob.frames(of: kind, from: ann).map(\.capturedAt)
            #expect(!captures.contains { off < $0 && $0 < on } && captures.filter { $0 > on }.count > 15)
        }
        #expect(simulation.dropCount([.disabled]) > 100 && bob.damagedFrameCount == 0)
    }

    @Test func aScreenShareComesAndGoesAndComesAgainBesideAnUnbrokenCamera() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher()
        let bob = try simulation.join("bob")
        let screen = Camera(layers: [.init(rid: "", height: 1080, rate: .kilobits(50))], framesPerSecond: 5)
        simulation.run(for: .seconds(2))
        let start = simulation.now
        for isSharing in [true, false, true] {
            ann.republish(.share, from: isSharing ? screen : nil)
            simulation.run(for: .seconds(2))
            #expect(
                bob.frames(of: .share, from: ann).since(simulation.now - .seconds(1)).count
                    == (isSharing ? 5 : 0))
        }
        #expect(bob.video(from: ann).since(start).longestFreeze < .milliseconds(150))
        #expect(bob.damagedFrameCount == 0 && ann.failures + bob.failures == [])
    }

    @Test func aCameraPublishedAgainWithOtherLayersIsSeenAgain() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher()
        let bob = try simulation.join("bob")
        simulation.run(for: .seconds(2))
        for count in [1, 2, 3] {
            ann.republish(
                .video, from: Camera(layers: Camera.thrifty.layers.suffix(count), framesPerSecond: 15))
            simulation.run(for: .milliseconds(200))
            #expect(
                simulation.run(until: bob, sees: ann, layer: count - 1, within: .seconds(2)),
                "\(count) layers")
        }
        #expect(bob.damagedFrameCount == 0 && bob.video(from: ann).timestampsAlwaysAdvance)
    }

    @Test func whoeverLeavesLeavesNothingOnAnyWorker() throws {
        let simulation = try Simulation(seed: 1, workers: 2)
        let clients = try (0..<2).map { index in
            try simulation.join("client\(index)") { ($0.camera, $0.worker) = (.thrifty, index) }
        }
        simulation.run(for: .seconds(1))
        #expect(simulation.relays.map(\.sourceCount) == [2, 2])
        for client in clients { client.request(.leave) }
        simulation.run(for: .seconds(1))
        #expect(simulation.relays.allSatisfy { $0.connectionCount == 0 && $0.sourceCount == 0 })
    }

    @Test func theSameSeedGivesTheSameRun() throws {
        let runs = try [7, 7, 8].map { (seed: UInt64) in
            let (simulation, publishers, viewer) = try stormyMeeting(seed: seed, steps: 4)
            withExtendedLifetime(simulation) {}
            return publishers.flatMap { viewer.video(from: $0) + viewer.audio(from: $0) }
        }
        #expect(runs[0] == runs[1] && runs[0] != runs[2])
    }

    @Test(arguments: seeds)
    func whateverHappensNoFrameIsDamagedAndAllRecovers(seed: UInt64) throws {
        let (simulation, publishers, viewer) = try stormyMeeting(seed: seed, steps: 30)
        for client in simulation.clients {
            (client.uplink.settings, client.downlink.settings) = (LinkSettings(), LinkSettings())
        }
        for publisher in publishers {
            publisher.camera = .thrifty
            for kind in [StreamKind.audio, .video] { publisher.set(kind, enabled: true) }
            viewer.ask(forLayer: 2, of: publisher)
            viewer.request(.pin(participantIds: [publisher.name]))
            publisher.microphone = .silent
            simulation.run(for: .seconds(2))
            #expect(simulation.run(until: viewer, sees: publisher, layer: 2, within: .seconds(20)))
            #expect(
                viewer.audio(from: publisher).last.map { simulation.now - $0.at < .milliseconds(100) } == true
            )
            let latest = [viewer.audio(from: publisher), viewer.video(from: publisher)].compactMap(\.last)
            #expect(try #require(latest.syncSpread) < .milliseconds(20))
        }
        #expect(viewer.damagedFrameCount == 0 && simulation.clients.flatMap(\.failures) == [])
        for kind in [StreamKind.audio, .video] {
            #expect(publishers.flatMap { viewer.misattributedFrames(of: kind, from: $0) } == [])
            #expect(publishers.allSatisfy { viewer.frames(of: kind, from: $0).timestampsAlwaysAdvance })
        }
    }

    /// Two publishers compete for one seat while links, layers and wishes change at random.
    private func stormyMeeting(seed: UInt64, steps: Int) throws -> (
        Simulation, publishers: [SimulatedClient], viewer: SimulatedClient
    ) {
        var random = SeededRandom(seed: seed)
        let simulation = try Simulation(seed: seed, workers: 2, seats: 1)
        let publishers = try (0..<2).map { index in
            try simulation.addPublisher("publisher\(index)") { ($0.microphone, $0.worker) = (.dtx, index) }
        }
        let viewer = try simulation.join("viewer")
        simulation.run(for: .seconds(1))
        func link() -> LinkSettings {
            LinkSettings(
                rate: .kilobits([150, 400, 5000].randomElement(using: &random)!), jitter: .milliseconds(10),
                loss: .random(in: 0...0.15, using: &random), reordering: .random(in: 0...0.2, using: &random))
        }
        for _ in 0..<steps {
            let publisher = publishers.randomElement(using: &random)!
            let layer = Int.random(in: 0..<3, using: &random)
            switch Int.random(in: 0..<7, using: &random) {
            case 0: viewer.ask(forLayer: layer, of: publisher)
            case 1: viewer.request(.pin(participantIds: [publisher.name]))
            case 2: publisher.set(layer == 0 ? .audio : .video, enabled: .random(using: &random))
            case 3: publisher.camera?.layers[layer].isStopped.toggle()
            case 4: publisher.microphone = [.speaking, .silent, .dtx][layer]
            case 5: publisher.uplink.settings = link()
            default: viewer.downlink.settings = link()
            }
            simulation.run(for: .milliseconds(.random(in: 1...500, using: &random)))
        }
        return (simulation, publishers, viewer)
    }
}
