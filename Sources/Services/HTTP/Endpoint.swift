import FoundationEssentials
import Glibc
import MartletSystem

/// Where an `http`, `https`, `ws` or `wss` URL leads.
struct Endpoint {
    /// For each of the host's addresses: time for the first SYN and two repeats.
    private static let connectSeconds = 5

    /// Without the brackets of an IPv6 address.
    let host: String
    let port: UInt16
    let isSecure: Bool
    /// For the `Host` header.
    let authority: String
    let target: String

    init(url text: String) throws(NetworkError) {
        guard let url = URLComponents(string: text), let name = url.encodedHost, !name.isEmpty,
            let isSecure = ["http": false, "ws": false, "https": true, "wss": true][
                url.scheme?.lowercased() ?? ""],
            let port = UInt16(exactly: url.port ?? (isSecure ? 443 : 80))
        else { throw NetworkError("\(text) is not an http, https, ws or wss URL") }
        self.port = port
        self.isSecure = isSecure
        host = name.filter { $0 != "[" && $0 != "]" }
        authority = url.port == nil ? name : "\(name):\(port)"
        let path = url.percentEncodedPath
        target = (path.isEmpty ? "/" : path) + (url.percentEncodedQuery.map { "?\($0)" } ?? "")
    }

    /// Tries each of the host's addresses in turn. It blocks.
    func connect() throws(NetworkError) -> Descriptor {
        let addresses: [IPAddress]
        do { addresses = try IPAddress.resolve(host) } catch { throw NetworkError(error.description) }
        var cause = EHOSTUNREACH
        for address in addresses.map({ SocketAddress(ip: $0, port: port) }) {
            let number = socket(address.family, Int32(SOCK_STREAM.rawValue), 0)
            guard number >= 0 else {
                cause = errno
                continue
            }
            let descriptor = Descriptor(number)
            var limit = timeval(tv_sec: Self.connectSeconds, tv_usec: 0)
            setsockopt(number, SOL_SOCKET, SO_SNDTIMEO, &limit, socklen_t(MemoryLayout<timeval>.size))
            if address.withNative({ Glibc.connect(number, $0, $1) }) == 0 { return descriptor }
            cause = errno == EINPROGRESS ? ETIMEDOUT : errno
        }
        throw NetworkError(SystemError("connect to \(authority)", code: cause).description)
    }
}
