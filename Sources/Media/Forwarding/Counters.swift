import MartletMessages
import Synchronization

/// What one worker has done since it started.
package struct MediaCounters: Sendable {
    /// Packets of media sent to subscribers for the first time.
    package var forwarded: Int
    package var resent: Int
    /// Packets handed to other workers.
    package var crossed: Int
    fileprivate var drops: [Int]

    package func dropped(_ reason: DropReason) -> Int { drops[reason.rawValue] }
}

/// Counts that a worker raises and any thread may read.
package final class Counters: Sendable {
    struct Count: ~Copyable {
        private let count = Atomic(0)

        var value: Int { count.load(ordering: .relaxed) }

        /// There is one writer, so the addition need not be atomic.
        func add(_ amount: Int = 1) { count.store(value &+ amount, ordering: .relaxed) }
    }

    let forwarded = Count()
    let resent = Count()
    let crossed = Count()
    private let drops = InlineArray<16, Count> { _ in Count() }

    package init() { precondition(DropReason.allCases.count <= drops.count) }

    package func drop(_ reason: DropReason, count: Int = 1) { drops[reason.rawValue].add(count) }

    package var snapshot: MediaCounters {
        MediaCounters(
            forwarded: forwarded.value, resent: resent.value, crossed: crossed.value,
            drops: DropReason.allCases.map { drops[$0.rawValue].value })
    }
}
