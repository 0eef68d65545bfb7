import Glibc

package struct UnknownHost: Error, CustomStringConvertible {
    package let description: String
}

extension IPAddress {
    /// The addresses of a host name, the preferred first. It blocks while it asks.
    package static func resolve(_ host: String) throws(UnknownHost) -> [IPAddress] {
        var hints = addrinfo()
        hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
        var list: UnsafeMutablePointer<addrinfo>?
        let result = getaddrinfo(host, nil, &hints, &list)
        guard result == 0, let list else {
            throw UnknownHost(description: "Cannot find \(host): \(String(cString: gai_strerror(result)))")
        }
        defer { freeaddrinfo(list) }
        return sequence(first: list.pointee) { $0.ai_next?.pointee }
            .compactMap { SocketAddress(native: $0.ai_addr)?.ip }
    }
}
