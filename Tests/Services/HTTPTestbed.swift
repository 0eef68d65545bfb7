import Dispatch
import MartletCore
import MartletSystem

@testable import MartletHTTP

/// A server on loopback. `/socket` echoes messages, `?size=N` gives N bytes, and any other path echoes the request.
final class HTTPTestbed: @unchecked Sendable {
    let queue = DispatchQueue(label: "testbed")
    /// How each of the server's WebSockets ended.
    let closures: AsyncStream<WebSocket.Closure>
    private let server: HTTPServer
    private var sockets: [WebSocket] = []
    private var requestCount = 0

    var port: UInt16 { server.address.port }

    init(tls: TLSContext? = nil, limits adjust: (inout HTTPLimits) -> Void = { _ in }) throws {
        var limits = HTTPLimits()
        adjust(&limits)
        server = try HTTPServer(
            address: SocketAddress(ip: .loopback, port: 0), tls: tls, limits: limits, queue: queue)
        let (closures, closed) = AsyncStream<WebSocket.Closure>.makeStream()
        self.closures = closures
        server.handler = { [weak self] request, reply in
            self?.requestCount += 1
            if let size = request.query["size"].flatMap({ Int($0) }) {
                return reply(.response(HTTPResponse(status: 200, body: Array(repeating: 0, count: size))))
            }
            guard request.path == ["socket"] else {
                let echo = "<\(request.method) \(request.path.joined(separator: "|")) \(request.text)>"
                return reply(.response(HTTPResponse(type: request.query["type"] ?? "text/plain", text: echo)))
            }
            reply(
                .webSocket { socket in
                    self?.sockets.append(socket)
                    socket.onText = { socket.send($0) }
                    socket.onClose = { closed.yield($0) }
                })
        }
        queue.sync { server.start() }
    }

    deinit {
        nonisolated(unsafe) let server = server
        queue.async { server.stop() }
    }

    var requestsTaken: Int { queue.sync { requestCount } }

    func broadcast(_ text: String) { queue.async { for socket in self.sockets { socket.send(text) } } }

    /// Sends `bytes`, and returns all that comes back until the server closes.
    func exchange(_ bytes: some Sequence<UInt8>) async throws -> [UInt8] {
        let socket = try Endpoint(url: "http://127.0.0.1:\(port)").connect()
        return await exchange(Array(bytes), on: socket)
    }

    func exchange(_ bytes: [UInt8], on socket: Descriptor) async -> [UInt8] {
        return await withCheckedContinuation { continuation in
            queue.async { [self] in
                let channel = Channel(socket: socket, tls: nil, backlogLimit: .max, queue: queue)
                channel.reader = Collector(channel: channel) { continuation.resume(returning: $0) }
                channel.write(bytes)
            }
        }
    }

    func exchange(text: String) async throws -> String {
        String(decoding: try await exchange(text.utf8), as: UTF8.self)
    }

    /// The stream ends when the socket does.
    func openWebSocket(
        _ url: String? = nil, caFile: String? = nil
    ) async throws -> (socket: WebSocket, messages: AsyncStream<String>) {
        try await withCheckedThrowingContinuation { continuation in
            HTTPClient(queue: queue, caFile: caFile).openWebSocket(at: url ?? "ws://127.0.0.1:\(port)/socket")
            { result in
                let (messages, arrived) = AsyncStream<String>.makeStream()
                if case .success(let socket) = result {
                    socket.onText = { arrived.yield($0) }
                    socket.onClose = { _ in arrived.finish() }
                }
                continuation.resume(with: result.map { ($0, messages) })
            }
        }
    }
}

private final class Collector: ChannelReader {
    private let channel: Channel
    private let done: ([UInt8]) -> Void
    private var all: [UInt8] = []

    init(channel: Channel, done: @escaping ([UInt8]) -> Void) {
        self.channel = channel
        self.done = done
    }

    func received(_ bytes: Bytes) { all += bytes }
    func inputEnded() { channel.close() }
    func closed(_ error: NetworkError?) { done(all) }
}

extension AsyncStream {
    func first() async -> Element? { await first { _ in true } }
}
