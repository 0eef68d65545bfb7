import MartletCore

/// Tells loss that sending less would cure, as behind a policer, from loss that it would not, as on a radio.
struct LossJudge {
    /// Radio links lose this much when they are not full, and resending repairs it.
    static let ordinaryLoss = 0.12
    /// Beyond this, resending no longer keeps video moving, whatever the cause.
    private static let worstRandomLoss = 0.25
    /// In packets beyond the tolerable. One window adds a third at most, so one burst is not enough.
    private static let excessLimit = 9.0
    /// How many packets the average remembers.
    private static let memory = 100.0

    private var excess = 0.0
    private var average = 0.0
    private var randomLoss = 0.0
    /// What the link delivered when loss last counted against it.
    private var deliveredWhenLossy = DataRate.zero

    var tolerable: Double { Self.ordinaryLoss + randomLoss }

    /// `window` is new, and `recent` is a longer flight that ends with it.
    mutating func isOverload(window: Flight, recent: Flight) -> Bool {
        let count = Double(window.arrived + window.lost)
        average += (window.lossFraction - average) * min(count / Self.memory, 0.5)
        randomLoss = min(randomLoss, average * 2)
        if average < Self.ordinaryLoss / 3 { deliveredWhenLossy = .zero }

        excess = max(excess + min(Double(window.lost) - tolerable * count, Self.excessLimit / 3), 0)
        guard excess >= Self.excessLimit else { return false }
        excess = Self.excessLimit / 3
        if recent.sendingRate < deliveredWhenLossy, recent.lossFraction < Self.worstRandomLoss * 2,
            randomLoss < Self.worstRandomLoss
        {
            // Less is sent than got through before, and the loss goes on.
            randomLoss = min(max(average, randomLoss), Self.worstRandomLoss)
            (excess, deliveredWhenLossy) = (0, .zero)
            return false
        }
        deliveredWhenLossy = recent.arrivalRate
        return true
    }
}
