import MartletCore
import MartletSystem

/// The paths that have passed a check, and which of them to send on.
///
/// A lite agent sends no checks, so it follows the peer: to a path that is nominated, that carries authentic
/// media, or that appears as the present one falls silent, which is all that a NAT's rebinding looks like.
struct PathTable {
    /// A laptop with two networks, both address families and TCP proves about six.
    static let capacity = 8
    /// A peer that receives media sends feedback several times in this while, if its old path still works.
    static let challengeTime = Interval.milliseconds(300)
    /// Longer than the 2.5 s between Chromium's checks on the path that it uses.
    static let silence = Interval.seconds(3)

    /// The most recently checked comes last.
    private(set) var proven: [Path] = []
    private(set) var version = 0
    private(set) var selected: Path?
    /// When something authentic last came by the selected path.
    private(set) var heardAt = Instant.distantPast
    private var isNominated = false
    private var challenger: (path: Path, winsAt: Instant)?
    /// Packets that were on their way when the peer moved must not move it back.
    private var abandoned: (path: Path, until: Instant)?

    init() { proven.reserveCapacity(Self.capacity) }

    var nextWake: Instant { challenger?.winsAt ?? .distantFuture }

    func contains(_ path: Path) -> Bool { path == selected || proven.contains(path) }

    /// Returns whether the path is new. When the table is full, the one unchecked for longest makes way.
    @discardableResult
    mutating func prove(_ path: Path) -> Bool {
        let known = proven.firstIndex(of: path)
        if let known {
            proven.remove(at: known)
        } else {
            if proven.count == Self.capacity { proven.remove(at: proven[0] == selected ? 1 : 0) }
            version += 1
        }
        proven.append(path)
        return known == nil
    }

    mutating func select(_ path: Path, now: Instant) {
        if path != selected {
            abandoned = selected.map { ($0, now + Self.challengeTime) }
            selected = path
            isNominated = false
        }
        heardAt = now
        challenger = nil
    }

    mutating func checkArrived(on path: Path, nominates: Bool, now: Instant) {
        let isNew = prove(path)
        // Some agents nominate every pair that they try, and TCP is only for when UDP fails.
        let isWorse = path.stream != 0 && selected?.stream == 0
        if path == selected || now - heardAt >= Self.silence || (nominates && !(isWorse && isNominated)) {
            select(path, now: now)
            isNominated = isNominated || nominates
        } else if isNew, !isWorse {
            challenger = (path, now + Self.challengeTime)
        }
    }

    /// The peer sends its media, or its handshake, by this proven path.
    mutating func trafficArrived(on path: Path, now: Instant) {
        if let abandoned, now < abandoned.until, path == abandoned.path { return }
        select(path, now: now)
    }

    mutating func wake(now: Instant) {
        guard let challenger, now >= challenger.winsAt else { return }
        self.challenger = nil
        guard proven.contains(challenger.path) else { return }
        select(challenger.path, now: now)
        // This was a guess, which any media by the old path may correct.
        abandoned = nil
    }
}
