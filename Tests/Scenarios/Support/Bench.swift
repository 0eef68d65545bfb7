import MartletCore
import MartletForwarding
import MartletMessages
import MartletRTP
import MartletSimulator

/// A relay that takes its commands from the test, with peers whose every packet the test makes.
final class Bench {
    let simulation: Simulation
    private var serial: UInt64 = 0

    init() throws { simulation = try Simulation(seed: 1) }

    var relay: Relay { simulation.relays[0] }
    var now: Instant { simulation.now }

    func run(milliseconds: Int = 10) { simulation.run(for: .milliseconds(milliseconds)) }

    func send(_ command: MediaCommand) {
        simulation.node.send(command)
        simulation.run(for: .zero)
    }

    func addPeer() throws -> HandmadePeer {
        serial += 1
        let peer = try HandmadePeer(id: ConnectionID(worker: WorkerID(0), serial: serial), in: simulation)
        simulation.run(until: { peer.transport.state == .connected }, within: .seconds(1))
        return peer
    }

    /// A publisher of one source.
    func publish(_ description: SourceDescription) throws -> HandmadePeer {
        let peer = try addPeer()
        send(.setSources(peer.id, [description]))
        return peer
    }

    /// A subscriber with one outlet, which carries that source.
    func watch(_ source: SourceDescription, on outlet: OutletDescription = .video, ceiling: Quality = .high)
        throws -> HandmadePeer
    {
        let peer = try addPeer()
        send(.addOutlets(peer.id, [outlet]))
        route(source, to: peer, format: outlet.formats[0], ceiling: ceiling)
        return peer
    }

    func route(
        _ source: SourceDescription, to peer: HandmadePeer, outlet: Int = 0,
        format: PayloadFormat = .viewersVP8, ceiling: Quality = .high
    ) {
        send(
            .route(
                peer.id, outlet: outlet,
                Route(source: source.id, kind: source.kind, format: format, ceiling: ceiling)))
    }

    /// A video of one layer and a viewer who has had its key frame.
    func startVideo(on outlet: OutletDescription = .video, prepare: (HandmadeStream) -> Void = { _ in })
        throws -> (stream: HandmadeStream, viewer: HandmadePeer)
    {
        let stream = HandmadeStream(try publish(.video()), ssrc: 100)
        let viewer = try watch(.video(), on: outlet)
        prepare(stream)
        stream.send(stream.next(isKey: true))
        run()
        return (stream, viewer)
    }
}

extension PayloadFormat {
    static let publishersVP8 = Self(codec: .vp8, payloadType: 96, rtxPayloadType: 97)
    static let viewersVP8 = Self(codec: .vp8, payloadType: 120, rtxPayloadType: 124)
    static let opus = Self(codec: .opus, payloadType: 111)
}

extension ExtensionIDs {
    static let publishers = {
        var ids = Self()
        (ids.transportSequence, ids.mid, ids.rid, ids.repairedRid, ids.audioLevel) = (3, 4, 10, 11, 20)
        ids.allowsTwoByteForm = true
        return ids
    }()

    static let viewers = {
        var ids = Self()
        (ids.audioLevel, ids.mid) = (1, 2)
        return ids
    }()
}

extension SourceDescription {
    /// With no SSRCs declared.
    static func video(
        rids: [String?] = [nil], feedback: FeedbackKinds = [.nack, .pli, .transportCC, .reducedSize]
    ) -> Self {
        Self(
            id: SourceID(worker: WorkerID(0), serial: 1), mid: "v", kind: .video, format: .publishersVP8,
            extensions: .publishers, feedback: feedback, encodings: rids.map { Encoding(rid: $0) })
    }

    static let audio = Self(
        id: SourceID(worker: WorkerID(0), serial: 2), mid: "a", kind: .audio, format: .opus,
        extensions: .publishers,
        feedback: [], encodings: [Encoding(ssrc: 100)])
}

extension OutletDescription {
    static let video = Self(
        mid: "7", ssrc: 700, rtxSSRC: 701, cname: "seat", formats: [.viewersVP8], extensions: .viewers,
        feedback: [.nack, .pli, .reducedSize])
    static let audio = Self(
        mid: "8", ssrc: 800, rtxSSRC: nil, cname: "seat", formats: [.opus], extensions: .viewers, feedback: []
    )
}
