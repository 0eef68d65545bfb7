import MartletCore
import MartletCrypto
import MartletMessages
import MartletSTUN
import MartletSystem
import MartletTestSupport
import MartletTransport

/// A client and a server on a virtual clock. Datagrams arrive at the next tick, by way of a NAT.
final class TransportPair {
    final class End {
        let identity: DTLSIdentity
        var credentials: ICECredentials
        private(set) var transport: PeerTransport!
        private(set) var outbox: Outbox!
        var media: [[UInt8]] = []
        var drops: [DropReason] = []
        private var sent: [(bytes: [UInt8], path: Path)] = []

        init(_ role: PeerTransport.Role, identity: DTLSIdentity, seed: UInt64) throws {
            var random = SeededRandom(seed: seed)
            self.identity = identity
            credentials = .random(using: &random)
            outbox = Outbox(capacity: 8) { [unowned self] in sent += $0.map { (Array($0.bytes), $0.path) } }
            transport = try PeerTransport(
                role: role, credentials: credentials, identity: identity, outbox: outbox, now: .zero)
        }

        func takeSent() -> [(bytes: [UInt8], path: Path)] {
            outbox.flush()
            defer { sent = [] }
            return sent
        }

        func receive(_ datagram: [UInt8], on path: Path, now: Instant) {
            var datagram = datagram
            datagram.withUnsafeMutableBytes {
                switch transport.receive($0, on: path, now: now) {
                case .rtp(let packet), .rtcp(let packet): media.append(Array(packet))
                case .dropped(let reason): drops.append(reason)
                case .handled: break
                }
            }
        }

        @discardableResult
        func send(_ packet: [UInt8]) -> Bool {
            let buffer = outbox.reserve()
            buffer.copyBytes(from: packet)
            return transport.sendRTP(in: buffer, length: packet.count)
        }
    }

    static let toServer = Path.port(4601)
    let client: End
    let server: End
    var now = Instant.zero
    /// The client, as the server sees it.
    var mapping = Path.port(50000)
    /// What becomes of each datagram: by default, itself.
    var network: (_ datagram: [UInt8], _ isFromClient: Bool) -> [[UInt8]] = { datagram, _ in [datagram] }

    init(
        serverRole: DTLSRole = .server, clientIdentity: DTLSIdentity? = nil,
        serverIdentity: DTLSIdentity? = nil, isDescribed: Bool = true
    ) throws {
        client = try End(.controlling, identity: clientIdentity ?? .generate(), seed: 1)
        server = try End(.lite, identity: serverIdentity ?? .generate(), seed: 2)
        client.transport.setCandidates([Self.toServer], now: now)
        describe(server, to: client, as: serverRole == .server ? .client : .server)
        if isDescribed { describe(client, to: server, as: serverRole) }
    }

    static func connected() throws -> TransportPair {
        let pair = try TransportPair()
        pair.run(for: .milliseconds(200))
        return pair
    }

    var states: [PeerTransport.State] { [client.transport.state, server.transport.state] }

    func describe(_ peer: End, to end: End, as role: DTLSRole) {
        end.transport.setRemote(
            RemotePeer(ice: peer.credentials, fingerprints: [peer.identity.fingerprint], localRole: role),
            now: now)
    }

    func run(for interval: Interval, tick: Interval = .milliseconds(10)) {
        let end = now + interval
        while now < end {
            now += tick
            for transport in [client.transport!, server.transport!] {
                if transport.hasHandshakeWork { transport.advanceHandshake(now: now) }
                if now >= transport.nextWake { transport.wake(now: now) }
            }
            for (datagram, path) in server.takeSent() where path == mapping {
                for arrival in network(datagram, false) {
                    client.receive(arrival, on: Self.toServer, now: now)
                }
            }
            for (datagram, path) in client.takeSent() where path == Self.toServer {
                for arrival in network(datagram, true) { server.receive(arrival, on: mapping, now: now) }
            }
        }
    }

    /// Hands the server the barest of checks, and returns its replies.
    @discardableResult
    func check(from path: Path, nominates: Bool = false, credentials: ICECredentials? = nil) -> [Path] {
        let credentials = credentials ?? server.credentials
        let check = [UInt8].stun(.bindingRequest, password: credentials.password) { writer in
            writer.append(.username) { for byte in "\(credentials.ufrag):peer".utf8 { $0.append(byte) } }
            if nominates { writer.append(.useCandidate) }
        }
        _ = server.takeSent()
        server.receive(check, on: path, now: now)
        return server.takeSent().map(\.path)
    }
}

extension Path {
    static func port(_ port: UInt16, stream: UInt32 = 0) -> Path {
        Path(remote: SocketAddress(ip: .loopback, port: port), local: .loopback, stream: stream)
    }
}

extension [UInt8] {
    static func rtp(ssrc: UInt32, sequence: UInt16, payload: [UInt8] = [UInt8](repeating: 0xab, count: 40))
        -> [UInt8]
    {
        written { writer in
            writer.append(UInt16(0x8060))
            writer.append(sequence)
            writer.append(ssrc)
            writer.append(ssrc)
        } + payload
    }

    static func stun(
        _ kind: STUNMessage.Kind, id: STUNMessage.TransactionID = .random(), password: String?,
        attributes: (inout STUNWriter) -> Void = { _ in }
    ) -> [UInt8] {
        withUnsafeTemporaryAllocation(byteCount: 256, alignment: 8) { buffer in
            var writer = STUNWriter(kind, id: id, into: buffer)
            attributes(&writer)
            if let password { writer.appendIntegrity { HMACSHA1(key: password).sign($0, into: $1) } }
            writer.appendFingerprint()
            return Array(buffer.prefix(writer.length!))
        }
    }

    var isDTLS: Bool { withUnsafeBytes { DatagramKind($0) == .dtls } }
}
