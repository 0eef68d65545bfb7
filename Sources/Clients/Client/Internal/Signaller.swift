import MartletCore
import MartletSignaling

/// Gives a `Session` its sockets, tokens and alarm, and takes answers back to whoever asked.
@MainActor
final class Signaller {
    enum News {
        case event(Event)
        case lost, resumed
        /// A request failed, and the meeting goes on.
        case refused(MeetingError)
        case failed(MeetingError)
        case left(MartletSignaling.LeaveReason)
    }

    typealias Answer = Result<Published?, SignalingError>

    let scheduler: any Scheduler

    private let server: Martlet
    private var session: Session?
    private var wishes = Wishes()
    private var wantsToEnd = false
    private var report: (News) -> Void = { _ in }
    private var askers: [Int: (Answer) -> Void] = [:]
    private var outgoing: AsyncStream<String>.Continuation?
    /// The fetching of a token, or the reading of a socket.
    private var work: Task<Void, Never>?
    private var alarm: (moment: Instant, cancel: @MainActor () -> Void)?
    private var isSettling = false

    init(server: Martlet, scheduler: any Scheduler) {
        self.server = server
        self.scheduler = scheduler
    }

    var isOnline: Bool { session?.isOnline ?? false }

    /// `report` is kept until the meeting is over.
    func join(_ request: Request.Join, report: @escaping (News) -> Void) {
        self.report = report
        session = Session(join: request, seed: .random(in: .min ... .max))
        update { $0.start(now: $1) }
    }

    func leave() { update { $0.leave(now: $1) } }
    func probe() { update { $0.probe(now: $1) } }

    func end() {
        wantsToEnd = true
        settle()
    }

    /// `onAnswer` runs before any later event is handled, or never if the server forgets this participant.
    func request(_ request: Request, onAnswer: @escaping (Answer) -> Void = { _ in }) {
        if let id = session?.request(request) { askers[id] = onAnswer }
        settle()
    }

    func wish(_ subject: Wishes.Subject, _ request: Request) {
        wishes.set(subject, request)
        settle()
    }

    func forgetWishes(_ subjects: [Wishes.Subject]) {
        for subject in subjects { wishes.forget(subject) }
    }

    private func update(_ change: (inout Session, Instant) -> Void) {
        guard session != nil else { return }
        change(&session!, scheduler.now)
        settle()
    }

    /// Carries out effects until there are none. Those who hear of one may cause more.
    private func settle() {
        guard !isSettling else { return }
        isSettling = true
        defer { isSettling = false }
        while true {
            var effects = session?.takeEffects() ?? []
            if effects.isEmpty, isOnline {
                tellWishes()
                effects = session?.takeEffects() ?? []
            }
            if effects.isEmpty { return setAlarm() }
            for effect in effects { perform(effect) }
        }
    }

    private func tellWishes() {
        for wish in wishes.take(now: scheduler.now) + (wantsToEnd ? [.end] : []) {
            request(wish) { [self] answer in
                // A wish may cross with its subject's leaving, which is nobody's fault.
                guard case .failure(let error) = answer,
                    error.code != .participantNotFound, error.code != .streamNotFound
                else { return }
                report(.refused(MeetingError(error)))
            }
        }
        wantsToEnd = false
    }

    private func perform(_ effect: Session.Effect) {
        switch effect {
        case .fetchToken: fetchToken()
        case .openSocket: openSocket()
        case .closeSocket:
            outgoing?.finish()
            work?.cancel()
        case .send(let text): outgoing?.yield(text)
        case .answered(let id, let answer): askers.removeValue(forKey: id)?(answer)
        case .event(let event): report(.event(event))
        case .lost: report(.lost)
        case .resumed: report(.resumed)
        case .forgotten:
            askers = [:]
            wishes.markAllUntold()
        case .failed(let error): finish(with: .failed(error))
        case .left(let reason): finish(with: .left(reason))
        }
    }

    private func finish(with news: News) {
        report(news)
        (session, askers, report) = (nil, [:], { _ in })
    }

    private func fetchToken() {
        work = Task {
            do throws(MeetingError) {
                let token = try await server.token()
                if !Task.isCancelled { update { session, _ in session.tokenFetched(token) } }
            } catch {
                if !Task.isCancelled { update { $0.broke(error, now: $1) } }
            }
        }
    }

    private func openSocket() {
        let (texts, continuation) = AsyncStream<String>.makeStream()
        outgoing = continuation
        work = Task {
            var cause = MeetingError(.unreachable, "The server closed the connection")
            do {
                let url = try server.url(of: "/v2/signal", isSocket: true)
                for try await text in server.transport.openSocket(to: url, sending: texts) {
                    if Task.isCancelled { return }
                    update { $0.received(text, now: $1) }
                }
            } catch {
                cause =
                    error as? MeetingError
                    ?? MeetingError(.unreachable, "Cannot reach the server", cause: error)
            }
            if !Task.isCancelled { update { $0.broke(cause, now: $1) } }
        }
    }

    /// Each message moves the deadline on, so an alarm that is early is left to ring and be set again.
    private func setAlarm() {
        let moment = [session?.deadline, isOnline ? wishes.nextDue : nil].compactMap { $0 }.min()
        if let moment, let alarm, alarm.moment <= moment { return }
        alarm?.cancel()
        alarm = moment.map { moment in
            let cancel = scheduler.schedule(at: moment) { [self] in
                alarm = nil
                update { $0.wake(now: $1) }
            }
            return (moment, cancel)
        }
    }
}
