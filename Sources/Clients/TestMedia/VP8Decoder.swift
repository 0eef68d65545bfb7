import CVPX

/// Decodes anyone's VP8.
package final class VP8Decoder {
    private let codec = UnsafeMutablePointer<vpx_codec_ctx_t>.allocate(capacity: 1)

    /// The picture that was decoded last, until the next call of `decode`.
    package private(set) var picture: Picture?

    package init() throws(CodecError) {
        codec.initialize(to: vpx_codec_ctx_t())
        guard martlet_vp8_open_decoder(codec) == VPX_CODEC_OK else {
            throw CodecError("Cannot make a VP8 decoder")
        }
    }

    deinit {
        vpx_codec_destroy(codec)
        codec.deallocate()
    }

    /// Nil if the frame cannot be decoded.
    package func decode(_ frame: [UInt8]) -> Picture? {
        picture = nil
        guard !frame.isEmpty, !Self.isOversized(frame), let length = UInt32(exactly: frame.count),
            vpx_codec_decode(codec, frame, length, nil, 0) == VPX_CODEC_OK
        else { return nil }
        var cursor: vpx_codec_iter_t?
        picture = vpx_codec_get_frame(codec, &cursor).map { Picture(image: $0.pointee) }
        return picture
    }

    /// Ten bytes from a stranger could otherwise claim gigabytes. The limit is twice the pixels of 4K.
    private static func isOversized(_ frame: [UInt8]) -> Bool {
        var info = vpx_codec_stream_info_t()
        info.sz = UInt32(MemoryLayout.size(ofValue: info))
        vpx_codec_peek_stream_info(vpx_codec_vp8_dx(), frame, UInt32(clamping: frame.count), &info)
        return Int(info.w) * Int(info.h) > 4096 * 4096
    }
}
