/// What names a participant in their tone and pattern: a digest of their ID, which any receiver can repeat.
package struct Signature: Hashable, Sendable {
    static let bitCount = 24

    let bits: UInt32

    init(bits: UInt32) { self.bits = bits & (1 << Self.bitCount - 1) }

    /// FNV-1a, and a last multiplication so that IDs which differ in one digit differ in every part.
    package init(participantId: String) {
        let hash = participantId.utf8.reduce(UInt32(0x811c_9dc5)) { ($0 ^ UInt32($1)) &* 0x0100_0193 }
        self.init(bits: (hash &* 0x9e37_79b1) >> 8)
    }

    /// One of 128 pitches, in hertz. Each is a whole number, so that one second of the tone loops cleanly.
    package var pitch: Int { 220 + Self.pitchStep * Int(bits >> 17) }

    package func matches(pitch heard: Double) -> Bool {
        abs(heard - Double(pitch)) < Double(Self.pitchStep) / 2
    }

    private static let pitchStep = 8
}
