import MartletCore

/// Reads bits, the most significant first. Past the end it gives zeros, and `isOverrun` says so.
struct BitReader {
    private let bytes: Bytes
    /// Whether to pass over the 3 that H.264 puts after two zero bytes (H.264 §7.4.1).
    private let isEscaped: Bool
    private var position = 0

    init(_ bytes: Bytes, isEscaped: Bool = false) {
        self.bytes = bytes
        self.isEscaped = isEscaped
    }

    var isOverrun: Bool { position > bytes.count * 8 }

    mutating func flag() -> Bool {
        if isEscaped, position & 7 == 0, position >= 16, bytes.uint8(at: position / 8) == 3,
            bytes.uint16(at: position / 8 - 2) == 0
        {
            position += 8
        }
        defer { position += 1 }
        return bytes.uint8(at: position / 8) >> (7 - position & 7) & 1 != 0
    }

    mutating func bits(_ count: Int) -> Int {
        var value = 0
        for _ in 0..<count { value = value << 1 | (flag() ? 1 : 0) }
        return value
    }

    mutating func skip(_ count: Int) { _ = bits(count) }

    /// An unsigned Exp-Golomb code (H.264 §9.1).
    mutating func golomb() -> Int {
        var zeros = 0
        while zeros < 32, !flag() { zeros += 1 }
        return 1 << zeros - 1 + bits(zeros)
    }

    /// A number below `limit` in as few bits as it needs: `ns(n)` (AV1 §4.10.7).
    mutating func number(below limit: Int) -> Int {
        let width = Int.bitWidth - limit.leadingZeroBitCount
        let shortCodes = 1 << width - limit
        let value = bits(width - 1)
        return value < shortCodes ? value : value << 1 - shortCodes + bits(1)
    }
}
