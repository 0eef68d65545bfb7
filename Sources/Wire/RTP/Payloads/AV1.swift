import MartletCore

/// RTP Payload Format for AV1, §4.4. Layers and sizes come from the dependency descriptor.
package enum AV1: VideoPayloadFormat {
    package static func read(_ payload: Bytes, sizes: inout LayerSizes) -> VideoPacketInfo? {
        guard payload.count >= 2 else { return nil }
        var info = VideoPacketInfo()
        // N, "a new coded video sequence", without Z, "continues an OBU".
        info.startsKeyFrame = payload.uint8(at: 0) & 0x88 == 0x08
        info.startsFrame = info.startsKeyFrame
        return info
    }
}
