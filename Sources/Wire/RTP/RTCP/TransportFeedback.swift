import MartletCore

/// When each of a run of packets arrived (draft-holmer-rmcat-transport-wide-cc-extensions-01 §3.1).
package struct TransportFeedback {
    fileprivate static var referenceUnit: Int { 64_000 }
    fileprivate static var deltaUnit: Int { 250 }
    /// Ten seconds of a 10 Mbit/s stream. A longer run would only be a way to burn the reader's time.
    private static var maximumCount: Int { 10_000 }

    private let first: SequenceNumber
    /// How many packets it speaks of.
    package let count: Int
    private let reference: Instant
    private let chunks: Bytes
    private let deltas: Bytes

    init?(_ bytes: Bytes) {
        first = SequenceNumber(bytes.uint16(at: 0))
        count = Int(bytes.uint16(at: 2))
        reference = Instant(microseconds: Int(bytes.uint32(at: 4) >> 8) * Self.referenceUnit)
        guard bytes.count >= 8, count <= Self.maximumCount else { return nil }
        var (end, covered) = (8, 0)
        while covered < count {
            guard end + 2 <= bytes.count else { return nil }
            covered += Chunk(bits: bytes.uint16(at: end)).count
            end += 2
        }
        chunks = bytes.part(from: 8, length: end - 8)
        deltas = bytes.part(from: end)
    }

    /// Gives each packet's arrival on the peer's clock, which wraps after 12 days; nil if it is missing.
    package func forEachPacket(_ handle: (SequenceNumber, _ arrival: Instant?) -> Void) {
        var (number, remaining, time, offset) = (first, count, reference, 0)
        for index in 0..<chunks.count / 2 {
            let chunk = Chunk(bits: chunks.uint16(at: index * 2))
            for position in 0..<min(chunk.count, remaining) {
                // A status is also the size of its delta, but for the reserved 3.
                let size = chunk.status(at: position)
                guard size < 3, offset + size <= deltas.count else { return }
                if size == 1 { time += .microseconds(Int(deltas.uint8(at: offset)) * Self.deltaUnit) }
                if size == 2 {
                    time += .microseconds(Int(deltas.integer(at: offset) as Int16) * Self.deltaUnit)
                }
                handle(number, size == 0 ? nil : time)
                (number, remaining, offset) = (number.next, remaining - 1, offset + size)
            }
        }
    }

    /// A run of one status, fourteen of one bit, or seven of two.
    private struct Chunk {
        let bits: UInt16

        var count: Int { bits & 0x8000 == 0 ? Int(bits & 0x1fff) : bits & 0x4000 == 0 ? 14 : 7 }

        func status(at position: Int) -> Int {
            if bits & 0x8000 == 0 { return Int(bits >> 13) }
            return Int(bits & 0x4000 == 0 ? bits >> (13 - position) & 1 : bits >> (12 - 2 * position) & 3)
        }
    }
}

extension ByteWriter {
    /// Reports on the first of `numbers`, as many as fit, and returns how many that was.
    package mutating func appendTransportFeedback(
        from sender: UInt32, about ssrc: UInt32, serial: UInt8, numbers: Range<Int>,
        arrival: (Int) -> Instant?
    ) -> Int {
        // At worst a packet takes two bytes of delta and two sevenths of a chunk.
        let numbers = numbers.prefix(max(0, (room - 28) * 7 / 16))
        guard !numbers.isEmpty else { return 0 }
        var earliest: Instant?
        for number in numbers where earliest == nil { earliest = arrival(number) }
        let reference = (earliest ?? .zero).microseconds / TransportFeedback.referenceUnit

        appendRTCP(.transportFeedback, count: FeedbackFormat.transportWide) { writer in
            writer.append(sender)
            writer.append(ssrc)
            writer.append(UInt16(truncatingIfNeeded: numbers.lowerBound))
            writer.append(UInt16(truncatingIfNeeded: numbers.count))
            writer.append(UInt32(truncatingIfNeeded: reference) << 8 | UInt32(serial))
            let chunksStart = writer.count
            for _ in 0..<(numbers.count + 6) / 7 { writer.append(UInt16(0xc000)) }

            var time = reference * TransportFeedback.referenceUnit / TransportFeedback.deltaUnit
            for (position, number) in numbers.enumerated() {
                guard let arrived = arrival(number) else { continue }
                let delta = Int16(clamping: arrived.microseconds / TransportFeedback.deltaUnit - time)
                time += Int(delta)
                let small = UInt8(exactly: delta)
                if let small { writer.append(small) } else { writer.append(delta) }
                let chunk = chunksStart + position / 7 * 2
                let status: UInt16 = (small == nil ? 2 : 1) << (12 - position % 7 * 2)
                writer.overwrite(at: chunk, with: writer.written.uint16(at: chunk) | status)
            }
        }
        return numbers.count
    }
}
