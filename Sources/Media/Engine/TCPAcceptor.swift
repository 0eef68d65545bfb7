import CSystem
import Dispatch
import Glibc
import MartletCore
import MartletSystem
import MartletTransport

/// Accepts ICE-TCP connections, and reads each one's first check to learn whose it is. It belongs to its queue.
final class TCPAcceptor: @unchecked Sendable {
    private final class Arrival {
        let source: DispatchSourceRead
        var stream: AcceptedStream

        init(source: DispatchSourceRead, stream: AcceptedStream) {
            self.source = source
            self.stream = stream
        }
    }

    /// A real client sends its check as soon as it has connected.
    private static let patience = DispatchTimeInterval.seconds(5)
    /// Connections that have not yet spoken. Past this, the oldest gives way.
    private static let limit = 256

    let address: SocketAddress

    private let queue: DispatchQueue
    private let listener: DispatchSourceRead
    private var arrivals: [Arrival] = []
    private var lastNumber: UInt32 = 0
    private var isPaused = false
    /// Finds what takes the connections for a ufrag.
    private var owner: (UfragKey) -> ((AcceptedStream) -> Void)? = { _ in nil }

    init(binding requested: SocketAddress, queue: DispatchQueue) throws(SystemError) {
        let (descriptor, address) = try SocketOptions.bind(SOCK_STREAM, to: requested)
        guard listen(descriptor, SOMAXCONN) == 0 else {
            defer { close(descriptor) }
            throw SystemError("listen on TCP \(address)")
        }
        (self.address, self.queue) = (address, queue)
        listener = DispatchSource.makeReadSource(fileDescriptor: descriptor, queue: queue)
        listener.setCancelHandler { close(descriptor) }
        listener.setEventHandler { [weak self] in self?.accept(from: descriptor) }
        listener.activate()
    }

    deinit { stop() }

    func start(owner: @escaping (UfragKey) -> ((AcceptedStream) -> Void)?) { self.owner = owner }

    func stop() {
        resume()
        listener.cancel()
        for arrival in arrivals { arrival.source.cancel() }
        arrivals = []
    }

    private func accept(from listening: Int32) {
        let descriptor = martlet_accept(listening)
        guard descriptor >= 0 else { return errno == EMFILE || errno == ENFILE ? pause() : () }
        guard let local = try? SocketAddress(ofSocket: descriptor),
            let remote = SocketAddress(peerOf: descriptor)
        else {
            close(descriptor)
            return
        }
        lastNumber = lastNumber == .max ? 1 : lastNumber + 1
        let number = lastNumber
        let path = Path(remote: remote, local: local.ip, stream: number)
        let arrival = Arrival(
            source: DispatchSource.makeReadSource(fileDescriptor: descriptor, queue: queue),
            stream: AcceptedStream(descriptor: descriptor, path: path, received: []))
        arrival.source.setEventHandler { [weak self] in self?.read(number) }
        arrival.source.setCancelHandler { [weak self] in
            if let self { finish(arrival) } else { close(descriptor) }
        }
        arrival.source.activate()
        if arrivals.count == Self.limit { arrivals.removeFirst().source.cancel() }
        arrivals.append(arrival)
        queue.asyncAfter(deadline: .now() + Self.patience) { [weak self] in self?.stopReading(number) }
    }

    /// Without a descriptor to accept it with, the waiting connection would wake the queue without end.
    private func pause() {
        isPaused = true
        listener.suspend()
        queue.asyncAfter(deadline: .now() + .milliseconds(100)) { [weak self] in self?.resume() }
    }

    private func resume() {
        if isPaused { listener.resume() }
        isPaused = false
    }

    private func read(_ number: UInt32) {
        guard let arrival = arrivals.first(where: { $0.stream.path.stream == number }) else { return }
        var buffer = [UInt8](repeating: 0, count: FramedStream.maximumFrameSize)
        let count = recv(arrival.stream.descriptor, &buffer, buffer.count, 0)
        if count < 0, errno == EAGAIN || errno == EINTR { return }
        arrival.stream.received += buffer.prefix(max(0, count))
        let length = arrival.stream.received.withUnsafeBytes { Int($0.uint16(at: 0)) }
        if count <= 0 || length > FramedStream.maximumFrameSize || arrival.stream.received.count >= 2 + length
        {
            stopReading(number)
        }
    }

    private func stopReading(_ number: UInt32) {
        guard let index = arrivals.firstIndex(where: { $0.stream.path.stream == number }) else { return }
        arrivals.remove(at: index).source.cancel()
    }

    /// Only once Dispatch has let go of the descriptor may a worker have it.
    private func finish(_ arrival: Arrival) {
        let ufrag = arrival.stream.received.withUnsafeBytes {
            UfragKey(bindingRequest: $0.part(from: 2, length: Int($0.uint16(at: 0))))
        }
        if let take = ufrag.flatMap(owner) { take(arrival.stream) } else { close(arrival.stream.descriptor) }
    }
}
