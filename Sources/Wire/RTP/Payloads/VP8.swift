import MartletCore

/// RFC 7741.
package enum VP8: VideoPayloadFormat {
    package static func read(_ payload: Bytes, sizes: inout LayerSizes) -> VideoPacketInfo? {
        guard let descriptor = readDescriptor(payload) else { return nil }
        var info = descriptor.info
        let frame = payload.part(from: descriptor.length)
        info.startsKeyFrame = info.startsFrame && frame.uint8(at: 0) & 1 == 0
        // The start code, then two little-endian sizes of 14 bits (RFC 6386 §9.1).
        if info.startsKeyFrame, frame.count >= 10, frame.uint32(at: 2) & 0xff_ffff == 0x9d_012a {
            sizes[0] = PictureSize(
                width: frame.uint16(at: 6).byteSwapped & 0x3fff,
                height: frame.uint16(at: 8).byteSwapped & 0x3fff)
        }
        return info
    }

    /// The payload without its descriptor: a piece of the frame.
    package static func frameData(in payload: Bytes) -> Bytes? {
        readDescriptor(payload).map { payload.part(from: $0.length) }
    }

    private static func readDescriptor(_ payload: Bytes) -> (info: VideoPacketInfo, length: Int)? {
        var info = VideoPacketInfo()
        let first = payload.uint8(at: 0)
        info.startsFrame = first & 0x17 == 0x10
        let isExtended = first & 0x80 != 0
        let present = isExtended ? payload.uint8(at: 1) : 0
        var offset = isExtended ? 2 : 1
        if present & 0x80 != 0 { info.numbering.readPictureID(in: payload, at: &offset) }
        if present & 0x40 != 0 {
            info.numbering.baseIndexOffset = UInt8(offset)
            offset += 1
        }
        if present & 0x20 != 0 {
            let layer = payload.uint8(at: offset)
            info.temporal = layer >> 6
            info.neededBy = LayerSet(spatial: 0, fromTemporal: Int(info.temporal))
            if layer & 0x20 != 0 { info.opens = LayerSet(spatial: 0, temporal: Int(info.temporal)) }
        }
        if present & 0x30 != 0 { offset += 1 }
        return offset < payload.count ? (info, offset) : nil
    }
}

extension ByteWriter {
    /// Writes the six-byte descriptor that browsers send. A sync frame needs only the lowest temporal layer.
    package mutating func appendVP8Descriptor(
        startsFrame: Bool, pictureID: UInt16, baseIndex: UInt8, temporal: UInt8, isSync: Bool
    ) {
        append(UInt8(startsFrame ? 0x90 : 0x80))
        append(UInt8(0xe0))
        append(0x8000 | pictureID)
        append(baseIndex)
        append(temporal << 6 | (isSync ? 0x20 : 0))
    }
}
