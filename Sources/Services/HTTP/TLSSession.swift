import COpenSSL
import MartletCore
import MartletSystem

/// One end of a TLS connection. It touches no socket: bytes go in and come out.
final class TLSSession {
    private let native: OpaquePointer
    private let incoming = BIO_new(BIO_s_mem())
    private let outgoing = BIO_new(BIO_s_mem())
    private(set) var isClosedByPeer = false

    /// A client names the `host` that the server's certificate must be for; a server passes nil.
    init(context: TLSContext, host: String?) throws(NetworkError) {
        guard let native = SSL_new(context.native) else { throw .openSSL("Cannot start TLS") }
        self.native = native
        SSL_set_bio(native, incoming, outgoing)
        guard let host else {
            SSL_set_accept_state(native)
            return
        }
        guard expect(host: host) else { throw .openSSL("Cannot use \(host) as a TLS host name") }
        SSL_set_connect_state(native)
        SSL_do_handshake(native)
    }

    deinit { SSL_free(native) }

    func decrypt(_ received: Bytes) throws(NetworkError) -> [UInt8] {
        ERR_clear_error()
        BIO_write(incoming, received.baseAddress, Int32(received.count))
        var plaintext: [UInt8] = []
        let failure = withUnsafeTemporaryAllocation(byteCount: 16384, alignment: 1) { record in
            while true {
                let count = SSL_read(native, record.baseAddress, Int32(record.count))
                guard count > 0 else { return SSL_get_error(native, count) }
                plaintext += record[..<Int(count)]
            }
        }
        if failure == SSL_ERROR_ZERO_RETURN { isClosedByPeer = true }
        if failure == SSL_ERROR_WANT_READ || isClosedByPeer { return plaintext }
        if ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST { refusePlainHTTP() }
        let verdict = SSL_get_verify_result(native)
        guard verdict != X509_V_OK else { throw .openSSL("TLS failed") }
        let cause = String(cString: X509_verify_cert_error_string(verdict))
        throw NetworkError("The server's certificate is not trusted: \(cause)")
    }

    /// Moves `plaintext` to `wire` once the handshake allows it, and the handshake's own records at any time.
    func encrypt(_ plaintext: inout [UInt8], isLast: Bool, into wire: inout [UInt8]) {
        if SSL_is_init_finished(native) == 1 {
            if !plaintext.isEmpty { SSL_write(native, plaintext, Int32(clamping: plaintext.count)) }
            plaintext = []
            if isLast, SSL_get_shutdown(native) & SSL_SENT_SHUTDOWN == 0 { SSL_shutdown(native) }
        }
        let count = BIO_ctrl_pending(outgoing)
        wire += [UInt8](unsafeUninitializedCapacity: count) { buffer, filled in
            filled = count > 0 ? max(Int(BIO_read(outgoing, buffer.baseAddress, Int32(count))), 0) : 0
        }
    }

    /// Someone who types an address and a port into a browser gets plain HTTP, and would see only a reset.
    private func refusePlainHTTP() {
        let text =
            "HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\nThis port needs https://, not http://\n"
        BIO_write(outgoing, text, Int32(text.utf8.count))
    }

    private func expect(host: String) -> Bool {
        if IPAddress(host) != nil { return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(native), host) == 1 }
        return host.withCString { name in
            let argument = UnsafeMutablePointer(mutating: name)
            return SSL_set1_host(native, name) == 1
                && SSL_ctrl(native, SSL_CTRL_SET_TLSEXT_HOSTNAME, Int(TLSEXT_NAMETYPE_host_name), argument)
                    == 1
        }
    }
}
