import CSRTP

/// The protection profiles of DTLS-SRTP, by their numbers in RFC 5764 §4.1.2 and RFC 7714 §14.2.
package enum SRTPProfile: UInt32, CaseIterable, Sendable {
    // The cheapest first: `allCases` is the order of preference.
    case aes128GCM = 7
    case aes256GCM = 8
    case aes128CMWithSHA1 = 1

    package var keyLength: Int { Int(srtp_profile_get_master_key_length(native)) }
    package var saltLength: Int { Int(srtp_profile_get_master_salt_length(native)) }

    var native: srtp_profile_t { srtp_profile_t(rawValue: rawValue) }

    var openSSLName: String {
        switch self {
        case .aes128GCM: "SRTP_AEAD_AES_128_GCM"
        case .aes256GCM: "SRTP_AEAD_AES_256_GCM"
        case .aes128CMWithSHA1: "SRTP_AES128_CM_SHA1_80"
        }
    }
}

/// The secret of one direction.
package struct SRTPKey: Equatable, Sendable {
    package let profile: SRTPProfile
    /// The master key, then the master salt.
    let material: [UInt8]

    package init(profile: SRTPProfile, material: [UInt8]) {
        precondition(material.count == profile.keyLength + profile.saltLength)
        self.profile = profile
        self.material = material
    }
}
