import CSystem
import Glibc
import MartletCore
import MartletSystem
import Testing

private func path(to port: UInt16, ip: IPAddress = .loopback) -> Path {
    Path(remote: SocketAddress(ip: ip, port: port), local: .any)
}

private func fill(_ outbox: Outbox, _ datagrams: [(bytes: [UInt8], path: Path)]) {
    for (bytes, path) in datagrams { bytes.withUnsafeBytes { outbox.append($0, to: path) } }
    outbox.flush()
}

private func receive(_ count: Int, on socket: UDPSocket) throws -> [(bytes: [UInt8], path: Path)] {
    let poller = try Poller()
    try poller.watch(socket.descriptor, tag: 0)
    let deadline = Instant.now + .seconds(20)
    var received: [(bytes: [UInt8], path: Path)] = []
    while received.count < count, !poller.wait(until: deadline, now: .now).isEmpty {
        socket.receive { bytes, path, _ in received.append((Array(bytes), path)) }
    }
    return received
}

/// A kernel that notes what it is given, and fails where it is told to.
private final class Kernel {
    var datagrams: [[UInt8]] = []
    var runs: [Int] = []
    var error: (martlet_message) -> Int32? = { _ in nil }
    var refused = 0
    var sender = BatchSender(namesSource: false) { _ in 0 }

    init() {
        sender = BatchSender(namesSource: false) { [unowned self] messages in
            for (index, message) in messages.enumerated() {
                if let code = error(message) { return index > 0 ? index : -Int(code) }
                let bytes = Bytes(start: message.bytes, count: Int(message.length))
                let size = message.segment_size > 0 ? Int(message.segment_size) : bytes.count
                let parts = stride(from: 0, to: bytes.count, by: size).map {
                    Array(bytes.part(from: $0, length: size))
                }
                datagrams += parts
                runs.append(parts.count)
            }
            return messages.count
        }
    }

    func send(_ datagrams: [(bytes: [UInt8], path: Path)]) {
        fill(Outbox { self.refused += self.sender.send($0) }, datagrams)
    }

    var canSegment: Bool { sender.canSegment }
}

@Suite struct UDPSocketTests {
    @Test func aRunHoldsEqualDatagramsToOnePeerAndOneSmallerAtItsEnd() {
        let kernel = Kernel()
        let plan: [(Int, UInt16)] = [(9, 1), (9, 1), (5, 1), (5, 1), (9, 1), (9, 2), (9, 2)]
        kernel.send(plan.map { (Array(repeating: 1, count: $0), path(to: $1)) })
        #expect(kernel.runs == [3, 1, 1, 2])
        #expect(kernel.datagrams.map(\.count) == plan.map(\.0))
    }

    @Test(arguments: [EIO, EINVAL])
    func whenSegmentingFailsLaterOnEveryDatagramStillArrivesInOrder(code: Int32) {
        let kernel = Kernel()
        let batches = (0..<12).map { batch in (0..<4).map { [UInt8(batch), $0, 0] } }
        for (index, batch) in batches.enumerated() {
            if index == 9 { kernel.error = { $0.segment_size > 0 ? code : nil } }
            kernel.send(batch.map { ($0, path(to: 1)) })
            #expect(kernel.canSegment == (index < 9))
        }
        #expect(kernel.datagrams == batches.flatMap { $0 })
        #expect(kernel.refused == 0)
    }

    @Test func oneBadAddressCostsTheOthersNothing() {
        let kernel = Kernel()
        kernel.error = { $0.remote_port == 0 ? EINVAL : nil }
        kernel.send([1, 1, 0, 0, 2, 2].map { ([UInt8($0)], path(to: $0)) })
        #expect(kernel.datagrams == [[1], [1], [2], [2]])
        #expect(kernel.refused == 2)
        #expect(kernel.canSegment)
    }

    @Test func theKernelCutsARunIntoItsDatagrams() throws {
        let loopback = SocketAddress(ip: .loopback, port: 0)
        let (sender, receiver) = (try UDPSocket(binding: loopback), try UDPSocket(binding: loopback))
        let sent = (0..<100).map { [UInt8](repeating: UInt8($0), count: $0 % 10 == 9 ? 300 : 1000) }
        fill(Outbox { sender.send($0) }, sent.map { ($0, path(to: receiver.address.port)) })
        #expect(try receive(sent.count, on: receiver).map(\.bytes) == sent)
    }

    @Test(arguments: [IPAddress.any, IPAddress(v4: 0)])
    func aReplyLeavesFromTheAddressThatWasContacted(wildcard: IPAddress) throws {
        let server = try UDPSocket(binding: SocketAddress(ip: wildcard, port: 0))
        let client = try UDPSocket(binding: SocketAddress(ip: .loopback, port: 0))
        let second = try #require(IPAddress("127.0.0.2"))
        fill(Outbox { client.send($0) }, [([1], path(to: server.address.port, ip: second))])
        let request = try #require(try receive(1, on: server).first)
        #expect(request.path == Path(remote: client.address, local: second))

        fill(Outbox { server.send($0) }, [([2], request.path), ([3], request.path)])
        let replies = try receive(2, on: client)
        #expect(replies.map(\.path.remote.ip) == [second, second])
    }
}
