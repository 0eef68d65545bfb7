import CVPX
import MartletCore

/// One coded VP8 frame.
package struct CodedPicture: Hashable, Sendable {
    package let bytes: [UInt8]
    package let isKeyFrame: Bool
    package let temporalLayer: Int
    /// It depends on the lowest temporal layer alone, so a receiver can start on its layer here.
    package let isLayerSync: Bool
}

/// Draws patterns at one size and codes them in three temporal layers, as browsers do.
final class VP8Encoder {
    private struct Step {
        let layer: Int
        let isLayerSync: Bool
        let flags: Int32
    }

    /// Layer 0 keeps the "last" buffer and layer 1 the "golden" one; nothing refers to layer 2.
    private static let cycle: [Step] = {
        let lastOnly = VP8_EFLAG_NO_REF_GF | VP8_EFLAG_NO_REF_ARF
        let keepLast = VP8_EFLAG_NO_UPD_GF | VP8_EFLAG_NO_UPD_ARF
        let keepGolden = VP8_EFLAG_NO_UPD_LAST | VP8_EFLAG_NO_UPD_ARF | VP8_EFLAG_NO_UPD_ENTROPY
        let keepNothing = keepGolden | VP8_EFLAG_NO_UPD_GF
        return [
            Step(layer: 0, isLayerSync: false, flags: lastOnly | keepLast),
            Step(layer: 2, isLayerSync: true, flags: lastOnly | keepNothing),
            Step(layer: 1, isLayerSync: true, flags: lastOnly | keepGolden),
            Step(layer: 2, isLayerSync: false, flags: VP8_EFLAG_NO_REF_ARF | keepNothing),
        ]
    }()

    private let codec = UnsafeMutablePointer<vpx_codec_ctx_t>.allocate(capacity: 1)
    private let canvas: UnsafeMutablePointer<vpx_image_t>?
    private var frameCount: Int64 = 0
    private var framesSinceKey = 0

    init(size: PictureSize, frameRate: Int) throws(CodecError) {
        codec.initialize(to: vpx_codec_ctx_t())
        canvas = vpx_img_alloc(nil, VPX_IMG_FMT_I420, UInt32(size.width), UInt32(size.height), 16)
        var settings = vpx_codec_enc_cfg_t()
        vpx_codec_enc_config_default(vpx_codec_vp8_cx(), &settings, 0)
        (settings.g_w, settings.g_h) = (UInt32(size.width), UInt32(size.height))
        settings.g_timebase = vpx_rational(num: 1, den: Int32(frameRate))
        settings.g_lag_in_frames = 0
        settings.g_error_resilient = vpx_codec_er_flags_t(VPX_ERROR_RESILIENT_DEFAULT)
        settings.kf_mode = VPX_KF_DISABLED
        settings.rc_end_usage = VPX_CBR
        settings.rc_dropframe_thresh = 0
        settings.rc_target_bitrate = UInt32(80 + size.area / 800)
        // Any coarser, and the smallest picture's cells would run together.
        (settings.rc_min_quantizer, settings.rc_max_quantizer) = (4, 30)
        // A negative speed is fixed; a positive one follows the machine's load, and no two runs would agree.
        guard canvas != nil, martlet_vp8_open_encoder(codec, &settings) == VPX_CODEC_OK,
            martlet_vp8_set_speed(codec, -12) == VPX_CODEC_OK,
            martlet_vp8_skip_still_blocks(codec) == VPX_CODEC_OK
        else { throw CodecError("Cannot make a VP8 encoder for \(size.width)x\(size.height)") }
    }

    deinit {
        vpx_codec_destroy(codec)
        codec.deallocate()
        vpx_img_free(canvas)
    }

    func encode(_ pattern: Pattern, asKeyFrame: Bool) throws(CodecError) -> CodedPicture {
        let isKeyFrame = asKeyFrame || frameCount == 0
        if isKeyFrame { framesSinceKey = 0 }
        let step = Self.cycle[framesSinceKey % Self.cycle.count]
        if let canvas { pattern.draw(on: Picture(image: canvas.pointee)) }
        let flags = Int(isKeyFrame ? VPX_EFLAG_FORCE_KF : step.flags)
        let status = vpx_codec_encode(codec, canvas, frameCount, 1, flags, UInt(VPX_DL_REALTIME))
        frameCount += 1
        framesSinceKey += 1

        var cursor: vpx_codec_iter_t?
        guard status == VPX_CODEC_OK, let frame = vpx_codec_get_cx_data(codec, &cursor)?.pointee.data.frame
        else { throw CodecError("Cannot encode the pattern: \(String(cString: vpx_codec_error(codec)))") }
        return CodedPicture(
            bytes: Array(Bytes(start: frame.buf, count: frame.sz)), isKeyFrame: isKeyFrame,
            temporalLayer: step.layer, isLayerSync: step.isLayerSync)
    }
}
