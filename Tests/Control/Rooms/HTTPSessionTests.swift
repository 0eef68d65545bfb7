import MartletAccess
import MartletCore
import MartletMessages
import MartletNegotiation
import MartletRooms
import MartletSignaling
import Testing

@Suite struct HTTPSessionTests {
    let server = TestServer()

    private func publish(_ sdp: String? = nil, as id: String? = "obs", claims: Claims = TestServer.claims())
        throws -> HTTPSession
    {
        defer { server.settle() }
        return try server.meetings.publish(
            offer: sdp ?? sdpFixture("aiortc-offer"), in: TestServer.room, claims: claims, participantID: id,
            name: nil,
            now: server.now)
    }

    private func watch(_ id: String?, sdp: String? = nil, claims: Claims = TestServer.claims()) throws
        -> HTTPSession
    {
        defer { server.settle() }
        return try server.meetings.watch(
            offer: sdp ?? sdpFixture("firefox-recvonly-offer"), in: TestServer.room, claims: claims,
            participantID: id,
            now: server.now)
    }

    private func connection(of session: HTTPSession) throws -> ConnectionID {
        try #require(server.media.connection(ufrag: BundleDescription(session.answer).transport?.ice.ufrag))
    }

    private func shown(to session: HTTPSession) throws -> [SourceID] {
        try #require(server.media.connections[connection(of: session)]).routes.sorted { $0.key < $1.key }.map(
            \.value.source)
    }

    private func sources(of session: HTTPSession) throws -> [SourceID] {
        try #require(server.media.connections[connection(of: session)]).sources.map(\.id)
    }

    private func status(of step: () throws -> Any?) -> Int? {
        do { _ = try step() } catch { return (error as? SignalingError)?.httpStatus }
        return nil
    }

    @Test func aWHIPPublisherIsAnOrdinaryParticipant() throws {
        let ann = try server.join("ann")
        let session = try publish(sdpFixture("firefox-simulcast-offer"))
        #expect(ann.roster["obs"]?.count == 2 && ann.workerRoutes.count == 2)
        try server.meetings.delete(session: session.id, now: server.now)
        server.settle()
        #expect(ann.events.contains(.participantLeft(participantId: "obs", reason: .left)))
        #expect(status { try server.meetings.delete(session: session.id, now: server.now) } == 404)

        server.report(.closed(try connection(of: publish()), .consentExpired))
        #expect(ann.events.contains(.participantLeft(participantId: "obs", reason: .timeout)))
    }

    @Test func eachRefusalHasItsStatusAndLeavesNothing() throws {
        let offer = try sdpFixture("ffmpeg-whip-offer")
        #expect(status { try publish("{}") } == 400)
        #expect(status { try publish(offer.changing("H264", to: "H265")) } == 422)
        #expect(status { try publish(claims: TestServer.claims([.allowJoin, .viewOnly])) } == 403)
        #expect(status { try publish(claims: TestServer.claims([.askJoin])) } == 403)
        #expect(status { try watch(nil, sdp: offer) } == 400)
        #expect(
            status {
                try watch(nil, sdp: offer.changing("sendonly", to: "recvonly").changing("H264", to: "H265"))
            } == 422)
        #expect(status { try watch(nil, claims: TestServer.claims([])) } == 403)
        #expect(server.meetings.counts == Meetings.Counts() && server.media.commands.isEmpty)
        _ = try publish()
        #expect(status { try publish() } == 409)
    }

    @Test func aViewerMayComeFirstAndOutlastsAReconnectingPublisher() throws {
        var claims = TestServer.claims([.allowJoin, .viewOnly])
        claims.maxQuality = .low
        let viewer = try watch("obs", claims: claims)
        _ = try publish(as: "other")
        #expect(try shown(to: viewer).isEmpty)
        let first = try publish(claims: TestServer.claims(id: "obs"))
        #expect(try shown(to: viewer) == sources(of: first))
        let second = try publish(
            sdpFixture("chromium-vp9-l3t3-key-offer"), claims: TestServer.claims(id: "obs"))
        #expect(try shown(to: viewer) == sources(of: second))
        let video = try server.media.connections[connection(of: viewer)]?.routes[1]
        #expect(video?.format.payloadType == 121 && video?.ceiling == .low)
        #expect(!server.meetings.hasSession(first.id))
    }

    @Test func aViewerOfTheRoomFollowsTheSpeakerAndStaysInSilence() throws {
        let people = try server.crowd(0..<2)
        let viewer = try watch(nil)
        #expect(try shown(to: viewer).last == people[0].source(.video))
        server.sound([(people[1], 90)], for: .seconds(1))
        server.advance(.seconds(10))
        #expect(try shown(to: viewer) == [people[1].source(.audio), people[1].source(.video)])
        try people[1].ask(.leave)
        #expect(try shown(to: viewer).last == people[0].source(.video))
    }

    @Test func thousandsOfViewersCostTheOthersNoEventAndLeaveNothing() throws {
        let ann = try server.join("ann", publishing: [.audio])
        let seq = ann.seq
        let sdp = """
            v=0
            o=- 1 1 IN IP4 0.0.0.0
            m=audio 9 UDP/TLS/RTP/SAVPF 111
            a=mid:0
            a=rtcp-mux
            a=ice-ufrag:view
            a=ice-pwd:viewviewviewviewviewview
            a=fingerprint:sha-1 \(Array(repeating: "0", count: 20).joined(separator: ":"))
            a=rtpmap:111 opus/48000/2
            """
        let sessions = try (0..<2000).map { _ in try watch("ann", sdp: sdp) }
        #expect(server.meetings.counts.viewers == 2000 && ann.seq == seq)
        for session in sessions.prefix(1000) {
            try server.meetings.delete(session: session.id, now: server.now)
        }
        let viewers = server.media.connections.filter { $0.value.remote?.ice.ufrag == "view" }
        #expect(viewers.count == 1000 && viewers.values.allSatisfy { $0.routes.count == 1 })
        try ann.ask(.leave)
        for id in viewers.keys { server.report(.closed(id, .neverConnected)) }
        #expect(server.meetings.counts == Meetings.Counts() && server.media.placedCount == 0)
        #expect(!sessions.contains { server.meetings.hasSession($0.id) })
    }

    @Test(arguments: [true, false])
    func patchingTricklesOrRestartsICE(isPublisher: Bool) throws {
        let session = try isPublisher ? publish() : watch(nil)
        let id = try connection(of: session)
        func patch(_ fragment: String, _ tag: String?) throws -> ICERestart? {
            try server.meetings.patch(session: session.id, fragment: fragment, ifMatch: tag, now: server.now)
        }
        let trickle =
            "m=audio 9 UDP/TLS/RTP/SAVPF 111\r\na=mid:0\r\na=candidate:1 1 sctp 1 x.local 9 typ host\r\n"
        let restart = "a=ice-ufrag:anew\r\na=ice-pwd:anewanewanewanewanewanew\r\n" + trickle
        server.media.commands = []
        #expect(try patch(trickle, session.entityTag) == nil)
        #expect(status { try patch(trickle, nil) } == 428)
        #expect(status { try patch(trickle, "\"other\"") } == 412)
        for bad in ["", "nonsense", "a=ice-ufrag:anew"] { #expect(status { try patch(bad, "*") } == 400) }
        #expect(server.media.commands.isEmpty)

        let reply = try #require(try patch(restart, "\"*\""))
        let fragment = try ICEFragment(reply.fragment)
        #expect(
            fragment.ice == server.media.connections[id]?.ice && fragment.candidates == testSite.candidates)
        #expect(reply.fragment.hasPrefix("a=ice-lite\r\na=group:BUNDLE 0 1\r\nm=audio 9"))
        #expect(server.media.connections[id]?.remote?.ice.ufrag == "anew")
        #expect(status { try patch(trickle, session.entityTag) } == 412)
        #expect(try patch(restart, reply.entityTag) == nil)
    }

    @Test func endingTheMeetingEndsItsSessions() throws {
        let sessions = try [publish(), watch(nil)]
        server.meetings.end(room: TestServer.room.id, now: server.now)
        #expect(!sessions.contains { server.meetings.hasSession($0.id) } && server.media.connections.isEmpty)
    }
}
