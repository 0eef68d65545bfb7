import MartletCore

/// When each recent packet left and how large it was, by transport-cc number, until the peer reports it.
struct SendHistory {
    struct Packet {
        /// Counts up from 0 and never wraps.
        var serial: Int
        var bytes: Int
        var sentAt: Instant
    }

    private struct Entry {
        var sentMillisecond: UInt16 = 0
        /// 0 once reported.
        var bytes: UInt16 = 0
    }

    /// A second of packets at 20 Mbit/s, in 8 KiB. A power of two.
    private static let capacity = 2048

    private var entries = [Entry](repeating: Entry(), count: capacity)
    private(set) var nextSerial = 0

    mutating func record(bytes: Int, now: Instant) -> UInt16 {
        entries[nextSerial & (Self.capacity - 1)] = Entry(
            sentMillisecond: Self.millisecond(of: now), bytes: UInt16(clamping: bytes))
        defer { nextSerial += 1 }
        return UInt16(truncatingIfNeeded: nextSerial)
    }

    /// Nil for a number that was never sent, is too old, or has been taken before.
    /// - Parameter recently: A moment within half a minute of the packet's.
    mutating func take(_ number: UInt16, recently: Instant) -> Packet? {
        let age = Int(UInt16(truncatingIfNeeded: nextSerial - 1) &- number)
        guard age < min(Self.capacity, nextSerial) else { return nil }
        let serial = nextSerial - 1 - age
        let entry = entries[serial & (Self.capacity - 1)]
        guard entry.bytes > 0 else { return nil }
        entries[serial & (Self.capacity - 1)].bytes = 0
        let offset = Int16(truncatingIfNeeded: entry.sentMillisecond &- Self.millisecond(of: recently))
        let sentAt = Instant(microseconds: (recently.microseconds / 1000 + Int(offset)) * 1000)
        return Packet(serial: serial, bytes: Int(entry.bytes), sentAt: sentAt)
    }

    private static func millisecond(of instant: Instant) -> UInt16 {
        UInt16(truncatingIfNeeded: instant.microseconds / 1000)
    }
}
