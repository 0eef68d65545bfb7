#include "provider.h"

#include <openssl/evp.h>
#include <openssl/provider.h>
#include <string.h>

static int read_functions(const OSSL_DISPATCH *entry, provider_cipher *cipher) {
    for (; entry->function_id != 0; entry++) {
        switch (entry->function_id) {
        case OSSL_FUNC_CIPHER_NEWCTX: cipher->create = OSSL_FUNC_cipher_newctx(entry); break;
        case OSSL_FUNC_CIPHER_FREECTX: cipher->destroy = OSSL_FUNC_cipher_freectx(entry); break;
        case OSSL_FUNC_CIPHER_ENCRYPT_INIT: cipher->begin_encrypting = OSSL_FUNC_cipher_encrypt_init(entry); break;
        case OSSL_FUNC_CIPHER_DECRYPT_INIT: cipher->begin_decrypting = OSSL_FUNC_cipher_decrypt_init(entry); break;
        case OSSL_FUNC_CIPHER_UPDATE: cipher->update = OSSL_FUNC_cipher_update(entry); break;
        case OSSL_FUNC_CIPHER_FINAL: cipher->finish = OSSL_FUNC_cipher_final(entry); break;
        case OSSL_FUNC_CIPHER_GET_CTX_PARAMS: cipher->get = OSSL_FUNC_cipher_get_ctx_params(entry); break;
        case OSSL_FUNC_CIPHER_SET_CTX_PARAMS: cipher->set = OSSL_FUNC_cipher_set_ctx_params(entry); break;
        }
    }
    return cipher->create && cipher->destroy && cipher->begin_encrypting && cipher->begin_decrypting &&
           cipher->update && cipher->finish && cipher->get && cipher->set;
}

int martlet_find_cipher(const char *name, provider_cipher *result) {
    // Never freed: it keeps the provider loaded.
    const EVP_CIPHER *cipher = EVP_CIPHER_fetch(NULL, name, NULL);
    if (!cipher) return 0;
    const OSSL_PROVIDER *provider = EVP_CIPHER_get0_provider(cipher);
    result->provider = OSSL_PROVIDER_get0_provider_ctx(provider);
    result->key_length = EVP_CIPHER_get_key_length(cipher);

    int is_temporary, is_found = 0;
    const OSSL_ALGORITHM *all = OSSL_PROVIDER_query_operation(provider, OSSL_OP_CIPHER, &is_temporary);
    for (const OSSL_ALGORITHM *each = all; each && each->algorithm_names && !is_found; each++) {
        // Aliases follow the name, after colons.
        size_t length = strcspn(each->algorithm_names, ":");
        is_found = length == strlen(name) && strncmp(each->algorithm_names, name, length) == 0 &&
                   read_functions(each->implementation, result);
    }
    OSSL_PROVIDER_unquery_operation(provider, OSSL_OP_CIPHER, all);
    return is_found;
}
