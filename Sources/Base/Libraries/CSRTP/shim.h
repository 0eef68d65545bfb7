#include <srtp2/cipher.h>
#include <srtp2/srtp.h>

// Exported without a header. The RFCs' vectors give session keys, so tests must reach below key derivation.
srtp_err_status_t srtp_crypto_kernel_alloc_cipher(srtp_cipher_type_id_t id, srtp_cipher_t **cipher, int key_length,
                                                  int tag_length);
