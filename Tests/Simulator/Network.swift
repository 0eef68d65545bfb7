import MartletCore
import MartletPeer
import MartletSystem

/// A client's machine: an address, and the two links that all its sockets share.
package final class Host {
    package let uplink: Link
    package let downlink: Link
    package fileprivate(set) var address: IPAddress
    fileprivate(set) var sockets: [PeerSocket] = []

    fileprivate init(address: IPAddress, uplink: Link, downlink: Link) {
        self.address = address
        self.uplink = uplink
        self.downlink = downlink
    }
}

/// Carries datagrams between hosts and the server's workers. Its addresses exist only in here.
package final class Network {
    /// From the range kept for documentation (RFC 5737). Worker *i* has the first port plus *i*.
    package static let serverAddress = IPAddress(v4: 0xc000_0201)
    package static let firstMediaPort: UInt16 = 4601

    let clock: VirtualClock
    var workers: [SimulatedWorker] = []
    /// By the low half of their addresses.
    private var hosts: [UInt64: Host] = [:]
    private var lastAddress: UInt32 = 0x0a00_0000
    /// Receivers decrypt in place.
    private let arriving = MutableBytes.allocate(byteCount: Outbox.maximumDatagramSize, alignment: 16)

    init(clock: VirtualClock) { self.clock = clock }

    deinit { arriving.deallocate() }

    func addHost(uplink: Link, downlink: Link) -> Host {
        let host = Host(address: .any, uplink: uplink, downlink: downlink)
        changeAddress(of: host)
        return host
    }

    /// As when a NAT forgets its mapping: the host is not told, and what is sent to the old address is lost.
    package func changeAddress(of host: Host) {
        hosts[host.address.low] = nil
        lastAddress += 1
        host.address = IPAddress(v4: lastAddress)
        hosts[host.address.low] = host
    }

    /// Sends up a host's link, to the worker on port `destination`.
    package func send(_ datagram: Bytes, from host: Host, port: UInt16, to destination: UInt16) {
        guard let arrival = host.uplink.carry(datagram, now: clock.now) else { return }
        let path = Path(remote: SocketAddress(ip: host.address, port: port), local: Self.serverAddress)
        let copy = Array(datagram)
        clock.at(arrival) { [self] in
            workers[Int(destination - Self.firstMediaPort)].receive(lend(copy), on: path)
        }
    }

    func send(_ datagram: Outbox.Datagram, fromWorker index: Int) {
        let destination = datagram.path.remote
        guard let host = hosts[destination.ip.low],
            let arrival = host.downlink.carry(datagram.bytes, now: clock.now)
        else { return }
        let copy = Array(datagram.bytes)
        clock.at(arrival) { [self] in
            guard host.address == destination.ip, Int(destination.port) < host.sockets.count else { return }
            let source = SocketAddress(ip: Self.serverAddress, port: Self.firstMediaPort + UInt16(index))
            host.sockets[Int(destination.port)].receive(lend(copy), on: Path(remote: source, local: .any))
        }
    }

    /// Breaks the cycles between the network and what is on it.
    func tearDown() {
        for host in hosts.values { host.sockets = [] }
        (hosts, workers) = ([:], [])
    }

    private func lend(_ datagram: [UInt8]) -> MutableBytes {
        datagram.withUnsafeBytes { arriving.copyMemory(from: $0) }
        return MutableBytes(rebasing: arriving[..<datagram.count])
    }
}

/// The shell around one peer connection: a port of a host, and a timer.
package final class PeerSocket {
    package let outbox: Outbox
    /// Nil once closed.
    package var peer: (any Peer)?
    /// Called after each datagram and wake.
    var didRun: () -> Void = {}
    private let clock: VirtualClock
    private lazy var timer = WakeTimer(clock) { [unowned self] in
        peer?.wake(now: clock.now)
        flush()
    }

    package init(on host: Host, in network: Network) {
        let port = UInt16(host.sockets.count)
        clock = network.clock
        outbox = Outbox(capacity: 4) { [unowned host] datagrams in
            for datagram in datagrams {
                network.send(datagram.bytes, from: host, port: port, to: datagram.path.remote.port)
            }
        }
        host.sockets.append(self)
    }

    /// Sends what the peer has written. Call it after using the peer directly.
    package func flush() {
        outbox.flush()
        timer.ring(by: peer?.nextWake ?? .distantFuture)
        didRun()
    }

    fileprivate func receive(_ datagram: MutableBytes, on path: Path) {
        peer?.receive(datagram, on: path, now: clock.now)
        flush()
    }
}
