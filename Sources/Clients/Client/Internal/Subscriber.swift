import MartletSignaling

/// The receiving connection: it answers the server's offers, and finds each seated stream its track.
@MainActor
final class Subscriber {
    private let media: any MediaEngine
    private let signaller: Signaller
    private let announcer: Announcer
    private let roster: Roster
    private var link: WatchedConnection?
    private var routes: [MediaRoute] = []
    private var answering: Task<Void, Never>?

    init(media: any MediaEngine, signaller: Signaller, announcer: Announcer, roster: Roster) {
        self.media = media
        self.signaller = signaller
        self.announcer = announcer
        self.roster = roster
    }

    func renew(iceServers: [IceServer], generation: Int) {
        stop()
        link = WatchedConnection(
            media: media, iceServers: iceServers, generation: generation, signaller: signaller
        ) { [signaller] in signaller.request(.restartIce(generation: generation)) }
        route([], generation: generation)
    }

    func stop() {
        link?.close()
        (link, answering) = (nil, nil)
    }

    func answer(offerId: Int, sdp: String, generation: Int) {
        guard let link, link.generation == generation else { return }
        answering = Task { [earlier = answering] in
            await earlier?.value
            do {
                let answer = try await link.connection().answer(offer: sdp)
                guard !link.isClosed else { return }
                route(routes, generation: generation)
                signaller.request(.answer(offerId: offerId, sdp: answer, generation: generation)) { [self] in
                    guard case .failure(let error) = $0, error.code != .staleOffer else { return }
                    link.giveUp(because: error, announcer: announcer)
                }
            } catch {
                link.giveUp(because: error, announcer: announcer)
            }
        }
    }

    func route(_ routes: [MediaRoute], generation: Int) {
        guard let link, link.generation == generation else { return }
        self.routes = routes
        roster.setTracks(link.existing?.tracks(for: routes) ?? [:], seated: Set(routes.map(\.streamId)))
    }
}
