import MartletCore

/// The fixed part of an RTP header (RFC 3550 §5.1).
package struct RTPHeader: Hashable, Sendable {
    package static let size = 12

    package var marker: Bool
    package var payloadType: UInt8
    package var sequence: SequenceNumber
    package var timestamp: RTPTimestamp
    package var ssrc: UInt32

    package init(
        marker: Bool = false, payloadType: UInt8, sequence: SequenceNumber, timestamp: RTPTimestamp,
        ssrc: UInt32
    ) {
        self.marker = marker
        self.payloadType = payloadType
        self.sequence = sequence
        self.timestamp = timestamp
        self.ssrc = ssrc
    }
}

private enum FirstByte {
    static let version: UInt8 = 0x80
    static let hasPadding: UInt8 = 0x20
    static let hasExtensions: UInt8 = 0x10
}

/// A view of a decrypted RTP packet.
package struct RTPPacket {
    package var header: RTPHeader
    /// Without the padding, so empty in a packet that is only padding.
    package var payload: Bytes
    /// From the profile word on; empty if there is none.
    private let extensionBlock: Bytes

    package init?(_ bytes: Bytes) {
        let first = bytes.uint8(at: 0)
        guard first & 0xc0 == FirstByte.version else { return nil }
        let extensionStart = RTPHeader.size + 4 * Int(first & 0x0f)
        let extensionLength =
            first & FirstByte.hasExtensions == 0 ? 0 : 4 + 4 * Int(bytes.uint16(at: extensionStart + 2))
        let padding = first & FirstByte.hasPadding == 0 ? 0 : Int(bytes.uint8(at: bytes.count - 1))
        let payloadStart = extensionStart + extensionLength
        guard payloadStart + padding <= bytes.count else { return nil }

        header = RTPHeader(
            marker: bytes.uint8(at: 1) & 0x80 != 0, payloadType: bytes.uint8(at: 1) & 0x7f,
            sequence: SequenceNumber(bytes.uint16(at: 2)), timestamp: RTPTimestamp(bytes.uint32(at: 4)),
            ssrc: bytes.uint32(at: 8))
        extensionBlock = bytes.part(from: extensionStart, length: extensionLength)
        payload = bytes.part(from: payloadStart, length: bytes.count - payloadStart - padding)
    }

    package func extensions(ids: ExtensionIDs) -> HeaderExtensions {
        HeaderExtensions(block: extensionBlock, ids: ids)
    }

    /// The packet that this retransmission carries (RFC 4588 §4); nil if it is only padding.
    /// Its SSRC and payload type are still the retransmission's.
    package var repaired: RTPPacket? {
        guard payload.count >= 2 else { return nil }
        var original = self
        original.header.sequence = SequenceNumber(payload.uint16(at: 0))
        original.payload = payload.part(from: 2)
        return original
    }
}

extension ByteWriter {
    /// Begins a packet, which must be the first thing written. Extensions without an ID are left out.
    package mutating func append(
        _ header: RTPHeader, extensions: HeaderExtensions = HeaderExtensions(),
        ids: ExtensionIDs = ExtensionIDs()
    ) {
        append(FirstByte.version)
        append((header.marker ? 0x80 : 0) | header.payloadType & 0x7f)
        append(header.sequence.rawValue)
        append(header.timestamp.rawValue)
        append(header.ssrc)
        if append(extensions, ids: ids) {
            overwrite(at: 0, with: FirstByte.version | FirstByte.hasExtensions)
        }
    }

    /// Ends a packet with that many bytes of padding.
    package mutating func appendRTPPadding(_ length: UInt8) {
        guard length > 0 else { return }
        append(zeros: Int(length) - 1)
        append(length)
        overwrite(at: 0, with: written.uint8(at: 0) | FirstByte.hasPadding)
    }
}
