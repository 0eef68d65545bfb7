// OpenSSL 3 deprecates SHA1_Init and its kin, but their replacement allocates whenever a state is copied.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/crypto.h>
#include <string.h>

#include "CSRTPCiphers.h"
#include "plugins.h"

static void take_in_pad(SHA_CTX *state, const uint8_t key[SHA_CBLOCK], uint8_t pad) {
    uint8_t block[SHA_CBLOCK];
    for (size_t i = 0; i < SHA_CBLOCK; i++) block[i] = key[i] ^ pad;
    SHA1_Init(state);
    SHA1_Update(state, block, SHA_CBLOCK);
    OPENSSL_cleanse(block, SHA_CBLOCK);
}

void martlet_hmac_sha1_init(martlet_hmac_sha1 *hmac, const void *key, size_t length) {
    uint8_t block[SHA_CBLOCK] = {0};
    if (length > SHA_CBLOCK) {
        SHA1(key, length, block);
    } else if (length > 0) {
        memcpy(block, key, length);
    }
    take_in_pad(&hmac->inner, block, 0x36);
    take_in_pad(&hmac->outer, block, 0x5c);
    OPENSSL_cleanse(block, SHA_CBLOCK);
}

void martlet_hmac_sha1_update(martlet_hmac_sha1 *hmac, const void *bytes, size_t length) {
    SHA1_Update(&hmac->inner, bytes, length);
}

void martlet_hmac_sha1_finish(martlet_hmac_sha1 *hmac, void *digest) {
    SHA1_Final(digest, &hmac->inner);
    SHA1_Update(&hmac->outer, digest, SHA_DIGEST_LENGTH);
    SHA1_Final(digest, &hmac->outer);
}

typedef struct {
    srtp_auth_t base;
    martlet_hmac_sha1 keyed, running;
} authenticator;

static srtp_auth_type_t hmac_type;

static srtp_err_status_t create(srtp_auth_t **result, int key_length, int tag_length) {
    if (tag_length > SHA_DIGEST_LENGTH) return srtp_err_status_bad_param;
    authenticator *self = OPENSSL_zalloc(sizeof *self);
    if (!self) return srtp_err_status_alloc_fail;
    self->base = (srtp_auth_t){.type = &hmac_type, .state = self, .out_len = tag_length, .key_len = key_length};
    *result = &self->base;
    return srtp_err_status_ok;
}

static srtp_err_status_t destroy(srtp_auth_t *base) {
    OPENSSL_clear_free(base, sizeof(authenticator));
    return srtp_err_status_ok;
}

static srtp_err_status_t start(void *state) {
    authenticator *self = state;
    self->running = self->keyed;
    return srtp_err_status_ok;
}

static srtp_err_status_t set_key(void *state, const uint8_t *key, int length) {
    authenticator *self = state;
    martlet_hmac_sha1_init(&self->keyed, key, length);
    return start(self);
}

static srtp_err_status_t update(void *state, const uint8_t *bytes, int length) {
    authenticator *self = state;
    martlet_hmac_sha1_update(&self->running, bytes, length);
    return srtp_err_status_ok;
}

static srtp_err_status_t finish(void *state, const uint8_t *bytes, int length, int tag_length, uint8_t *tag) {
    authenticator *self = state;
    uint8_t digest[SHA_DIGEST_LENGTH];
    martlet_hmac_sha1_update(&self->running, bytes, length);
    martlet_hmac_sha1_finish(&self->running, digest);
    memcpy(tag, digest, tag_length);
    return srtp_err_status_ok;
}

// libsrtp's own, which it exports without a header.
extern const srtp_auth_type_t srtp_hmac;

srtp_err_status_t martlet_replace_hmac(void) {
    hmac_type = (srtp_auth_type_t){
        .alloc = create,
        .dealloc = destroy,
        .init = set_key,
        .start = start,
        .update = update,
        .compute = finish,
        .description = "HMAC-SHA1 by OpenSSL",
        .test_data = srtp_hmac.test_data,
        .id = SRTP_HMAC_SHA1,
    };
    return srtp_replace_auth_type(&hmac_type, SRTP_HMAC_SHA1);
}
