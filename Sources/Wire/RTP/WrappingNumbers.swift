import MartletCore

/// An RTP or transport-wide sequence number (RFC 3550 §5.1). It wraps, so it is not `Comparable`.
@usableFromInline
package struct SequenceNumber: Hashable, Sendable {
    @usableFromInline package var rawValue: UInt16

    @inlinable
    package init(_ rawValue: UInt16) { self.rawValue = rawValue }

    /// The low bits of a count that does not wrap.
    @inlinable
    package init(extended: Int) { rawValue = UInt16(truncatingIfNeeded: extended) }

    @inlinable
    package var next: Self { Self(rawValue &+ 1) }

    /// Steps to `other` by the shorter way round; negative if `other` is older.
    @inlinable
    package func distance(to other: Self) -> Int {
        Int(Int16(truncatingIfNeeded: other.rawValue &- rawValue))
    }

    /// The count nearest to `reference` that ends in this number (RFC 3550 §A.1).
    @inlinable
    package func extended(near reference: Int) -> Int {
        reference &+ Self(extended: reference).distance(to: self)
    }
}

/// An RTP timestamp, in ticks of its codec's clock. It wraps, so it is not `Comparable`.
@usableFromInline
package struct RTPTimestamp: Hashable, Sendable, BitwiseCopyable {
    @usableFromInline package var rawValue: UInt32

    @inlinable
    package init(_ rawValue: UInt32) { self.rawValue = rawValue }

    /// Ticks to `other` by the shorter way round; negative if `other` is older.
    @inlinable
    package func distance(to other: Self) -> Int {
        Int(Int32(truncatingIfNeeded: other.rawValue &- rawValue))
    }

    @inlinable
    package func advanced(by ticks: Int) -> Self { Self(rawValue &+ UInt32(truncatingIfNeeded: ticks)) }
}

extension Interval {
    @inlinable
    package init(ticks: Int, clockRate: Int) { self = .microseconds(ticks &* 1_000_000 / clockRate) }

    /// Every clock rate is a whole number of kilohertz; dividing first keeps years from overflowing.
    @inlinable
    package func ticks(clockRate: Int) -> Int { microseconds &* (clockRate / 1000) / 1000 }
}

/// Seconds since 1900, with 32 bits on each side of the point (RFC 3550 §4).
package struct NTPTime: Hashable, Sendable {
    package var rawValue: UInt64

    package init(_ rawValue: UInt64) { self.rawValue = rawValue }

    package init(sinceEpoch elapsed: Interval) {
        let (seconds, fraction) = UInt64(truncatingIfNeeded: elapsed.microseconds)
            .quotientAndRemainder(dividingBy: 1_000_000)
        rawValue = seconds << 32 &+ (fraction << 32 + 999_999) / 1_000_000
    }

    /// The seventy years from 1900 to 1970 (RFC 868).
    package static let unixEpoch = Interval.seconds(2_208_988_800)

    package var sinceEpoch: Interval {
        .microseconds(Int(rawValue >> 32) * 1_000_000 + Int(((rawValue & 0xffff_ffff) * 1_000_000) >> 32))
    }

    /// The middle 32 bits, which report blocks carry: 65,536 to the second.
    package var compact: UInt32 { UInt32(truncatingIfNeeded: rawValue >> 16) }
}
