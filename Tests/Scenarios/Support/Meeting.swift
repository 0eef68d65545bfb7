import MartletCore
import MartletMessages
import MartletRTP
import MartletSignaling
import MartletSimulator

extension Camera {
    /// The usual three sizes at rates that keep a debug build quick.
    static let thrifty = Camera(
        layers: [
            Layer(rid: "q", height: 180, rate: .kilobits(20)),
            Layer(rid: "h", height: 360, rate: .kilobits(50)),
            Layer(rid: "f", height: 720, rate: .kilobits(120)),
        ], framesPerSecond: 15)
}

extension Simulation {
    /// Someone who publishes and receives nothing.
    func addPublisher(_ name: String = "ann", _ configure: (inout ClientOptions) -> Void = { _ in }) throws
        -> SimulatedClient
    {
        try join(name) {
            ($0.camera, $0.subscribes) = (.thrifty, false)
            configure(&$0)
        }
    }

    /// Runs until the viewer plays a new frame of that layer, and returns whether they did.
    func run(
        until viewer: SimulatedClient, sees publisher: SimulatedClient, layer: Int,
        within limit: Interval = .seconds(5)
    ) -> Bool {
        let start = now
        return run(
            until: { viewer.video(from: publisher).last.map { $0.layer == layer && $0.at > start } ?? false },
            within: limit)
    }

    func dropCount(_ reasons: [DropReason] = DropReason.allCases) -> Int {
        relays.map(\.counters.snapshot).flatMap { reasons.map($0.dropped) }.reduce(0, +)
    }
}

extension SimulatedClient {
    static let qualities = [Quality.low, .med, .high]

    func ask(forLayer layer: Int, of publisher: SimulatedClient) {
        request(.setQuality(participantId: publisher.name, quality: Self.qualities[layer]))
    }

    func set(_ kind: StreamKind, enabled: Bool) {
        request(.setStreamEnabled(streamId: streamIDs[kind]!, enabled: enabled))
    }

    /// The frames from that publisher which, going by `routesChanged`, a page would show as someone else's.
    func misattributedFrames(of kind: StreamKind, from publisher: SimulatedClient) -> [PlayedFrame] {
        let routes = events.flatMap {
            if case .routesChanged(let routes, _) = $0.event { routes } else { [RouteInfo]() }
        }
        return frames(of: kind, from: publisher).filter { frame in
            let route = routes.last { route in
                route.mid == frame.mid
                    && route.fromTimestamp.map { RTPTimestamp($0).distance(to: frame.timestamp) >= 0 } == true
            }
            return route?.streamId != publisher.streamIDs[kind]
        }
    }

    var lostPacketCount: Int { receiver.counts.values.map(\.lost).reduce(0, +) }
}

extension [PlayedFrame] {
    /// Each frame with the one before it.
    var pairs: [(before: PlayedFrame, after: PlayedFrame)] { zip(self, dropFirst()).map { ($0, $1) } }

    var timestampsAlwaysAdvance: Bool { pairs.allSatisfy { $0.timestamp.distance(to: $1.timestamp) > 0 } }
    var pictureIDsRunOn: Bool { pairs.allSatisfy { ($0.pictureID! + 1) & 0x7fff == $1.pictureID } }

    /// The most by which any two of the frames would be played out of step.
    var syncSpread: Interval? {
        let errors = compactMap(\.syncError)
        return errors.max().map { $0 - errors.min()! }
    }
}
