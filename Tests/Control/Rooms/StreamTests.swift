import MartletAccess
import MartletCore
import MartletMessages
import MartletNegotiation
import MartletRTP
import MartletRooms
import MartletSignaling
import Testing

@Suite struct StreamTests {
    let server = TestServer()
    let ann: TestClient
    let bob: TestClient

    init() throws {
        ann = try server.join("ann", publishing: [.audio, .video])
        bob = try server.join("bob")
        ann.events = []
        bob.events = []
    }

    @Test func aStreamIsRoutedInTheSubscribersNumbersOnOneSeat() throws {
        #expect(
            bob.route(.video, from: ann)?.format
                == PayloadFormat(codec: .vp8, payloadType: 96, rtxPayloadType: 97))
        #expect(bob.routes.map(\.mid) == ["0", "1"])
        #expect(try bob.routes.map(\.streamId) == [ann.stream(.audio), ann.stream(.video)])
        #expect(ann.workerRoutes.isEmpty)

        let (connection, source) = try (#require(bob.downlink), #require(ann.source(.video)))
        server.report(.routed(connection, outlet: 1, source, fromTimestamp: 9000))
        server.report(.routed(connection, outlet: 0, source, fromTimestamp: 1))
        server.report(.routed(connection, outlet: 99, source, fromTimestamp: 1))
        #expect(bob.routes.map(\.fromTimestamp) == [nil, 9000])
    }

