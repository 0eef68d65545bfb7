import MartletAccess
import MartletCore
import MartletSignaling

/// Someone who asks to take part, by `join` or by WHIP.
struct Entrant {
    static let maximumIDBytes = 128
    static let maximumNameBytes = 256
    static let maximumMetadataBytes = 4096

    var claims: Claims
    var id: String?
    /// Nil takes the ID as the name.
    var name: String?
    var metadata: JSONValue?
    var resumeKey: String?

    static func check(id: String) throws(SignalingError) {
        guard (1...maximumIDBytes).contains(id.utf8.count),
            !id.unicodeScalars.contains(where: {
                $0.properties.isWhitespace || $0.properties.generalCategory == .control
            })
        else {
            throw SignalingError(
                .badRequest,
                "participantId must have 1 to \(maximumIDBytes) bytes, and no spaces or control characters")
        }
    }

    fileprivate func checkSizes() throws(SignalingError) {
        guard name?.utf8.count ?? 0 <= Self.maximumNameBytes else {
            throw SignalingError(.badRequest, "name may have at most \(Self.maximumNameBytes) bytes")
        }
        guard metadata?.text.utf8.count ?? 0 <= Self.maximumMetadataBytes else {
            throw SignalingError(
                .badRequest, "metadata may have at most \(Self.maximumMetadataBytes) bytes as JSON")
        }
    }
}

extension Claims {
    func requireEntry(to room: RoomIdentity) throws(SignalingError) {
        guard try SignalingError.translating({ try entry(to: room) }) == .atOnce else {
            throw SignalingError(
                .forbidden,
                "This server has no lobby, so a token with ask_join cannot enter: it needs allow_join")
        }
    }

    func requirePublishing() throws(SignalingError) {
        guard canPublish else { throw SignalingError(.forbidden, "A token with view_only cannot publish") }
    }
}

extension Meetings {
    /// Puts someone in a room and tells the others. A refusal changes nothing.
    func admit(_ entrant: Entrant, to identity: RoomIdentity, now: Instant) throws(SignalingError)
        -> Participant
    {
        let claims = entrant.claims
        try claims.requireEntry(to: identity)
        try entrant.checkSizes()
        let asked = try SignalingError.translating { try claims.participantID(asked: entrant.id) }
        let keyed = entrant.resumeKey.flatMap {
            ResumeKey.participant(of: $0, room: identity.id, key: settings.key)
        }
        if let asked, asked != keyed, !claims.canChooseID {
            throw SignalingError(.forbidden, "A token with assigned_id cannot choose its participantId")
        }
        let id = asked ?? keyed ?? media.randomID(length: 10)
        try Entrant.check(id: id)

        let holder = rooms[identity.id]?.participant(id)
        if let holder, !claims.canReplace(id) {
            guard keyed == id,
                [holder.channel?.resumeKey, holder.channel?.earlierKey].contains(entrant.resumeKey)
            else {
                throw SignalingError(.participantExists, "Participant \(id) is already in the meeting")
            }
        }
        let room = try makeSpace(in: identity, forViewer: false, replacing: holder, now: now)
        let participant = Participant(
            id: id, name: entrant.name ?? id, metadata: entrant.metadata, claims: claims, room: room,
            media: media)
        room.add(participant, now: now)
        return participant
    }
}
