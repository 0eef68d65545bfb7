import MartletCore

/// RFC 9628.
package enum VP9: VideoPayloadFormat {
    package static func read(_ payload: Bytes, sizes: inout LayerSizes) -> VideoPacketInfo? {
        var flags = BitReader(payload)
        let (hasPictureID, isPredicted, hasLayers, isFlexible) =
            (flags.flag(), flags.flag(), flags.flag(), flags.flag())
        var info = VideoPacketInfo()
        (info.startsFrame, info.endsFrame) = (flags.flag(), flags.flag())
        let (hasStructure, isUnusedAbove) = (flags.flag(), flags.flag())

        var offset = 1
        if hasPictureID { info.numbering.readPictureID(in: payload, at: &offset) }
        if hasLayers {
            guard readLayers(payload.uint8(at: offset), isUnusedAbove: isUnusedAbove, into: &info) else {
                return nil
            }
            if !isFlexible { info.numbering.baseIndexOffset = UInt8(offset + 1) }
            offset += isFlexible ? 1 : 2
        }
        if isFlexible, isPredicted {
            // Up to three references, each with a bit that says whether another follows.
            let end = offset + 3
            repeat { offset += 1 } while offset < end && payload.uint8(at: offset - 1) & 1 != 0
        }
        var told = sizes
        if hasStructure { readStructure(payload, at: &offset, sizes: &told) }
        guard offset < payload.count else { return nil }

        // Some packetizers never set the P bit, so the frame's own header has the last word.
        if info.startsFrame, !isPredicted, info.spatial == 0 {
            info.startsKeyFrame = readKeyFrameHeader(payload.part(from: offset), size: &told[0])
        }
        sizes = told
        return info
    }

    private static func readLayers(_ byte: UInt8, isUnusedAbove: Bool, into info: inout VideoPacketInfo)
        -> Bool
    {
        (info.temporal, info.spatial) = (byte >> 5, byte >> 1 & 7)
        let (spatial, temporal) = (Int(info.spatial), Int(info.temporal))
        guard max(spatial, temporal) < LayerSet.layerLimit else { return false }
        info.neededBy = []
        for viewer in spatial..<(isUnusedAbove ? spatial + 1 : LayerSet.layerLimit) {
            info.neededBy.formUnion(LayerSet(spatial: viewer, fromTemporal: temporal))
        }
        if temporal == 0, byte & 0x10 != 0 { info.opens = info.neededBy }
        return true
    }

    /// The scalability structure (§4.2.1).
    private static func readStructure(_ payload: Bytes, at offset: inout Int, sizes: inout LayerSizes) {
        let first = payload.uint8(at: offset)
        offset += 1
        for spatial in 0...Int(first >> 5) where first & 0x10 != 0 {
            if spatial < LayerSet.layerLimit {
                sizes[spatial] = PictureSize(
                    width: payload.uint16(at: offset), height: payload.uint16(at: offset + 2))
            }
            offset += 4
        }
        guard first & 0x08 != 0 else { return }
        let pictures = payload.uint8(at: offset)
        offset += 1
        for _ in 0..<pictures { offset += 1 + Int(payload.uint8(at: offset) >> 2 & 3) }
    }

    /// The start of a profile 0 frame's uncompressed header (VP9 §6.2).
    private static func readKeyFrameHeader(_ frame: Bytes, size: inout PictureSize) -> Bool {
        var bits = BitReader(frame)
        let (marker, profile, showsExisting, isInter) = (bits.bits(2), bits.bits(2), bits.flag(), bits.flag())
        bits.skip(2)
        guard marker == 2, profile == 0, !showsExisting, !isInter, bits.bits(24) == 0x49_8342 else {
            return false
        }
        bits.skip(4)
        let (width, height) = (bits.bits(16) + 1, bits.bits(16) + 1)
        if !bits.isOverrun {
            size = PictureSize(width: UInt16(clamping: width), height: UInt16(clamping: height))
        }
        return true
    }
}
