import MartletCore

/// RED (RFC 2198): a packet of audio that also carries the ones before it.
package enum RedundantAudio {
    /// The newest block. Nil if a block is overlong, or is not of `payloadType`.
    package static func primary(in payload: Bytes, payloadType: UInt8) -> Bytes? {
        var (offset, olderBytes) = (0, 0)
        while payload.uint8(at: offset) == 0x80 | payloadType {
            olderBytes += Int(payload.uint16(at: offset + 2) & 0x3ff)
            offset += 4
        }
        let start = offset + 1 + olderBytes
        guard payload.uint8(at: offset) == payloadType, start <= payload.count else { return nil }
        return payload.part(from: start)
    }
}

extension ByteWriter {
    /// Copies a RED payload, and gives every block another payload type.
    package mutating func append(redundantAudio payload: Bytes, payloadType: UInt8) {
        let start = count
        append(bytes: payload)
        var offset = 0
        while payload.uint8(at: offset) & 0x80 != 0 {
            overwrite(at: start + offset, with: 0x80 | payloadType)
            offset += 4
        }
        overwrite(at: start + offset, with: payloadType)
    }
}
