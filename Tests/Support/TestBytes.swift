import MartletCore

extension [UInt8] {
    /// Reads hexadecimal digits, and passes over the spaces and line breaks between them.
    package init(hex: String) {
        let digits = hex.compactMap(\.hexDigitValue)
        self = stride(from: 1, to: digits.count, by: 2).map { UInt8(digits[$0 - 1] << 4 | digits[$0]) }
    }

    package static func random(count: Int, using random: inout SeededRandom) -> [UInt8] {
        (0..<count).map { _ in UInt8.random(in: .min ... .max, using: &random) }
    }

    /// What `write` appends to an empty buffer.
    package static func written(capacity: Int = 1500, by write: (inout ByteWriter) -> Void) -> [UInt8] {
        withUnsafeTemporaryAllocation(byteCount: capacity, alignment: 8) { buffer in
            var writer = ByteWriter(buffer)
            write(&writer)
            return Array(writer.written)
        }
    }

    /// A copy with a few bytes changed and perhaps its end cut off, to try a parser with.
    package func damaged(using random: inout SeededRandom) -> [UInt8] {
        guard !isEmpty else { return self }
        var copy = self
        for _ in 0..<Int.random(in: 1...4, using: &random) {
            copy[Int.random(in: indices, using: &random)] = UInt8.random(in: .min ... .max, using: &random)
        }
        return Bool.random(using: &random)
            ? Array(copy.prefix(Int.random(in: 0...count, using: &random))) : copy
    }
}
