import MartletCore

/// A frame as the meters take it. Times count from 1970.
struct Arrival {
    let bytes: [UInt8]
    let time: Interval
    /// When the sender reports say that it was captured.
    let captureTime: Interval?
    let lostBefore: Int
}

/// Lengths of time, kept to the millisecond, in memory that does not grow with their number.
struct Tally {
    private var counts: [Int: Int] = [:]

    mutating func add(_ length: Interval) {
        let rounded = (Double(length.microseconds) / 1000).rounded()
        counts[Int(min(max(rounded, -60_000), 60_000)), default: 0] += 1
    }

    var median: Int? {
        var rest = counts.values.reduce(0, +) / 2
        return counts.keys.sorted().first {
            rest -= counts[$0] ?? 0
            return rest < 0
        }
    }

    var farthestFromZero: Int? { counts.keys.max { abs($0) < abs($1) } }
}

/// When a stream's frames came, in the spells during which it was meant to flow.
struct Flow {
    private(set) var count = 0
    private(set) var freezes = 0

    private var isDue = false
    /// The last frame, or the start of the spell.
    private var last = Interval.zero
    private var hasFrameInSpell = false
    private var gaps = (count: 0, total: Interval.zero)
    private var recentGap: Interval?
    private var longestGap = Interval.zero
    private var longestWait = Interval.zero

    var rate: Double? { gaps.total > .zero ? Double(gaps.count) / gaps.total.seconds : nil }

    /// The longest time without a frame in a spell that had begun to bring them.
    func longestStall(now: Interval) -> Interval {
        max(longestGap, isDue && hasFrameInSpell ? now - last : .zero)
    }

    /// The longest spell that has brought nothing at all.
    func longestEmptySpell(now: Interval) -> Interval {
        max(longestWait, isDue && !hasFrameInSpell ? now - last : .zero)
    }

    mutating func setDue(_ isDue: Bool, now: Interval) {
        guard isDue != self.isDue else { return }
        (longestGap, longestWait) = (longestStall(now: now), longestEmptySpell(now: now))
        (self.isDue, last, hasFrameInSpell) = (isDue, now, false)
    }

    mutating func add(at time: Interval) {
        count += 1
        guard isDue else { return }
        if hasFrameInSpell {
            let gap = time - last
            // As WebRTC's statistics define a freeze.
            if let usual = recentGap, gap >= max(usual * 3, usual + .milliseconds(150)) { freezes += 1 }
            recentGap = recentGap.map { ($0 * 7 + gap) / 8 } ?? gap
            gaps = (gaps.count + 1, gaps.total + gap)
            longestGap = max(longestGap, gap)
        }
        (last, hasFrameInSpell) = (time, true)
    }
}

/// Frames that carry someone else's name.
///
/// When a seat passes on, the next person's media may come just before the word that it has. So a run of
/// such frames counts only if the stream still has its seat a while later.
struct Strangers {
    private static let grace = Interval.seconds(1)

    private var confirmed = 0
    private var run: (since: Interval, count: Int)?

    var count: Int { confirmed + (run?.count ?? 0) }

    mutating func add(at time: Interval) {
        run = (run?.since ?? time, (run?.count ?? 0) + 1)
        if let run, time - run.since > Self.grace { ownFrameCame() }
    }

    mutating func ownFrameCame() { (confirmed, run) = (count, nil) }
    mutating func seatPassedOn() { run = nil }
}

extension Interval {
    /// What is left once the nearest whole second is taken away.
    var fromNearestSecond: Interval {
        .microseconds(((microseconds + 500_000) % 1_000_000 + 1_000_000) % 1_000_000 - 500_000)
    }
}
