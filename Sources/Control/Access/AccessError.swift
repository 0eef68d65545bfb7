/// Why a token is refused, or is not enough.
package struct AccessError: Error, Equatable, CustomStringConvertible {
    package enum Code: String, Sendable {
        case tokenMissing = "token_missing"
        case tokenInvalid = "token_invalid"
        case tokenExpired = "token_expired"
        case wrongRoom = "wrong_room"
        case wrongParticipant = "wrong_participant"
        case forbidden
    }

    package let code: Code
    package let message: String

    package init(_ code: Code, _ message: String) {
        self.code = code
        self.message = message
    }

    /// True if the token proves nothing; false if it is sound, but allows too little.
    package var isUnauthenticated: Bool {
        switch code {
        case .tokenMissing, .tokenInvalid, .tokenExpired: true
        case .wrongRoom, .wrongParticipant, .forbidden: false
        }
    }

    package var description: String { message }
}
