import MartletCore
import MartletCrypto
import MartletMessages
import MartletPeer
import MartletSystem

/// Runs peers on loopback sockets, on the calling thread.
final class PeerSockets {
    /// One datagram of media in this many is lost, each way, once `losesMedia` is set.
    private static let lossInterval = 100
    /// Checks, reports and audio are smaller.
    private static let videoSize = 500

    var losesMedia = false

    private let identity = Result { try DTLSIdentity.generate() }
    private let poller: Poller
    private var members: [(peer: any Peer, socket: UDPSocket, outbox: Outbox)] = []
    private var random = SeededRandom(seed: 1)

    init() throws { poller = try Poller() }

    func add<Kind: Peer>(_ make: (PeerSetup) throws -> Kind) throws -> Kind {
        let socket = try UDPSocket(binding: SocketAddress(ip: .loopback, port: 0))
        let outbox = Outbox { [unowned self] datagrams in
            for index in datagrams.indices where !isLost(datagrams[index].bytes) {
                socket.send(UnsafeBufferPointer(rebasing: datagrams[index...index]))
            }
        }
        let setup = PeerSetup(identity: try identity.get(), outbox: outbox) { candidate in
            PeerSetup.routeByUDP(candidate).map { Path(remote: $0.remote, local: .loopback) }
        }
        let peer = try make(setup)
        try poller.watch(socket.descriptor, tag: UInt64(members.count))
        members.append((peer, socket, outbox))
        return peer
    }

    func run(until deadline: Instant) {
        repeat {
            for member in members {
                if member.peer.nextWake <= .now { member.peer.wake(now: .now) }
                member.outbox.flush()
            }
            let next = members.reduce(deadline) { min($0, $1.peer.nextWake) }
            for tag in poller.wait(until: next, now: .now) {
                let member = members[Int(tag)]
                member.socket.receive { datagram, path, waited in
                    if !isLost(Bytes(datagram)) {
                        member.peer.receive(datagram, on: path, now: .now - waited)
                    }
                }
            }
        } while Instant.now < deadline
    }

    private func isLost(_ datagram: Bytes) -> Bool {
        losesMedia && datagram.count > Self.videoSize
            && Int.random(in: 0..<Self.lossInterval, using: &random) == 0
    }
}
