import MartletCore
import MartletSystem

/// Writes one STUN message into a buffer. After each step, what is written is a whole message.
package struct STUNWriter {
    private var writer: ByteWriter
    private let transactionID: STUNMessage.TransactionID

    package init(_ kind: STUNMessage.Kind, id: STUNMessage.TransactionID, into buffer: MutableBytes) {
        transactionID = id
        writer = ByteWriter(buffer)
        writer.append(kind.rawValue)
        writer.append(UInt16(0))
        writer.append(STUNMessage.magicCookie)
        writer.append(id.high)
        writer.append(id.low)
    }

    /// The message's size; nil if it did not fit.
    package var length: Int? { writer.isOverflowed ? nil : writer.count }

    package mutating func append(
        _ attribute: STUNMessage.Attribute, value: (inout ByteWriter) -> Void = { _ in }
    ) {
        writer.append(attribute.rawValue)
        writer.append(UInt16(0))
        let start = writer.count
        value(&writer)
        writer.overwrite(at: start - 2, with: UInt16(truncatingIfNeeded: writer.count - start))
        writer.append(zeros: -writer.count & 3)
        writer.overwrite(at: 2, with: UInt16(truncatingIfNeeded: writer.count - STUNMessage.headerLength))
    }

    package mutating func append(mappedAddress address: SocketAddress) {
        let mask = transactionID.addressMask
        append(.xorMappedAddress) { writer in
            writer.append(UInt16(address.ip.v4 == nil ? 2 : 1))
            writer.append(address.port ^ UInt16(STUNMessage.magicCookie >> 16))
            if let v4 = address.ip.v4 {
                writer.append(v4 ^ STUNMessage.magicCookie)
            } else {
                writer.append(address.ip.high ^ mask.high)
                writer.append(address.ip.low ^ mask.low)
            }
        }
    }

    /// `sign` writes the HMAC-SHA1 of `message` to `digest`.
    package mutating func appendIntegrity(sign: (_ message: Bytes, _ digest: MutableBytes) -> Void) {
        let message = writer.written
        append(.messageIntegrity) { $0.append(zeros: STUNMessage.integrityLength) }
        guard let length else { return }
        sign(message, MutableBytes(rebasing: writer.buffer[length - STUNMessage.integrityLength..<length]))
    }

    package mutating func appendFingerprint() {
        let message = writer.written
        append(.fingerprint) { $0.append(zeros: 4) }
        guard let length else { return }
        writer.overwrite(at: length - 4, with: STUNMessage.fingerprint(of: message))
    }
}
