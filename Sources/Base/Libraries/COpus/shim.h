#include <opus/opus.h>

// Swift cannot call a variadic function.
static inline int martlet_opus_set(OpusEncoder *encoder, int request, opus_int32 value) {
    return opus_encoder_ctl(encoder, request, value);
}
