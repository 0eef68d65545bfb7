/// A block of addresses, written as `10.0.0.0/8` or `fd00::/8`. An address alone is a block of one.
package struct IPRange: Hashable, Sendable {
    private let start: IPAddress
    /// Counted in the 128-bit form, in which an IPv4 address has 96 bits before it.
    private let prefixLength: Int

    package init?(_ text: String) {
        let parts = text.split(separator: "/", maxSplits: 1, omittingEmptySubsequences: false)
        let width = parts[0].contains(":") ? 128 : 32
        guard let start = IPAddress(String(parts[0])), let length = parts.count == 2 ? Int(parts[1]) : width,
            (0...width).contains(length)
        else { return nil }
        self.start = start
        prefixLength = 128 - width + length
    }

    package func contains(_ address: IPAddress) -> Bool {
        let high = (address.high ^ start.high).leadingZeroBitCount
        let shared = high < 64 ? high : 64 + (address.low ^ start.low).leadingZeroBitCount
        return shared >= prefixLength
    }
}
