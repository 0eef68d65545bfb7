import COpenSSL
import Glibc

/// The certificate of a TLS server, or the authorities that a TLS client trusts.
///
/// It never changes once made, so threads may share it.
package final class TLSContext: @unchecked Sendable {
    let native: OpaquePointer

    private init(method: OpaquePointer?) throws(NetworkError) {
        ERR_clear_error()
        guard let native = SSL_CTX_new(method) else { throw .openSSL("Cannot set up TLS") }
        self.native = native
        SSL_CTX_ctrl(native, SSL_CTRL_SET_MIN_PROTO_VERSION, Int(TLS1_2_VERSION), nil)
        // An idle socket then holds no record buffers, which are some 34 kB.
        SSL_CTX_ctrl(native, SSL_CTRL_MODE, Int(SSL_MODE_RELEASE_BUFFERS), nil)
        // Without this, OpenSSL would ask the terminal for an encrypted key's passphrase.
        SSL_CTX_set_default_passwd_cb(native) { _, _, _, _ in 0 }
    }

    deinit { SSL_CTX_free(native) }

    /// Both files are PEM. The certificate may be followed by its chain.
    package static func server(certificateFile: String, keyFile: String) throws(NetworkError) -> TLSContext {
        let context = try TLSContext(method: TLS_server_method())
        try requireReadable(certificateFile)
        try requireReadable(keyFile)
        guard SSL_CTX_use_certificate_chain_file(context.native, certificateFile) == 1 else {
            throw .openSSL("\(certificateFile) is not a PEM certificate")
        }
        guard SSL_CTX_use_PrivateKey_file(context.native, keyFile, SSL_FILETYPE_PEM) == 1,
            SSL_CTX_check_private_key(context.native) == 1
        else { throw .openSSL("\(keyFile) is not the unencrypted PEM key of \(certificateFile)") }
        return context
    }

    /// Trusts the certificates in `caFile`, or without one the system's.
    package static func client(caFile: String?) throws(NetworkError) -> TLSContext {
        let context = try TLSContext(method: TLS_client_method())
        SSL_CTX_set_verify(context.native, SSL_VERIFY_PEER, nil)
        guard let caFile else {
            SSL_CTX_set_default_verify_paths(context.native)
            return context
        }
        try requireReadable(caFile)
        guard SSL_CTX_load_verify_locations(context.native, caFile, nil) == 1 else {
            throw .openSSL("\(caFile) holds no PEM certificate")
        }
        return context
    }

    private static func requireReadable(_ path: String) throws(NetworkError) {
        guard access(path, R_OK) != 0 else { return }
        throw NetworkError("Cannot read \(path): \(String(cString: strerror(errno)))")
    }
}

extension NetworkError {
    /// Adds the cause that OpenSSL recorded on this thread.
    static func openSSL(_ summary: String) -> NetworkError {
        defer { ERR_clear_error() }
        guard let reason = ERR_reason_error_string(ERR_get_error()) else { return NetworkError(summary) }
        return NetworkError("\(summary) (\(String(cString: reason)))")
    }
}
