import MartletCore
import MartletSignaling

/// Why people were put out, by their resume keys.
///
/// A client whose socket was down at that moment would otherwise take its failed resume for a fault and join
/// again: into a meeting that has ended, or in place of the device that replaced it.
struct Farewells: ~Copyable {
    private var reasons: [String: LeaveReason] = [:]
    /// Sixteen of the largest rooms. Past that, the oldest is forgotten.
    private var keys = BoundedQueue(capacity: 16384, filler: "")

    subscript(resumeKey: String) -> LeaveReason? { reasons[resumeKey] }

    mutating func remember(_ reason: LeaveReason, for resumeKey: String) {
        // The other reasons are nobody's decision against this client, so it may come back.
        guard [.replaced, .ended, .removed].contains(reason) else { return }
        if keys.isFull, let oldest = keys.popFirst() { reasons[oldest] = nil }
        keys.append(resumeKey)
        reasons[resumeKey] = reason
    }
}
