import MartletCore
import MartletPeer

/// One simulcast layer, with the references that libwebrtc gives three temporal layers.
struct VideoEncoder {
    private static let temporalLayers: [UInt8] = [0, 2, 1, 2]
    /// The layers get 40%, 20% and 40% of the rate.
    private static let weights = [1.6, 0.8, 0.8]

    private(set) var frameCount = 0
    private(set) var keyFrameCount = 0
    /// After a stop, as at the start.
    var needsKeyFrame = true
    private var position = 0
    private var last: Int32 = 0
    private var golden: Int32 = 0

    mutating func encode(_ stamp: FrameStamp, with camera: Camera, using random: inout SeededRandom)
        -> EncodedFrame
    {
        let layer = camera.layers[Int(stamp.layer)]
        let isKeyFrame = needsKeyFrame
        position = isKeyFrame ? 0 : (position + 1) % 8
        frameCount += 1
        needsKeyFrame = false

        var stamp = stamp
        stamp.number = Int32(frameCount)
        stamp.temporal = Self.temporalLayers[position % 4]
        let isSync = position == 1 || position == 2
        if !isKeyFrame { stamp.last = last }
        if stamp.temporal > 0, !isSync { stamp.golden = golden }
        if stamp.temporal == 0 { last = stamp.number }
        if stamp.temporal == 1 || isKeyFrame { golden = stamp.number }
        if isKeyFrame { keyFrameCount += 1 }

        let weight = isKeyFrame ? camera.keyFrameWeight : Self.weights[Int(stamp.temporal)]
        let average = Double(layer.rate.bitsPerSecond / 8 / camera.framesPerSecond)
        let data = stamp.frame(
            header: isKeyFrame ? Self.keyFrameHeader(layer.size) : [0x11],
            size: Int(average * weight * .random(in: 0.85...1.15, using: &random)))
        return EncodedFrame(
            data: data, capturedAt: Instant(microseconds: stamp.capturedAt), temporal: stamp.temporal,
            isSync: isSync)
    }

    private static func keyFrameHeader(_ size: PictureSize) -> [UInt8] {
        [0x10, 0, 0, 0x9d, 0x01, 0x2a]
            + [size.width, size.height].flatMap { [UInt8($0 & 0xff), UInt8($0 >> 8)] }
    }
}

struct AudioEncoder {
    static let frameDuration = Interval.milliseconds(20)
    private static let framesPerDTXPacket = 20
    /// One frame of 20 ms, hybrid and full-band (RFC 6716 §3.1).
    private static let tableOfContents: UInt8 = 0x78

    private(set) var frameCount = 0
    private var ticks = 0

    mutating func encode(_ stamp: FrameStamp, with microphone: Microphone, using random: inout SeededRandom)
        -> EncodedFrame?
    {
        ticks += 1
        guard microphone != .dtx || ticks.isMultiple(of: Self.framesPerDTXPacket) else { return nil }
        frameCount += 1
        var stamp = stamp
        stamp.number = Int32(frameCount)
        // 32 kbit/s of speech at about -27 dBov, or a room at about -85.
        let (size, loudness): (Int, ClosedRange<UInt8>) =
            microphone == .speaking ? (80, 94...106) : (0, 38...46)
        return EncodedFrame(
            data: stamp.frame(header: [Self.tableOfContents], size: size),
            capturedAt: Instant(microseconds: stamp.capturedAt),
            loudness: .random(in: loudness, using: &random))
    }
}
