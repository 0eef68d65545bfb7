import Dispatch
import MartletCore

/// The client's only source of time, so that a test can move it.
@MainActor
package protocol Scheduler {
    var now: Instant { get }

    /// Returns what cancels the action.
    func schedule(at moment: Instant, _ action: @escaping @MainActor () -> Void) -> @MainActor () -> Void
}

struct SystemScheduler: Scheduler {
    var now: Instant { Instant(microseconds: Int(DispatchTime.now().uptimeNanoseconds / 1000)) }

    func schedule(at moment: Instant, _ action: @escaping @MainActor () -> Void) -> @MainActor () -> Void {
        let wait = UInt64(clamping: (moment - now).microseconds) * 1000
        let task = Task {
            try? await Task.sleep(nanoseconds: wait)
            if !Task.isCancelled { action() }
        }
        return { task.cancel() }
    }
}
