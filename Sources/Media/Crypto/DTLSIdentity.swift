import COpenSSL
import MartletMessages

/// A key and its self-signed certificate, which peers know by the fingerprint in a description.
///
/// Nothing changes it once it is made, and OpenSSL lets threads share such a context.
package final class DTLSIdentity: @unchecked Sendable {
    package let fingerprint: Fingerprint
    let context: OpaquePointer

    /// A new P-256 key, the kind that every WebRTC stack must accept (RFC 8827 §6.5).
    package static func generate(profiles: [SRTPProfile] = SRTPProfile.allCases) throws -> DTLSIdentity {
        guard let key = martlet_generate_p256_key() else { throw CryptoError("generate a DTLS key") }
        defer { EVP_PKEY_free(key) }
        return try DTLSIdentity(key: key, profiles: profiles)
    }

    init(key: OpaquePointer, profiles: [SRTPProfile]) throws(CryptoError) {
        // Now, so that no worker has to stop for it at its first handshake.
        try SRTPSession.startLibrary()
        let certificate = try Self.certificate(for: key)
        defer { X509_free(certificate) }
        guard let context = SSL_CTX_new(DTLS_method()) else { throw CryptoError("create a DTLS context") }
        guard SSL_CTX_use_certificate(context, certificate) == 1, SSL_CTX_use_PrivateKey(context, key) == 1,
            SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, Int(DTLS1_2_VERSION), nil) == 1,
            SSL_CTX_ctrl(context, SSL_CTRL_SET_MAX_PROTO_VERSION, Int(DTLS1_2_VERSION), nil) == 1,
            SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES128+SHA1") == 1,
            // This one alone returns 0 for success.
            SSL_CTX_set_tlsext_use_srtp(context, profiles.map(\.openSSLName).joined(separator: ":")) == 0
        else {
            SSL_CTX_free(context)
            throw CryptoError("set up DTLS")
        }
        SSL_CTX_set_options(context, martlet_dtls_options)
        SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, Int(SSL_SESS_CACHE_OFF), nil)
        // There is no chain, and looking for one would cost every handshake a signature check.
        SSL_CTX_ctrl(context, SSL_CTRL_MODE, Int(SSL_MODE_NO_AUTO_CHAIN), nil)
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nil)
        SSL_CTX_set_cert_verify_callback(context, { store, _ in DTLSSession.verify(store) ? 1 : 0 }, nil)
        self.context = context
        fingerprint = Fingerprint(of: certificate, by: .sha256)
    }

    deinit { SSL_CTX_free(context) }

    private static func certificate(for key: OpaquePointer) throws(CryptoError) -> OpaquePointer {
        guard let certificate = X509_new() else { throw CryptoError("create a certificate") }
        let name = X509_get_subject_name(certificate)
        let day = 24 * 60 * 60
        guard X509_set_version(certificate, Int(X509_VERSION_3)) == 1,
            ASN1_INTEGER_set(X509_get_serialNumber(certificate), .random(in: 1 << 61..<1 << 62)) == 1,
            // Valid for peers whose clocks are behind, and for as long as a server may run.
            X509_gmtime_adj(X509_getm_notBefore(certificate), -30 * day) != nil,
            X509_gmtime_adj(X509_getm_notAfter(certificate), 3650 * day) != nil,
            X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, "Martlet", -1, -1, 0) == 1,
            X509_set_issuer_name(certificate, name) == 1, X509_set_pubkey(certificate, key) == 1,
            X509_sign(certificate, key, EVP_sha256()) > 0
        else {
            X509_free(certificate)
            throw CryptoError("sign a certificate")
        }
        return certificate
    }
}

extension Fingerprint {
    init(of certificate: OpaquePointer, by algorithm: Algorithm) {
        let hash =
            switch algorithm {
            case .sha1: EVP_sha1()
            case .sha256: EVP_sha256()
            case .sha384: EVP_sha384()
            case .sha512: EVP_sha512()
            }
        var digest = [UInt8](repeating: 0, count: Int(EVP_MAX_MD_SIZE))
        var length: UInt32 = 0
        X509_digest(certificate, hash, &digest, &length)
        self.init(algorithm: algorithm, digest: Array(digest.prefix(Int(length))))
    }
}