    @Test func theReplyComesBeforeTheEventsThatItCauses() throws {
        let muted = try StreamInfo(id: ann.stream(.audio), kind: .audio, enabled: false)
        try ann.ask(.setStreamEnabled(streamId: muted.id, enabled: false))
        #expect(
            ann.messages.suffix(2) == [
                .reply(id: ann.lastID, nil),
                .event(seq: ann.seq, .streamDisabled(participantId: "ann", stream: muted)),
            ])
    }

    @Test func aDisabledStreamIsStoppedAtTheWorkerAndKeepsItsSeat() throws {
        for _ in 0..<2 { try ann.ask(.setStreamEnabled(streamId: ann.stream(.video), enabled: false)) }
        #expect(try server.media.disabled == [#require(ann.source(.video))])
        #expect(bob.events.count == 1 && bob.routes.count == 2)
        try ann.publish([.audio, .video])
        #expect(bob.events.count == 1)
        try ann.ask(.setStreamEnabled(streamId: ann.stream(.video), enabled: true))
        #expect(server.media.disabled.isEmpty)
    }

    @Test func aStreamCanBeginDisabled() throws {
        try bob.publish([.audio], enabled: false)
        #expect(try server.media.disabled == [#require(bob.source(.audio))])
        #expect(ann.roster["bob"]?.values.map(\.enabled) == [false])
    }

    @Test func aModeratorMayMuteButNotUnmute() throws {
        let host = try server.join("host", claims: TestServer.claims([.allowJoin, .allowMod]))
        let microphone = try ann.stream(.audio)
        #expect(bob.refusal(of: .setStreamEnabled(streamId: microphone, enabled: false)) == "forbidden")
        #expect(host.refusal(of: .setStreamEnabled(streamId: microphone, enabled: false)) == nil)
        #expect(host.refusal(of: .setStreamEnabled(streamId: microphone, enabled: true)) == "forbidden")
        #expect(ann.roster["ann"]?[microphone]?.enabled == false)
    }

    @Test func aShareTakesASecondSeatWhileItLasts() throws {
        let camera = ann.source(.video)
        try ann.publish([.audio, .video, .share, .shareAudio])
        #expect(ann.source(.video) == camera)
        #expect(bob.routes.map(\.mid) == ["0", "1", "2", "3"])
        #expect(bob.route(.share, from: ann)?.priority == .share)

        for kind in [StreamKind.share, .shareAudio] {
            try ann.ask(.setStreamEnabled(streamId: ann.stream(kind), enabled: false))
        }
        #expect(bob.routes.count == 2 && bob.workerRoutes.count == 2)
        try ann.ask(.setStreamEnabled(streamId: ann.stream(.share), enabled: true))
        let share = try ann.stream(.share)
        try ann.publish([.audio, .video])
        #expect(bob.events.contains(.streamRemoved(participantId: "ann", streamId: share)))
        #expect(bob.routes.count == 2 && bob.workerRoutes.count == 2)
    }

    @Test func aStreamOnAnotherLineKeepsItsIDAndItsState() throws {
        let (ids, source) = (ann.streamIDs, ann.source(.video))
        try ann.ask(.setStreamEnabled(streamId: ann.stream(.video), enabled: false))
        try ann.publish([.video, .audio])
        #expect(ann.streamIDs == ids && ann.source(.video) != source)
        #expect(try server.media.disabled.contains(#require(ann.source(.video))))
        #expect(bob.route(.video, from: ann) != nil)
    }

    @Test func aNewHeadOfTheBundleIsANewConnection() throws {
        let first = try #require(ann.uplink)
        let ice = server.media.connections[first]?.ice
        try ann.publish([.video], firstMid: 1)
        let second = try #require(ann.uplink)
        #expect(server.media.connections[first] == nil && server.media.connections[second]?.ice == ice)
        #expect(bob.route(.video, from: ann) != nil)
        try ann.publish([])
        #expect(ann.uplink == nil && bob.roster["ann"] == [:])
        try ann.publish([.video])
        #expect(bob.route(.video, from: ann) != nil)
    }

    @Test func aRefusedPublishChangesNothing() throws {
        guard case .publish(let sdp, _, _) = ann.offer([.audio, .video]) else { return }
        let audio = OfferedStream(mid: "0", kind: .audio)
        server.media.commands = []
        let cases: [(Request, String)] = [
            (.publish(sdp: "hello", streams: []), "invalid_sdp"),
            (.publish(sdp: sdp.changing("opus", to: "PCMU"), streams: [audio]), "no_common_codec"),
            (.publish(sdp: sdp, streams: [.init(mid: "7", kind: .audio)]), "invalid_sdp"),
            (.publish(sdp: sdp, streams: [.init(mid: "0", kind: .video)]), "invalid_sdp"),
            (.publish(sdp: sdp, streams: [audio, audio]), "bad_request"),
            (.publish(sdp: sdp, streams: [audio], generation: 1), "stale_generation"),
            (.answer(offerId: 99, sdp: sdp), "stale_offer"),
            (.setStreamEnabled(streamId: "none", enabled: true), "stream_not_found"),
            (.setQuality(participantId: "none", quality: .low), "participant_not_found"),
        ]
        for (request, code) in cases { #expect(ann.refusal(of: request) == code) }
        #expect(server.media.commands.isEmpty && bob.events.isEmpty)
        let watcher = try server.join("watcher", claims: TestServer.claims([.allowJoin, .viewOnly]))
        #expect(watcher.refusal(of: watcher.offer([.audio])) == "forbidden")
        #expect(watcher.workerRoutes.count == 2)
    }

    @Test func theLowestCeilingHolds() throws {
        var claims = TestServer.claims()
        claims.maxQuality = .med
        let cat = try server.join("cat", claims: claims)
        try ann.publish([.audio, .video, .share])
        func ceilings(_ kind: StreamKind) -> [Quality?] {
            [bob, cat].map { $0.route(kind, from: ann)?.ceiling }
        }
        #expect(ceilings(.video) == [.high, .med])
        try bob.ask(.setQuality(participantId: "ann", quality: .low))
        try cat.ask(.setQuality(participantId: "ann", quality: .high))
        #expect(ceilings(.video) == [.low, .med] && ceilings(.share) == [.high, .med])
        try bob.ask(.setQuality(participantId: "ann", quality: .high))
        try ann.ask(.setQuality(participantId: "ann", quality: .low))
        #expect(ceilings(.video) == [.low, .low])
    }

    @Test func viewportsAndPinsReachTheWorker() throws {
        let size = PictureSize(width: 320, height: 180)
        try bob.ask(.setViewport(streamId: ann.stream(.video), size: size))
        try bob.ask(.pin(participantIds: ["ann", "absent"]))
        #expect(bob.route(.video, from: ann)?.viewport == size)
        #expect(bob.route(.video, from: ann)?.priority == .pinned)
        try bob.ask(.pin(participantIds: []))
        #expect(bob.route(.video, from: ann)?.priority == .other)
        #expect(bob.events.isEmpty)
    }

    @Test func subscribingByNameGetsOnlyThat() throws {
        let cat = try server.join("cat", autoSubscribe: false)
        #expect(cat.offers.isEmpty)
        #expect(
            try cat.refusal(of: .subscribe(streamIds: [ann.stream(.video), "none"])) == "stream_not_found")
        try cat.ask(.subscribe(streamIds: [ann.stream(.audio)]))
        #expect(cat.workerRoutes.values.map(\.kind) == [.audio])

        try bob.ask(.unsubscribe(streamIds: [ann.stream(.audio)]))
        #expect(bob.workerRoutes.values.map(\.kind) == [.video] && bob.routes.count == 1)
        try bob.ask(.subscribe(streamIds: [ann.stream(.audio)]))
        #expect(bob.workerRoutes.count == 2)
    }

    @Test func aSubscriberThatCannotDecodeAStreamIsToldOnce() throws {
        ann.videoCodec = .av1
        try ann.publish([.audio, .video])
        try bob.ask(.pin(participantIds: ["ann"]))
        let told = try Event.qualityChanged(streamId: ann.stream(.video), quality: .off, reason: .codec)
        #expect(bob.events.count { $0 == told } == 1)
        #expect(bob.workerRoutes.values.map(\.kind) == [.audio] && bob.routes.count == 1)
        #expect(
            try server.join("cat") { $0.decodes = { _ in true } }.route(.video, from: ann)?.format.codec
                == .av1)
    }

    @Test func onlyTheLastOfABatchOfReportsIsSent() throws {
        let (connection, source) = try (#require(bob.downlink), #require(ann.source(.video)))
        server.inOneBatch {
            server.report(.qualityChanged(connection, source, .high, .source))
            server.report(.qualityChanged(connection, source, .low, .bandwidth))
            server.report(.encodingsWanted(source, mask: 0b111))
            server.report(.encodingsWanted(source, mask: 0b101))
        }
        server.report(.qualityChanged(connection, source, .low, .bandwidth))
        #expect(
            try bob.events == [
                .qualityChanged(streamId: ann.stream(.video), quality: .low, reason: .bandwidth)
            ])
        #expect(try ann.events == [.layersWanted(streamId: ann.stream(.video), rids: ["q", "f"])])
    }

    @Test func layersThatWereStoppedStartAgainWhenTheStreamMovesToAnotherLine() throws {
        let server = TestServer()
        let ann = try server.join("ann", publishing: [.video])
        server.report(.encodingsWanted(try #require(ann.source(.video)), mask: 1))
        try ann.publish([.video], firstMid: 5)
        #expect(try ann.events.last == .layersWanted(streamId: ann.stream(.video), rids: ["q", "h", "f"]))
    }
}
