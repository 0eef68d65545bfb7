import FoundationEssentials
import MartletSystem

/// The addresses that candidates give out, and what is likely to go wrong with them.
package struct Announcement: Equatable {
    /// A client checks every candidate, and a machine that runs containers may have dozens of addresses.
    package static let mostFound = 8

    /// The best first, since FFmpeg tries no other.
    package let addresses: [IPAddress]
    package private(set) var warnings: [String] = []

    package init(given: [IPAddress], bound: IPAddress, machine: [IPAddress], publicURL: String?) {
        var seen: Set<IPAddress> = []
        let chosen =
            given.isEmpty
            ? Array(Self.addresses(behind: bound, machine: machine).prefix(Self.mostFound)) : given
        addresses = chosen.filter { seen.insert($0).inserted }

        if addresses.allSatisfy(\.isLoopback) {
            warnings.append(
                "Media is offered only on loopback, which other machines cannot reach and Firefox does not use. "
                    + "Connect this machine to a network, or set --media and --announce")
        } else if let publicURL, addresses.allSatisfy(\.isPrivate), Self.isPublic(publicURL) {
            warnings.append(
                "\(publicURL) looks public, but media is offered only on private addresses, so people outside "
                    + "would join and see nothing. Set --announce to the public address")
        }
        for address in given where bound != .any && (address.v4 == nil) != (bound.v4 == nil) {
            warnings.append("--announce \(address) is of another IP version than --media \(bound)")
        }
    }

    /// Where a socket bound to `bound` can be reached: IPv4 before IPv6, public before private, loopback last.
    package static func addresses(behind bound: IPAddress, machine: [IPAddress]) -> [IPAddress] {
        guard bound.isUnspecified else { return [bound] }
        func rank(_ address: IPAddress) -> Int {
            (address.isLoopback ? 4 : 0) + (address.v4 == nil ? 2 : 0) + (address.isPrivate ? 1 : 0)
        }
        let reachable = machine.filter { bound == .any || $0.v4 != nil }
        return reachable.isEmpty ? [.loopback] : reachable.sorted { rank($0) < rank($1) }
    }

    private static func isPublic(_ url: String) -> Bool {
        let host = (URLComponents(string: url)?.host ?? "").lowercased().filter { $0 != "[" && $0 != "]" }
        if let address = IPAddress(host) { return !address.isPrivate }
        return host.contains(".")
            && ![".localhost", ".local", ".lan", ".internal", ".home.arpa"].contains(where: host.hasSuffix)
    }
}
