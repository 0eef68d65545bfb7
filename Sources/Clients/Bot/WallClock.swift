import Dispatch
import MartletCore
import MartletSystem

/// The calendar as it stood when the process first asked, running on with the machine's steady clock.
/// Tone and pattern follow it, so that bots on two machines agree on when a frame was made.
enum WallClock {
    private static let lead = Interval.milliseconds(UnixTime.now.milliseconds) - (Instant.now - .zero)

    /// Since 1970.
    static var now: Interval { time(at: .now()) }

    static func time(at moment: DispatchTime) -> Interval {
        .microseconds(Int(moment.uptimeNanoseconds / 1000)) + lead
    }

    static func moment(at time: Interval) -> DispatchTime {
        DispatchTime(uptimeNanoseconds: UInt64(clamping: (time - lead).microseconds) * 1000)
    }
}
