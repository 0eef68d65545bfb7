import FoundationEssentials
import MartletCore
import MartletCrypto

/// Makes the expiring credentials that coturn takes with `use-auth-secret`.
package struct TURNKey: Sendable {
    /// A client that moves to another network allocates again with the credentials that it got on joining,
    /// so they must outlast a long meeting.
    package static let lifetime = Interval.seconds(12 * 3600)

    private let secret: [UInt8]

    package init(secret: String) { self.secret = Array(secret.utf8) }

    /// coturn's `user-quota` counts by `user`.
    package func credentials(for user: String, until expiry: UnixTime) -> (username: String, password: String)
    {
        let username = "\(expiry.seconds):\(user)"
        return (username, Data(Digest.hmacSHA1(Array(username.utf8), key: secret)).base64EncodedString())
    }
}
