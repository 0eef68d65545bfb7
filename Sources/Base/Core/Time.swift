/// A length of time, to the microsecond. `Duration` would need iOS 16, and 128-bit arithmetic per packet.
package struct Interval: Hashable, Comparable, AdditiveArithmetic, Sendable {
    package var microseconds: Int

    package init(microseconds: Int) { self.microseconds = microseconds }

    package static let zero = Self(microseconds: 0)
    package static func microseconds(_ count: Int) -> Self { Self(microseconds: count) }
    package static func milliseconds(_ count: Int) -> Self { Self(microseconds: count * 1000) }
    package static func seconds(_ count: Int) -> Self { Self(microseconds: count * 1_000_000) }

    package var milliseconds: Int { microseconds / 1000 }
    package var seconds: Double { Double(microseconds) / 1e6 }

    package static func < (a: Self, b: Self) -> Bool { a.microseconds < b.microseconds }
    package static func + (a: Self, b: Self) -> Self {
        .microseconds(a.microseconds + b.microseconds)
    }
    package static func - (a: Self, b: Self) -> Self {
        .microseconds(a.microseconds - b.microseconds)
    }
    package static func * (a: Self, factor: Int) -> Self { .microseconds(a.microseconds * factor) }
    package static func / (a: Self, divisor: Int) -> Self {
        .microseconds(a.microseconds / divisor)
    }
}

/// A moment on a clock that never runs backwards: the machine's, or a test's.
package struct Instant: Hashable, Comparable, Sendable {
    package var microseconds: Int

    package init(microseconds: Int) { self.microseconds = microseconds }

    /// The clock's origin, where tests start.
    package static let zero = Self(microseconds: 0)
    /// Some 140 years from the origin: beyond any real moment, yet far from overflow in arithmetic.
    package static let distantFuture = Self(microseconds: 1 << 52)
    package static let distantPast = Self(microseconds: -(1 << 52))

    package static func < (a: Self, b: Self) -> Bool { a.microseconds < b.microseconds }
    package static func - (a: Self, b: Self) -> Interval {
        .microseconds(a.microseconds - b.microseconds)
    }
    package static func + (a: Self, b: Interval) -> Self {
        Self(microseconds: a.microseconds + b.microseconds)
    }
    package static func - (a: Self, b: Interval) -> Self {
        Self(microseconds: a.microseconds - b.microseconds)
    }
    package static func += (a: inout Self, b: Interval) { a = a + b }
}

/// A moment on the calendar, for tokens and records. Unlike an `Instant`, it can be set back.
package struct UnixTime: Hashable, Comparable, Sendable {
    package var milliseconds: Int

    package init(milliseconds: Int) { self.milliseconds = milliseconds }

    package var seconds: Int { milliseconds / 1000 }

    package static func < (a: Self, b: Self) -> Bool { a.milliseconds < b.milliseconds }
    package static func + (a: Self, b: Interval) -> Self {
        Self(milliseconds: a.milliseconds + b.milliseconds)
    }
}
