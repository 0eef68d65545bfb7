import MartletCore

/// The protocols that share a media port, told apart by their first bytes (RFC 7983 §7, RFC 5761 §4).
package enum DatagramKind: Sendable {
    case stun, dtls, rtp, rtcp

    package init?(_ datagram: Bytes) {
        guard datagram.count >= 2 else { return nil }
        switch datagram[0] {
        case 0...3: self = .stun
        case 20...63: self = .dtls
        case 128...191: self = datagram[1] >= 192 && datagram[1] <= 223 ? .rtcp : .rtp
        default: return nil
        }
    }
}
