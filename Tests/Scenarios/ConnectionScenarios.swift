import MartletCore
import MartletRTP
import MartletSTUN
import MartletSimulator
import MartletTestSupport
import MartletTransport
import Testing

struct ConnectionScenarios {
    @Test(arguments: 0..<4)
    func losingAnyOneHandshakeDatagramStillGivesVideoWithinFiveSeconds(lost: Int) throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher()
        let bob = try simulation.join("bob")
        for client in [ann, bob] {
            var count = 0
            for link in [client.uplink, client.downlink] {
                link.intercept = { datagram in
                    guard DatagramKind(datagram) == .dtls else { return .pass }
                    count += 1
                    return count - 1 == lost ? .lose : .pass
                }
            }
        }
        #expect(simulation.run(until: { !bob.video(from: ann).isEmpty }, within: .seconds(5)))
        #expect(bob.uplink.statistics.lost + bob.downlink.statistics.lost == 1)
    }

    @Test func aMinuteOfMediaAndIndicationsCausesNoReplyAndNoDrop() throws {
        let bench = try Bench()
        let stream = HandmadeStream(try bench.publish(.video()), ssrc: 100)
        var replies = 0
        let isCheck = { (datagram: Bytes) in STUNMessage(datagram)?.kind == .bindingRequest }
        stream.publisher.host.uplink.intercept = { isCheck($0) ? .lose : .pass }
        bench.run()
        stream.publisher.host.downlink.intercept = {
            if DatagramKind($0) == .stun { replies += 1 }
            return .pass
        }
        let indication = withUnsafeTemporaryAllocation(byteCount: 28, alignment: 4) { buffer in
            var writer = STUNWriter(.bindingIndication, id: .random(), into: buffer)
            writer.appendFingerprint()
            return Array(buffer)
        }
        for _ in 0..<60 {
            stream.send(stream.next(isKey: true))
            stream.publisher.sendUnprotected(indication)
            bench.run(milliseconds: 1000)
        }
        #expect(bench.relay.connectionCount == 1 && replies == 0 && bench.simulation.dropCount() == 0)
    }

    @Test func aViewerWhoseAddressChangesHasMediaWithinHalfASecondOfItsFirstCheck() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher { $0.microphone = .speaking }
        let bob = try simulation.join("bob")
        simulation.run(for: .seconds(2))
        simulation.network.changeAddress(of: bob.host)
        var firstCheck: Instant?
        bob.uplink.intercept = { [clock = simulation.clock] in
            if let check = STUNMessage($0), firstCheck == nil, !check.usesCandidate { firstCheck = clock.now }
            return .pass
        }
        try #require(simulation.run(until: { firstCheck != nil }, within: .seconds(3)))
        let checked = simulation.now
        simulation.run(for: .seconds(3))
        #expect(try #require(bob.audio(from: ann).since(checked).first).at - firstCheck! < .milliseconds(500))
        #expect(bob.video(from: ann).since(checked).count > 15 && bob.damagedFrameCount == 0)
    }

    @Test func aPublisherWhoseAddressChangesIsSeenAgain() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher()
        let bob = try simulation.join("bob")
        simulation.run(for: .seconds(2))
        simulation.network.changeAddress(of: ann.host)
        simulation.run(for: .milliseconds(100))
        #expect(simulation.run(until: bob, sees: ann, layer: 2))
        #expect(simulation.dropCount([.unknownPeer]) > 0 && bob.damagedFrameCount == 0)
    }

    @Test func anICERestartAtBothEndsLosesNothing() throws {
        let simulation = try Simulation(seed: 1)
        let clients = try ["ann", "bob"].map { try simulation.join($0) { $0.camera = .thrifty } }
        simulation.run(for: .seconds(2))
        for client in clients { client.restartICE() }
        simulation.run(for: .seconds(6))
        for (client, other) in zip(clients, clients.reversed()) {
            #expect(client.failures == [] && client.lostPacketCount == 0)
            #expect(!client.sender.transport.hasLostPath && !client.receiver.transport.hasLostPath)
            #expect(client.video(from: other).since(simulation.now - .seconds(6)).count >= 89)
        }
    }

    @Test func nothingIsSentBeforeALateAnswerAndVideoOpensOnAKeyFrame() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher { $0.microphone = .speaking }
        let bob = try simulation.join("bob") { $0.answerDelay = .seconds(2) }
        var mediaCount = 0
        bob.downlink.intercept = {
            if DatagramKind($0) == .rtp { mediaCount += 1 }
            return .pass
        }
        simulation.run(for: .seconds(2))
        #expect(mediaCount == 0)
        #expect(simulation.run(until: { !bob.video(from: ann).isEmpty }, within: .seconds(1)))
        #expect(
            bob.receiver.counts.values.allSatisfy { $0.undecodableFrames == 0 && $0.keyFrameRequests == 0 })
    }

    @Test func randomDatagramsAreCountedDropsThatTheMeetingNeverNotices() throws {
        let simulation = try Simulation(seed: 1)
        let ann = try simulation.addPublisher()
        let bob = try simulation.join("bob")
        let stranger = simulation.addHost()
        simulation.run(for: .seconds(2))
        let (start, dropsBefore) = (simulation.now, simulation.dropCount())
        var random = SeededRandom(seed: 5)
        var count = 0
        for _ in 0..<1000 {
            let datagram = [UInt8].random(count: .random(in: 0...60, using: &random), using: &random)
            // From a member's own address, what looks like DTLS is OpenSSL's to discard, and goes uncounted.
            let isDTLS = datagram.withUnsafeBytes { DatagramKind($0) == .dtls }
            for host in [stranger, ann.host] {
                datagram.withUnsafeBytes {
                    simulation.network.send($0, from: host, port: 0, to: Network.firstMediaPort)
                }
                if host === stranger || !isDTLS { count += 1 }
            }
            simulation.run(for: .milliseconds(1))
        }
        simulation.run(for: .milliseconds(100))
        #expect(simulation.dropCount() - dropsBefore == count)
        #expect(stranger.downlink.statistics.deliveredDatagrams == 0)
        let frames = bob.video(from: ann).since(start)
        #expect(frames.count >= 16 && frames.longestFreeze < .milliseconds(100) && bob.damagedFrameCount == 0)
    }
}
