// What DTLS needs of OpenSSL's function-like macros, which Swift cannot import.
#pragma once
#include <openssl/ec.h>
#include <openssl/ssl.h>

static const uint64_t martlet_dtls_options =
    SSL_OP_NO_QUERY_MTU | SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE;

static inline EVP_PKEY *martlet_generate_p256_key(void) { return EVP_EC_gen("P-256"); }
