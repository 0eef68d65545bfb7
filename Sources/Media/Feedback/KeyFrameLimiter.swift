import MartletCore

/// Merges everyone's wishes for a key frame of one encoding, and repeats a request that goes unanswered.
package struct KeyFrameLimiter: Sendable {
    /// Outlasts a slow round trip plus encoding, so that one loss costs one key frame.
    package static let minimumGap = Interval.milliseconds(500)

    private var isWanted = false
    private var quietUntil = Instant.distantPast

    package init() {}

    package var nextRequest: Instant { isWanted ? quietUntil : .distantFuture }

    package mutating func want() { isWanted = true }

    /// A key frame has arrived, or is no longer of use.
    package mutating func settle() { isWanted = false }

    /// Whether to send a request now. If so, it counts as sent.
    package mutating func takeRequest(now: Instant) -> Bool {
        guard nextRequest <= now else { return false }
        quietUntil = now + Self.minimumGap
        return true
    }
}
