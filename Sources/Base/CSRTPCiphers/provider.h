// A cipher's functions in the OpenSSL provider that implements it (provider-cipher(7)). EVP calls these same
// functions, but first looks up lengths by name, which is a fifth of the cost of protecting a packet.
#pragma once
#include <openssl/core_dispatch.h>
#include <openssl/crypto.h>
#include <openssl/params.h>

typedef struct {
    void *provider;
    size_t key_length;
    OSSL_FUNC_cipher_newctx_fn *create;
    OSSL_FUNC_cipher_freectx_fn *destroy;
    OSSL_FUNC_cipher_encrypt_init_fn *begin_encrypting;
    OSSL_FUNC_cipher_decrypt_init_fn *begin_decrypting;
    OSSL_FUNC_cipher_update_fn *update;
    OSSL_FUNC_cipher_final_fn *finish;
    OSSL_FUNC_cipher_get_ctx_params_fn *get;
    OSSL_FUNC_cipher_set_ctx_params_fn *set;
} provider_cipher;

/// Returns 0 if OpenSSL, as it is configured, has no such cipher.
int martlet_find_cipher(const char *name, provider_cipher *result);
