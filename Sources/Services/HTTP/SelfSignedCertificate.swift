import COpenSSL
import MartletSystem

/// A certificate that vouches for itself, and its key, as PEM.
package struct SelfSignedCertificate {
    /// Apple's systems refuse a server certificate that lasts over 398 days.
    package static let lifetimeInDays = 365

    package let certificate: String
    package let key: String

    /// `hosts` are host names or IP addresses.
    package init(hosts: [String]) throws(NetworkError) {
        var pair: OpaquePointer?
        let generator = EVP_PKEY_CTX_new_from_name(nil, "EC", nil)
        let x509 = X509_new()
        defer {
            X509_free(x509)
            EVP_PKEY_free(pair)
            EVP_PKEY_CTX_free(generator)
        }
        let day = 86400
        let names = hosts.map { (IPAddress($0) == nil ? "DNS:" : "IP:") + $0 }.joined(separator: ",")
        let subject = X509_get_subject_name(x509)
        guard EVP_PKEY_keygen_init(generator) == 1, EVP_PKEY_CTX_set_group_name(generator, "P-256") == 1,
            EVP_PKEY_generate(generator, &pair) == 1, X509_set_pubkey(x509, pair) == 1,
            X509_set_version(x509, Int(X509_VERSION_3)) == 1,
            // Firefox refuses a second certificate with the same issuer and serial number.
            ASN1_INTEGER_set(X509_get_serialNumber(x509), .random(in: 1 ... .max)) == 1,
            X509_gmtime_adj(X509_getm_notBefore(x509), -day) != nil,
            X509_gmtime_adj(X509_getm_notAfter(x509), Self.lifetimeInDays * day) != nil,
            X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_FLAG, "Martlet", -1, -1, 0) == 1,
            X509_set_issuer_name(x509, subject) == 1,
            Self.add(NID_subject_alt_name, names, to: x509),
            Self.add(NID_ext_key_usage, "serverAuth", to: x509),
            X509_sign(x509, pair, EVP_sha256()) > 0
        else { throw .openSSL("Cannot make a certificate for \(hosts.joined(separator: ", "))") }
        certificate = Self.text { PEM_write_bio_X509($0, x509) }
        key = Self.text { PEM_write_bio_PrivateKey($0, pair, nil, nil, 0, nil, nil) }
    }

    private static func add(_ field: Int32, _ value: String, to x509: OpaquePointer?) -> Bool {
        guard let entry = X509V3_EXT_conf_nid(nil, nil, field, value) else { return false }
        defer { X509_EXTENSION_free(entry) }
        return X509_add_ext(x509, entry, -1) == 1
    }

    private static func text(writtenBy write: (OpaquePointer?) -> Int32) -> String {
        let memory = BIO_new(BIO_s_mem())
        defer { BIO_free(memory) }
        _ = write(memory)
        var bytes = [UInt8](repeating: 0, count: BIO_ctrl_pending(memory))
        BIO_read(memory, &bytes, Int32(bytes.count))
        return String(decoding: bytes, as: UTF8.self)
    }
}
