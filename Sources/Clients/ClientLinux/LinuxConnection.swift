import Dispatch
import MartletClient
import MartletCore
import MartletCrypto

/// The main actor's side of one peer connection. The work is done by its `PeerLink`.
@MainActor
final class LinuxConnection: MediaConnection {
    private(set) var isConnected = false
    private(set) var isClosed = false

    private let link: PeerLink
    private let track: @MainActor (MediaStream.Kind) -> LocalTrack
    private var remoteTracks: [String: RemoteTrack] = [:]

    init(
        identity: DTLSIdentity, queue: DispatchQueue,
        track: @escaping @MainActor (MediaStream.Kind) -> LocalTrack,
        onChange: @escaping @MainActor (Bool) -> Void
    ) {
        let (changes, continuation) = AsyncStream<Bool>.makeStream(bufferingPolicy: .bufferingNewest(1))
        link = PeerLink(identity: identity, queue: queue, changes: continuation)
        self.track = track
        Task {
            for await isConnected in changes where !isClosed {
                self.isConnected = isConnected
                onChange(isConnected)
            }
        }
    }

    func makeOffer(
        sending kinds: [MediaStream.Kind], restartIce: Bool
    ) async throws -> (sdp: String, mids: [MediaStream.Kind: String]) {
        let offer = try await link.makeOffer(sending: kinds.map(track), restartIce: restartIce)
        let mids = offer.streams.map { (MediaStream.Kind($0.kind), $0.mid) }
        return (offer.sdp, Dictionary(mids) { first, _ in first })
    }

    func accept(answer: String) async throws { try await link.accept(answer: answer) }

    func setWantedLayers(_ rids: [String], of kind: MediaStream.Kind) { track(kind).setWantedLayers(rids) }

    func answer(offer: String) async throws -> String { try await link.answer(offer: offer) }

    func tracks(for routes: [MediaRoute]) -> [String: AnyObject] {
        let seated = routes.map { route in
            let known = remoteTracks[route.streamId].flatMap { $0.mid == route.mid ? $0 : nil }
            return (
                known ?? RemoteTrack(streamId: route.streamId, mid: route.mid, link: link),
                route.fromTimestamp
            )
        }
        remoteTracks = Dictionary(seated.map { ($0.0.streamId, $0.0) }) { first, _ in first }
        link.seat(seated)
        return remoteTracks
    }

    func close() {
        isClosed = true
        remoteTracks = [:]
        link.close()
    }
}
