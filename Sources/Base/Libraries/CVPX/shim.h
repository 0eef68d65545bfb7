#include <vpx/vp8cx.h>
#include <vpx/vp8dx.h>
#include <vpx/vpx_decoder.h>
#include <vpx/vpx_encoder.h>

// Swift can call neither a macro nor a variadic function.
static inline vpx_codec_err_t martlet_vp8_open_encoder(vpx_codec_ctx_t *codec, const vpx_codec_enc_cfg_t *settings) {
    return vpx_codec_enc_init(codec, vpx_codec_vp8_cx(), settings, 0);
}

static inline vpx_codec_err_t martlet_vp8_open_decoder(vpx_codec_ctx_t *codec) {
    return vpx_codec_dec_init(codec, vpx_codec_vp8_dx(), NULL, 0);
}

static inline vpx_codec_err_t martlet_vp8_skip_still_blocks(vpx_codec_ctx_t *codec) {
    return vpx_codec_control(codec, VP8E_SET_STATIC_THRESHOLD, 1);
}

static inline vpx_codec_err_t martlet_vp8_set_speed(vpx_codec_ctx_t *codec, int speed) {
    return vpx_codec_control(codec, VP8E_SET_CPUUSED, speed);
}
