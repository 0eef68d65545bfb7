import MartletCore

/// RFC 6184. A key frame starts at its sequence parameter set: the IDR slice alone cannot be decoded.
package enum H264: VideoPayloadFormat {
    private enum Unit {
        static let sequenceParameters: UInt8 = 7
        static let aggregate: UInt8 = 24
        static let fragment: UInt8 = 28
    }

    package static func read(_ payload: Bytes, sizes: inout LayerSizes) -> VideoPacketInfo? {
        guard !payload.isEmpty else { return nil }
        var parameters: Bytes?
        switch payload.uint8(at: 0) & 0x1f {
        case Unit.sequenceParameters:
            parameters = payload.part(from: 1)
        case Unit.fragment where payload.uint8(at: 1) & 0x9f == 0x80 | Unit.sequenceParameters:
            parameters = payload.part(from: 2)
        case Unit.aggregate:
            var offset = 1
            while offset < payload.count {
                let length = Int(payload.uint16(at: offset))
                let unit = payload.part(from: offset + 2, length: length)
                guard length > 0, unit.count == length else { return nil }
                if unit.uint8(at: 0) & 0x1f == Unit.sequenceParameters { parameters = unit.part(from: 1) }
                offset += 2 + length
            }
        default:
            break
        }
        var info = VideoPacketInfo()
        guard let parameters else { return info }
        (info.startsFrame, info.startsKeyFrame) = (true, true)
        if let size = pictureSize(inParameters: parameters) { sizes[0] = size }
        return info
    }

    /// H.264 §7.3.2.1.1, for the 4:2:0 pictures of the profiles that Martlet negotiates.
    private static func pictureSize(inParameters parameters: Bytes) -> PictureSize? {
        var bits = BitReader(parameters, isEscaped: true)
        func skipCodes(_ count: Int) { for _ in 0..<min(count, 256) { _ = bits.golomb() } }
        let isHighProfile = bits.bits(8) >= 100
        bits.skip(16)
        skipCodes(1)
        if isHighProfile {
            skipCodes(3)
            bits.skip(1)
            // Scaling matrices follow, which real-time encoders do not send.
            if bits.flag() { return nil }
        }
        skipCodes(1)
        let pictureOrderType = bits.golomb()
        if pictureOrderType == 0 { skipCodes(1) }
        if pictureOrderType == 1 {
            bits.skip(1)
            skipCodes(2)
            skipCodes(bits.golomb())
        }
        skipCodes(1)
        bits.skip(1)
        var (width, height) = (16 * (bits.golomb() + 1), 16 * (bits.golomb() + 1))
        let fields = bits.flag() ? 1 : 2
        bits.skip(fields)
        if bits.flag() {
            width -= 2 * (bits.golomb() + bits.golomb())
            height -= 2 * (bits.golomb() + bits.golomb())
        }
        guard !bits.isOverrun, let width = UInt16(exactly: width),
            let height = UInt16(exactly: height * fields)
        else { return nil }
        return PictureSize(width: width, height: height)
    }
}
