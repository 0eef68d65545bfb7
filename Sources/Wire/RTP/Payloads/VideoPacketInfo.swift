import MartletCore

/// A set of ways to watch one encoding, each a spatial and a temporal layer from 0 to 3.
package struct LayerSet: OptionSet, Hashable, Sendable, BitwiseCopyable {
    package static let layerLimit = 4

    package let rawValue: UInt16

    package init(rawValue: UInt16) { self.rawValue = rawValue }

    package init(spatial: Int, temporal: Int) { rawValue = 1 << ((spatial & 3) * 4 + temporal & 3) }

    /// That temporal layer and those above it, in one spatial layer.
    package init(spatial: Int, fromTemporal temporal: Int) {
        rawValue = (0xf << (temporal & 3) & 0xf) << ((spatial & 3) * 4)
    }
}

/// Where a VP8 or VP9 payload holds the numbers that must run on for each viewer. Offset 0 means absent.
package struct PictureNumbering: Hashable, Sendable, BitwiseCopyable {
    package var pictureIDOffset: UInt8 = 0
    /// Whether the picture ID has 15 bits and not 7.
    package var isWide = false
    package var baseIndexOffset: UInt8 = 0

    package init() {}

    package func pictureID(in payload: Bytes) -> UInt16? {
        guard pictureIDOffset > 0 else { return nil }
        let offset = Int(pictureIDOffset)
        return isWide ? payload.uint16(at: offset) & 0x7fff : UInt16(payload.uint8(at: offset))
    }

    /// TL0PICIDX, which counts the frames of the lowest temporal layer.
    package func baseIndex(in payload: Bytes) -> UInt8? {
        baseIndexOffset > 0 ? payload.uint8(at: Int(baseIndexOffset)) : nil
    }

    /// Notes a picture ID at `offset`, and steps past it.
    mutating func readPictureID(in payload: Bytes, at offset: inout Int) {
        pictureIDOffset = UInt8(truncatingIfNeeded: offset)
        isWide = payload.uint8(at: offset) & 0x80 != 0
        offset += isWide ? 2 : 1
    }
}

/// All that forwarding needs to know of a video packet, whatever its codec.
package struct VideoPacketInfo: Hashable, Sendable, BitwiseCopyable {
    /// A frame is one spatial layer of one picture.
    package var startsFrame = false
    /// Known only for codecs with spatial layers; for the others, the marker bit says it.
    package var endsFrame = false
    /// A decoder can begin with this packet.
    package var startsKeyFrame = false
    package var spatial: UInt8 = 0
    package var temporal: UInt8 = 0
    /// The viewers who need the packet.
    package var neededBy = LayerSet(spatial: 0, fromTemporal: 0)
    /// The layers to which a viewer of a lower frame rate may step up at this frame.
    package var opens: LayerSet = []
    package var numbering = PictureNumbering()

    package init() {}
}

/// The picture size of each spatial layer; an area of zero where it is not known.
package struct LayerSizes: Hashable, Sendable {
    private var packed = SIMD4<UInt32>.zero

    package init() {}

    package subscript(spatial: Int) -> PictureSize {
        get {
            let both = packed[spatial & 3]
            return PictureSize(width: UInt16(both >> 16), height: UInt16(both & 0xffff))
        }
        set { packed[spatial & 3] = UInt32(newValue.width) << 16 | UInt32(newValue.height) }
    }
}

/// One video codec's way of putting frames into packets.
package protocol VideoPayloadFormat {
    /// Nil if the payload is malformed. Updates `sizes` where the payload tells them.
    static func read(_ payload: Bytes, sizes: inout LayerSizes) -> VideoPacketInfo?
}
