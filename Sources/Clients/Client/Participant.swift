import MartletCore
import MartletSignaling

#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// Someone in a meeting. The object stays the same while they do, across reconnections too.
@MainActor
public final class Participant {
    /// Unique in the meeting. The local participant's is empty until the meeting is joined, unless the app
    /// chose it.
    public internal(set) var id: String
    /// The name under which they joined. It is their own text: show it as text.
    public internal(set) var displayName: String
    /// Whether this is the app's own user.
    public nonisolated let isLocal: Bool
    /// What they publish, by stream ID, including what is switched off.
    public internal(set) var streams: [String: MediaStream] = [:]

    var metadata: JSONValue?
    var listeners = WeakList<any ParticipantEventListener>()
    var ceiling: VideoQuality?
    weak var signaller: Signaller?

    init(id: String, name: String, isLocal: Bool, signaller: Signaller) {
        self.id = id
        displayName = name
        self.isLocal = isLocal
        self.signaller = signaller
    }

    /// What they gave to `initMeeting`; nil if they gave nothing, or it is not a `Value`.
    public func metadata<Value: Decodable>(as type: Value.Type) -> Value? {
        metadata.flatMap { try? JSONDecoder().decode(type, from: Data($0.text.utf8)) }
    }

    /// Sets a ceiling on this person's video. On the local participant, it caps what the others get.
    public func setQuality(_ quality: VideoQuality) {
        ceiling = quality
        sendCeiling()
    }

    /// The listener is held weakly.
    public func addEventListener(_ listener: any ParticipantEventListener) { listeners.add(listener) }

    /// The listener hears nothing more.
    public func removeEventListener(_ listener: any ParticipantEventListener) { listeners.remove(listener) }

    func sendCeiling() {
        guard let ceiling, !id.isEmpty else { return }
        signaller?.wish(.quality(id), .setQuality(participantId: id, quality: Quality(ceiling)))
    }
}

extension Participant: @MainActor Identifiable {}
