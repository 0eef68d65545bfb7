import MartletCore
import MartletTransport

/// One direction of a client's way to the server.
package struct LinkSettings: Sendable {
    package var rate: DataRate
    /// A datagram that would wait longer than this is dropped.
    package var queue: Interval
    package var delay: Interval
    /// The most by which a datagram is delayed further, without overtaking.
    package var jitter: Interval
    /// The share of datagrams lost, after the queue.
    package var loss: Double
    /// The share of datagrams that are held back for `reorderingDelay`.
    package var reordering: Double
    package var reorderingDelay = Interval.milliseconds(15)

    package init(
        rate: DataRate = .kilobits(100_000), queue: Interval = .milliseconds(300),
        delay: Interval = .milliseconds(25),
        jitter: Interval = .zero, loss: Double = 0, reordering: Double = 0
    ) {
        self.rate = rate
        self.queue = queue
        self.delay = delay
        self.jitter = jitter
        self.loss = loss
        self.reordering = reordering
    }
}

package struct LinkStatistics: Equatable, Sendable {
    package var deliveredDatagrams = 0
    /// With their IP and UDP headers.
    package var deliveredBytes = 0
    /// By a full queue.
    package var dropped = 0
    /// By chance, or by the link's `intercept`.
    package var lost = 0
    /// How many datagrams waited for each number of milliseconds.
    private var waits: [Int] = []

    package init() {}

    /// `percentile` is from 0 to 100.
    package func queueDelay(percentile: Double) -> Interval {
        var remaining = Int((Double(waits.reduce(0, +)) * percentile / 100).rounded(.up))
        let index = waits.firstIndex {
            remaining -= $0
            return remaining <= 0
        }
        return .milliseconds(index ?? 0)
    }

    fileprivate mutating func record(wait: Interval) {
        while waits.count <= wait.milliseconds { waits.append(0) }
        waits[wait.milliseconds] += 1
    }
}

/// A queue in front of a wire of limited rate.
package final class Link {
    package enum Fate {
        case pass, lose
        case delay(Interval)
    }

    /// IPv4 and UDP.
    package static let headerSize = 28
    /// Signatures differ in length by chance, which would make each run's timing its own.
    private static let handshakeDatagramSize = 600

    package var settings: LinkSettings
    package var statistics = LinkStatistics()
    /// Sees every datagram, still encrypted, and may single it out.
    package var intercept: ((Bytes) -> Fate)?
    private var random: SeededRandom
    private var busyUntil = Instant.distantPast
    private var lastArrival = Instant.distantPast

    init(_ settings: LinkSettings, seed: UInt64) {
        self.settings = settings
        random = SeededRandom(seed: seed)
    }

    /// When a datagram sent now arrives; nil if it never does.
    func carry(_ datagram: Bytes, now: Instant) -> Instant? {
        let fate = intercept?(datagram) ?? .pass
        let size =
            Self.headerSize + (DatagramKind(datagram) == .dtls ? Self.handshakeDatagramSize : datagram.count)
        let start = max(now, busyUntil)
        guard start - now <= settings.queue else {
            statistics.dropped += 1
            return nil
        }
        statistics.record(wait: start - now)
        busyUntil = start + settings.rate.time(toSend: size)

        var arrival = busyUntil + settings.delay
        if settings.jitter > .zero {
            arrival += .microseconds(.random(in: 0...settings.jitter.microseconds, using: &random))
        }
        arrival = max(arrival, lastArrival)
        lastArrival = arrival
        if happens(settings.reordering) { arrival += settings.reorderingDelay }
        switch happens(settings.loss) ? .lose : fate {
        case .pass: break
        case .delay(let extra): arrival += extra
        case .lose:
            statistics.lost += 1
            return nil
        }
        statistics.deliveredDatagrams += 1
        statistics.deliveredBytes += size
        return arrival
    }

    private func happens(_ chance: Double) -> Bool {
        chance > 0 && .random(in: 0..<1, using: &random) < chance
    }
}
