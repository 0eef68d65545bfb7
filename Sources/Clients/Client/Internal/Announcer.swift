/// Hands a meeting's events to the app, in order.
///
/// It never does so from inside a control or in the middle of a change, so a listener may call anything.
@MainActor
final class Announcer {
    /// Several times what entering a room of 500 brings at once.
    private static let streamBacklog = 10_000

    var listeners = WeakList<any MeetingEventListener>()

    private var streams: [AsyncStream<MeetingEvent>.Continuation] = []
    private var waiting: [MeetingEvent] = []
    private var isOver = false

    func makeStream() -> AsyncStream<MeetingEvent> {
        AsyncStream(bufferingPolicy: .bufferingNewest(Self.streamBacklog)) {
            if isOver { $0.finish() } else { streams.append($0) }
        }
    }

    func emit(_ event: MeetingEvent) {
        waiting.append(event)
        guard waiting.count == 1 else { return }
        Task {
            let events = waiting
            waiting = []
            for event in events where !isOver { deliver(event) }
        }
    }

    private func deliver(_ event: MeetingEvent) {
        streams.removeAll { if case .terminated = $0.yield(event) { true } else { false } }
        switch event {
        case .meetingJoined: listeners.tell { $0.onMeetingJoined() }
        case .stateChanged(let state): listeners.tell { $0.onMeetingStateChanged(meetingState: state) }
        case .participantJoined(let who): listeners.tell { $0.onParticipantJoined(who) }
        case .participantLeft(let who, _): listeners.tell { $0.onParticipantLeft(who) }
        case .speakerChanged(let id): listeners.tell { $0.onSpeakerChanged(participantId: id) }
        case .error(let error): listeners.tell { $0.onError(error: error) }
        case .streamEnabled(let stream, let who):
            who.listeners.tell { $0.onStreamEnabled(stream, forParticipant: who) }
        case .streamDisabled(let stream, let who):
            who.listeners.tell { $0.onStreamDisabled(stream, forParticipant: who) }
        case .trackChanged(let stream, let who):
            who.listeners.tell { $0.onTrackChanged(stream, forParticipant: who) }
        case .qualityChanged(let stream, let who):
            who.listeners.tell { $0.onQualityChanged(stream, forParticipant: who) }
        case .meetingLeft:
            isOver = true
            listeners.tell { $0.onMeetingLeft() }
            for stream in streams { stream.finish() }
            streams = []
        }
    }
}

/// Listeners, which usually own what they listen to, and so must not be kept alive by it.
struct WeakList<Listener> {
    private struct Entry {
        weak var object: AnyObject?
    }

    private var entries: [Entry] = []

    mutating func add(_ listener: AnyObject) {
        remove(listener)
        entries.append(Entry(object: listener))
    }

    mutating func remove(_ listener: AnyObject) {
        entries.removeAll { $0.object == nil || $0.object === listener }
    }

    func tell(_ message: (Listener) -> Void) {
        for entry in entries {
            if let listener = entry.object as? Listener { message(listener) }
        }
    }
}
