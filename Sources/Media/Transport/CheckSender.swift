import MartletCore
import MartletCrypto
import MartletMessages
import MartletSTUN
import MartletSystem

/// The controlling side of ICE towards a lite peer: tries its candidates, nominates the first that answers, and
/// keeps checking that one (RFC 8445 §6.2, RFC 7675). If it stops answering, all are tried again.
struct CheckSender {
    private struct Pair {
        let path: Path
        /// The check that awaits its answer. It is repeated unchanged, so that a late answer still counts.
        var open: (id: STUNMessage.TransactionID, nominates: Bool, sentAt: Instant)?
        var dueAt = Instant.distantFuture
        var wait = firstWait
    }

    /// A server names a UDP and a TCP candidate for each of its addresses.
    static let maximumCandidates = 32
    /// Chromium's interval. It also bounds how long a NAT's rebinding goes unnoticed.
    static let consentInterval = Interval.milliseconds(2500)
    /// How long checks on the chosen pair may go unanswered before it counts as lost.
    static let patience = Interval.seconds(2)
    /// The pace of first checks, which gives preferred candidates a lead (RFC 8445 §14.2).
    private static let pace = Interval.milliseconds(20)
    private static let leadOverTCP = Interval.milliseconds(500)
    private static let firstWait = Interval.milliseconds(100)
    private static let longestWait = Interval.milliseconds(800)
    /// That of a peer-reflexive candidate of component 1 (RFC 8445 §5.1.2.1).
    private static let priority: UInt32 = 110 << 24 | 65535 << 8 | 255

    /// It had a path, and now none answers.
    private(set) var hasLostPath = false
    private var pairs: [Pair] = []
    private var chosen: Path?
    private var isNominated = false
    private var hasHadPath = false
    private var peer: (username: [UInt8], key: HMACSHA1)?
    private let tieBreaker = UInt64.random(in: .min ... .max)

    var nextWake: Instant {
        peer == nil ? .distantFuture : pairs.reduce(.distantFuture) { min($0, $1.dueAt) }
    }

    mutating func start(local: ICECredentials, remote: ICECredentials, now: Instant) {
        peer = (Array("\(remote.ufrag):\(local.ufrag)".utf8), HMACSHA1(key: remote.password))
        search(now: now)
    }

    mutating func setCandidates(_ paths: [Path], now: Instant) {
        let paths = Array(paths.prefix(Self.maximumCandidates))
        guard paths != pairs.map(\.path) else { return }
        pairs = paths.map { Pair(path: $0) }
        search(now: now)
    }

    mutating func search(now: Instant) {
        chosen = nil
        isNominated = false
        for (index, pair) in pairs.enumerated() {
            let delay = Self.pace * index + (pair.path.stream == 0 ? .zero : Self.leadOverTCP)
            pairs[index] = Pair(path: pair.path, dueAt: now + delay)
        }
    }

    /// Nominates the chosen pair anew. It stays chosen, so that its loss is still noticed.
    mutating func checkAgain(now: Instant) {
        guard let index = pairs.firstIndex(where: { $0.path == chosen }) else { return search(now: now) }
        isNominated = false
        (pairs[index].dueAt, pairs[index].wait) = (now, Self.firstWait)
    }

    mutating func wake(outbox: Outbox, now: Instant) {
        guard let peer else { return }
        if let open = pairs.first(where: { $0.path == chosen })?.open, now - open.sentAt >= Self.patience {
            hasLostPath = true
            search(now: now)
        }
        if chosen == nil, hasHadPath, let open = pairs.first?.open, now - open.sentAt >= Self.patience {
            hasLostPath = true
        }
        for index in pairs.indices where now >= pairs[index].dueAt {
            var pair = pairs[index]
            let open = pair.open ?? (.random(), pair.path == chosen && !isNominated, now)
            var check = STUNWriter(.bindingRequest, id: open.id, into: outbox.reserve())
            check.append(.username) { writer in peer.username.withUnsafeBytes { writer.append(bytes: $0) } }
            check.append(.priority) { $0.append(Self.priority) }
            check.append(.iceControlling) { [tieBreaker] in $0.append(tieBreaker) }
            if open.nominates { check.append(.useCandidate) }
            check.send(signedWith: peer.key, to: pair.path, from: outbox)
            (pair.open, pair.dueAt, pair.wait) = (open, now + pair.wait, min(pair.wait * 2, Self.longestWait))
            pairs[index] = pair
        }
    }

    /// Takes a success response, or returns why not.
    mutating func accept(_ response: STUNMessage, on path: Path, paths: inout PathTable, now: Instant)
        -> DropReason?
    {
        guard let peer, let index = pairs.firstIndex(where: { $0.path == path }) else { return .unknownPeer }
        guard response.isSigned(with: peer.key) else { return .unauthenticated }
        guard let open = pairs[index].open, open.id == response.transactionID else { return .duplicate }
        chosen = path
        (hasHadPath, hasLostPath) = (true, false)
        isNominated = isNominated || open.nominates
        for other in pairs.indices { pairs[other] = Pair(path: pairs[other].path) }
        pairs[index].dueAt = isNominated ? now + Self.consentInterval : now
        paths.prove(path)
        paths.select(path, now: now)
        return nil
    }
}
