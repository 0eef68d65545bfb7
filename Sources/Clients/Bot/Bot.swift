import MartletClient
import MartletClientLinux
import MartletCore
import MartletSystem
import MartletTestMedia

/// One headless participant: it sends a tone and a pattern, and checks what it gets.
@MainActor
final class Bot {
    /// The server's default for how many voices a participant hears at once.
    private static let loudestAudio = 4
    /// Bounds the memory of a bot that runs for days while people come and go.
    private static let mostRemembered = 1000

    let name: String
    let meeting: Meeting
    var quality: VideoQuality {
        didSet { for participant in meeting.participants.values { participant.setQuality(quality) } }
    }

    private let options: BotOptions
    private let engine = LinuxMediaEngine(videoLayers: Performer.layerCount)
    private var performer: Performer?
    private var present: [Observer] = []
    private var departed: [Observer] = []
    private var errors: [String] = []
    private var isLeaving = false

    init(server: Martlet, name: String, options: BotOptions, micEnabled: Bool) {
        self.name = name
        self.options = options
        quality = options.qualities[0]
        meeting = server.initMeeting(
            meetingId: options.room, participantName: name, micEnabled: micEnabled, metadata: BotMark(),
            autoSubscribe: options.watches, media: engine)
    }

    /// Takes part until the meeting is left.
    func run(onJoined: () -> Void) async {
        let events = meeting.events
        meeting.join()
        for await event in events {
            if options.isVerbose { log(event) }
            do { try handle(event) } catch { note("\(error)") }
            if case .meetingJoined = event { onJoined() }
        }
        performer = nil
    }

    func leave() {
        isLeaving = true
        meeting.leave()
    }

    func report(patience: Interval) -> (faults: [String], streams: [StreamReport]) {
        let observers = departed + present
        let known = observers.map(\.participant.id) + [meeting.localParticipant.id]
        let streams = observers.flatMap { $0.report(to: name, known: known, patience: patience) }
        var faults = errors
        if meeting.state == .reconnecting { faults.append("the connection to the server is lost") }
        if !engine.isConnected {
            faults.append(
                "media does not connect: is the server's UDP port open, and the address that it announces right?"
            )
        } else if voices.count > Self.loudestAudio,
            !streams.contains(where: { $0.kind == .audio && $0.frames > 0 }),
            present.contains(where: \.isBot)
        {
            faults.append("none of the \(voices.count) microphones was heard")
        }
        return (faults.map { "\(name): \($0)" }, streams)
    }

    func saveSnapshots(prefix: String) throws {
        for observer in departed + present { try observer.saveSnapshots(prefix: prefix) }
    }

    private var streams: [MediaStream] { meeting.participants.values.flatMap(\.streams.values) }
    private var voices: [MediaStream] { streams.filter { $0.isEnabled && !StreamKind($0.kind).isVideo } }

    private func handle(_ event: MeetingEvent) throws {
        switch event {
        case .meetingJoined:
            performer = try Performer(
                Signature(participantId: options.impersonated ?? meeting.localParticipant.id),
                options: options,
                microphone: engine.track(.audio), camera: engine.track(.video)
            ) { [weak self] error in Task { @MainActor in self?.note("\(error)") } }
        case .meetingLeft(let reason):
            if !isLeaving, reason != .failed { note("the meeting is over: \(reason)") }
            try updateObservers()
        case .error(let error):
            note(error.description)
        case .participantJoined(let participant) where options.watches:
            present.append(Observer(participant, loggingAs: options.isVerbose ? name : nil))
            participant.setQuality(quality)
        case .participantLeft(let participant, _):
            try updateObservers()
            departed = (departed + present.filter { $0.participant === participant }).suffix(
                Self.mostRemembered)
            present.removeAll { $0.participant === participant }
        case .streamEnabled, .streamDisabled, .trackChanged:
            try updateObservers()
        case .qualityChanged(let stream, _) where stream.qualityLimit == .codec:
            try updateObservers()
        default:
            break
        }
    }

    /// What is due depends on the whole room: a crowded one has too few seats, and too many voices.
    private func updateObservers() throws {
        let screens = streams.count { $0.isEnabled && $0.kind == .share }
        let hasSeatForAll = meeting.participants.count + screens <= meeting.seats
        let hearsAll = voices.count <= Self.loudestAudio
        for observer in present {
            try observer.update { stream in
                guard stream.track != nil || hasSeatForAll else { return false }
                // A person may be silent, or send a codec that bots do not decode.
                return StreamKind(stream.kind).isVideo
                    ? stream.qualityLimit != .codec : hearsAll && observer.isBot
            }
        }
    }

    private func log(_ event: MeetingEvent) {
        func log(_ text: String, about participantId: String = "") {
            Log.info(
                text, participantId.isEmpty ? ["bot": name] : ["bot": name, "participant": participantId])
        }
        switch event {
        case .meetingJoined: log("joined", about: meeting.localParticipant.id)
        case .meetingLeft(let reason): log("meeting over: \(reason)")
        case .stateChanged(let state): log("\(state)")
        case .participantJoined(let who): log("participant joined", about: who.id)
        case .participantLeft(let who, let reason): log("participant left: \(reason)", about: who.id)
        case .streamEnabled(let stream, let who): log("\(stream.kind) enabled", about: who.id)
        case .streamDisabled(let stream, let who): log("\(stream.kind) disabled", about: who.id)
        case .trackChanged(let stream, let who):
            log("\(stream.kind) \(stream.track == nil ? "lost its seat" : "seated")", about: who.id)
        case .qualityChanged(let stream, let who):
            log(
                "\(stream.kind) \(stream.quality?.rawValue ?? "off"), limited by \(stream.qualityLimit)",
                about: who.id)
        case .speakerChanged(let id): log(id == nil ? "silence" : "speaking", about: id ?? "")
        case .error(let error): Log.warning("error", ["bot": name, "cause": error.description])
        }
    }

    private func note(_ error: String) {
        if !errors.contains(error), errors.count < Self.mostRemembered { errors.append(error) }
    }
}
