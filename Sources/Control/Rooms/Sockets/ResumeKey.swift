import MartletAccess
import MartletCrypto

/// Proves that its holder was given a participant ID in a room. Being signed, it needs no record to be checked.
enum ResumeKey {
    private static let purpose = "resume key"

    static func make(room: String, participant: String, nonce: String, key: TokenKey) -> String {
        let body = Base64URL.encode(participant.utf8) + "." + nonce
        return body + "." + key.signature(of: room + "." + body, purpose: purpose)
    }

    /// The participant that `text` was made for; nil if this server did not make it, for this room.
    static func participant(of text: String, room: String, key: TokenKey) -> String? {
        let parts = text.split(separator: ".")
        guard parts.count == 3, let bytes = Base64URL.decode(parts[0]) else { return nil }
        let participant = String(decoding: bytes, as: UTF8.self)
        let expected = make(room: room, participant: participant, nonce: String(parts[1]), key: key)
        return Digest.areEqual(Array(text.utf8), Array(expected.utf8)) ? participant : nil
    }
}
