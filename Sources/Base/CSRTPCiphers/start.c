#include "CSRTPCiphers.h"
#include "plugins.h"

srtp_err_status_t martlet_srtp_start(void) {
    srtp_err_status_t status = srtp_init();
    if (status == srtp_err_status_ok) status = martlet_replace_aes();
    if (status == srtp_err_status_ok) status = martlet_replace_hmac();
    return status;
}
