import MartletCore
import MartletSTUN

/// A local ufrag as plain data, by which a check finds its connection without allocating.
package struct UfragKey: Hashable, Sendable {
    // Exact up to 16 bytes, which is more than Martlet's own have. Longer ones fold over, and may then collide;
    // the password still tells them apart.
    private var low: UInt64 = 0
    private var high: UInt64 = 0
    private var length = 0

    package init(_ ufrag: String) {
        for byte in ufrag.utf8 { append(byte) }
    }

    package init?(bindingRequest bytes: Bytes) {
        guard let message = STUNMessage(bytes) else { return nil }
        self.init(of: message)
    }

    /// A check's USERNAME is the receiver's ufrag, a colon and the sender's (RFC 8445 §7.2.2).
    init?(of message: STUNMessage) {
        guard message.kind == .bindingRequest, let username = message.username,
            let colon = username.firstIndex(of: UInt8(ascii: ":"))
        else { return nil }
        for byte in username[..<colon] { append(byte) }
    }

    private mutating func append(_ byte: UInt8) {
        (high, low) = (high << 8 | low >> 56, low << 8 | (high >> 56 ^ UInt64(byte)))
        length += 1
    }
}
