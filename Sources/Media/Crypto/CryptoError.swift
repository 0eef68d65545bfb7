import COpenSSL

/// OpenSSL or libsrtp could not be set up. No peer can cause this.
package struct CryptoError: Error, CustomStringConvertible {
    package let description: String

    /// Takes the cause from OpenSSL's error queue, and leaves the queue empty.
    init(_ action: String) {
        let cause = ERR_reason_error_string(ERR_get_error()).map { ": \(String(cString: $0))" }
        ERR_clear_error()
        description = "Could not \(action)\(cause ?? "")"
    }
}
