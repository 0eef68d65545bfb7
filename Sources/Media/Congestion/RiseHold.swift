import MartletCore

/// Makes a video wait before it rises to a layer that has become affordable, and longer after each rise that
/// did not last: every change of size costs a key frame, and the eye notices it.
struct RiseHold {
    /// Outlasts a run of probes, whose last one corrects those before it.
    private static let afterDrop = Interval.seconds(1)
    private static let longest = Interval.seconds(40)
    /// A change of frame rate alone needs no key frame, so it is tried again sooner.
    private static let longestForFrameRate = Interval.seconds(2)
    /// A size that is lost again within this time was a mistake.
    private static let trial = Interval.seconds(20)

    private var wait = Interval.zero
    private var affordableSince = Instant.distantFuture
    private var grewAt = Instant.distantPast

    mutating func dropped(isResize: Bool, now: Instant) {
        guard wait > .zero else { return wait = Self.afterDrop }
        guard isResize else { return }
        if now - grewAt < Self.trial {
            wait = min(wait * 4, Self.longest)
            // A fall through several sizes is one failure.
            grewAt = now - Self.trial
        } else if now - grewAt > Self.longest {
            wait = Self.afterDrop
        }
    }

    mutating func stopWaiting() { affordableSince = .distantFuture }

    /// Call it for as long as a higher layer is affordable. True means that the video rises now.
    mutating func allowsRise(isResize: Bool, now: Instant) -> Bool {
        affordableSince = min(affordableSince, now)
        guard now - affordableSince >= (isResize ? wait : min(wait, Self.longestForFrameRate)) else {
            return false
        }
        if isResize, wait > .zero { grewAt = now }
        stopWaiting()
        return true
    }
}
