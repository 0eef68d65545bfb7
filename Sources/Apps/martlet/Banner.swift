import MartletMessages
import MartletSystem

/// What `martlet serve` prints once every port is bound.
struct Banner {
    let url: String
    let address: SocketAddress
    let sites: [MediaSite]
    var isSelfSigned = false
    /// Nil if the key and the secret were given as settings.
    var keyDirectory: String?
    var link: String?

    var text: String {
        let candidates = sites.flatMap(\.candidates)
        var addresses: [String] = []
        for candidate in candidates where !addresses.contains(candidate.address) {
            addresses.append(candidate.address)
        }
        func ports(_ transport: Candidate.Transport) -> String {
            let ports = Set(candidates.filter { $0.transport == transport }.map { Int($0.port) }).sorted()
            guard let first = ports.first, let last = ports.last, ports.count > 1,
                last - first == ports.count - 1
            else { return ports.map(String.init).joined(separator: ",") }
            return "\(first)-\(last)"
        }
        let lines = [
            "Martlet is serving \(url)",
            "Ports to open:",
            "  TCP \(address.port) for HTTP and WebSocket"
                + (address.ip.isLoopback ? " (this machine only)" : ""),
            "  UDP \(ports(.udp)) for media",
            "  TCP \(ports(.tcp)) for media where UDP is blocked",
            "Media is offered on \(addresses.joined(separator: ", "))",
            keyDirectory.map { "The API key and secret are in \($0)" },
            isSelfSigned
                ? "The certificate is self-signed: each browser warns once, and lets you go on" : nil,
            link.map { "\nMeet at \($0)\n" } ?? "For a link to a meeting, add --print-link",
        ]
        return lines.compactMap(\.self).joined(separator: "\n")
    }
}
