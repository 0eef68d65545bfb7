import MartletCore
import MartletRTP

/// Translates a publisher's wall clock to the server's.
///
/// All of a publisher's streams share one shift, so a delay that hits only video does not put it out of step.
struct PublisherClock {
    /// More than any queue on the way: the publisher's clock has been set.
    private static let step = Interval.seconds(10)
    /// The shift follows by at most 200 parts in a million, which is more than two crystals drift apart.
    private static let slewDivisor = 5000

    private var known: (origin: Instant, at: Instant)?

    mutating func instant(of time: NTPTime, arrival: Instant) -> Instant {
        var origin = arrival - time.sinceEpoch
        if let known, (known.origin - Self.step...known.origin + Self.step).contains(origin) {
            let slew = max(.zero, arrival - known.at) / Self.slewDivisor
            origin = min(max(origin, known.origin - slew), known.origin + slew)
        }
        known = (origin, arrival)
        return origin + time.sinceEpoch
    }
}
