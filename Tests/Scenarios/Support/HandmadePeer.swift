import MartletCore
import MartletMessages
import MartletNegotiation
import MartletRTP
import MartletSimulator
import MartletSystem
import MartletTransport

@testable import MartletPeer

/// A peer that does ICE, DTLS and SRTP by itself, records what it gets, and sends only what it is told to.
final class HandmadePeer: Peer {
    struct Packet: Equatable {
        let bytes: [UInt8]
        let header: RTPHeader
        let payload: [UInt8]

        var sequence: UInt16 { header.sequence.rawValue }
        /// Of a VP8 payload with a 15-bit picture ID.
        var pictureID: UInt16 { UInt16(payload[2] & 0x7f) << 8 | UInt16(payload[3]) }
        var baseIndex: UInt8 { payload[4] }
        /// The publisher's sequence number, which `HandmadeStream` puts at the end of a payload.
        var origin: UInt16 { payload.suffix(2).reduce(0) { $0 << 8 | UInt16($1) } }
    }

    let id: ConnectionID
    let endpoint: PeerEndpoint
    let host: Host
    let socket: PeerSocket
    let clock: VirtualClock
    var packets: [Packet] = []
    var rtcpDatagrams: [[UInt8]] = []
    var nacks: [UInt16] = []
    var keyFrameRequests: [Instant] = []
    var senderReports: [SenderReport] = []
    /// By transport-wide number: whether the last report on it said that it had arrived.
    var arrivals: [UInt16: Bool] = [:]

    init(id: ConnectionID, in simulation: Simulation) throws {
        let link = LinkSettings(rate: .kilobits(10_000_000), delay: .milliseconds(1))
        (self.id, clock) = (id, simulation.clock)
        host = simulation.addHost(uplink: link, downlink: link)
        socket = PeerSocket(on: host, in: simulation.network)
        endpoint = try PeerEndpoint(simulation.setup(for: socket), now: clock.now)

        var random = SeededRandom(seed: simulation.nextSeed())
        let ice = ICECredentials.random(using: &random)
        simulation.node.send(.open(id, ice))
        simulation.node.send(.setRemote(id, endpoint.description(as: .active).peer))
        endpoint.connect(
            to: .init(site: simulation.node.site(of: id.worker), ice: ice, setup: .passive), now: clock.now)
        socket.peer = self
        socket.flush()
    }

    var nextWake: Instant { transport.nextWake }

    func wake(now: Instant) { transport.wake(now: now) }

    func receive(_ datagram: MutableBytes, on path: Path, now: Instant) {
        switch endpoint.receive(datagram, on: path, now: now) {
        case .rtp(let bytes):
            let packet = RTPPacket(Bytes(bytes))!
            packets.append(Packet(bytes: Array(bytes), header: packet.header, payload: Array(packet.payload)))
        case .rtcp(let bytes):
            rtcpDatagrams.append(Array(bytes))
            RTCP.read(Bytes(bytes)) { message in
                switch message {
                case .nack(_, let sequence): nacks.append(sequence.rawValue)
                case .keyFrameRequest: keyFrameRequests.append(now)
                case .senderReport(let report): senderReports.append(report)
                case .transportFeedback(let feedback):
                    feedback.forEachPacket { arrivals[$0.rawValue] = $1 != nil }
                case .reportBlock, .estimate: break
                }
            }
        case .handled, .dropped:
            break
        }
    }

    /// The sequence numbers of its packets, counted from the first one's.
    var steps: [Int] { packets.map { packets[0].header.sequence.distance(to: $0.header.sequence) } }

    func sendRTP(_ write: (inout ByteWriter) -> Void) {
        endpoint.sendRTP(write)
        socket.flush()
    }

    func sendRTCP(_ write: (inout ByteWriter) -> Void) {
        endpoint.sendRTCP(write)
        socket.flush()
    }

    /// Sends a datagram as it is, from this peer's address.
    func sendUnprotected(_ datagram: [UInt8]) {
        datagram.withUnsafeBytes { socket.outbox.append($0, to: transport.path!) }
        socket.flush()
    }
}

extension ByteWriter {
    mutating func appendNACK(of packet: HandmadePeer.Packet) {
        var sequence: SequenceNumber? = packet.header.sequence
        appendNACK(from: 1, about: packet.header.ssrc) { sequence.take() }
    }

    mutating func append(contentsOf bytes: [UInt8]) { bytes.withUnsafeBytes { append(bytes: $0) } }
}
