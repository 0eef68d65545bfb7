#pragma once
#include <srtp2/auth.h>
#include <srtp2/cipher.h>

srtp_err_status_t martlet_replace_aes(void);
srtp_err_status_t martlet_replace_hmac(void);
