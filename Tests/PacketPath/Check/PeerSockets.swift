import MartletCore
import MartletCrypto
import MartletMessages
import MartletPeer
import MartletSystem

/// Runs peers on loopback sockets, on the calling thread.
final class PeerSockets {
    /// Checks, reports and audio are smaller.
    private static let videoSize = 500

    /// The share of video that is lost on the way to the server, and from it.
    var loss = (up: 0.0, down: 0.0)

    private let identity = Result { try DTLSIdentity.generate() }
    private let poller: Poller
    private var members: [(peer: any Peer, socket: UDPSocket, outbox: Outbox)] = []
    private var random = SeededRandom(seed: 1)

    init() throws { poller = try Poller() }

    func add<Kind: Peer>(_ make: (PeerSetup) throws -> Kind) throws -> Kind {
        let socket = try UDPSocket(binding: SocketAddress(ip: .loopback, port: 0))
        let outbox = Outbox { [unowned self] datagrams in
            for index in datagrams.indices where !isLost(datagrams[index].bytes, chance: loss.up) {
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
                    if !isLost(Bytes(datagram), chance: loss.down) {
                        member.peer.receive(datagram, on: path, now: .now - waited)
                    }
                }
            }
        } while Instant.now < deadline
    }

    private func isLost(_ datagram: Bytes, chance: Double) -> Bool {
        datagram.count > Self.videoSize && Double.random(in: 0..<1, using: &random) < chance
    }
}
