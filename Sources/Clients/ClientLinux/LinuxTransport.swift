import Dispatch
import FoundationEssentials
import MartletClient
import MartletHTTP
import Synchronization

/// Reaches the server on Linux, where `URLSession` has no working WebSocket.
public struct LinuxTransport: SignalingTransport {
    private let client: HTTPClient

    /// Over HTTPS it trusts the authorities in the PEM file `caFile`, or without one those of the system.
    public init(caFile: String? = nil) {
        client = HTTPClient(queue: DispatchQueue(label: "martlet.client.signaling"), caFile: caFile)
    }

    /// Makes the request on a connection of its own.
    public func send(
        _ method: String, to url: URL, headers: [String: String], body: Data?
    ) async throws -> (status: Int, body: Data) {
        var fields: HTTPHeaders = [:]
        for (name, value) in headers { fields.add(name, value) }
        let response = try await client.send(
            method, to: url.absoluteString, headers: fields, body: Array(body ?? Data()))
        return (response.status, Data(response.body))
    }

    /// Opens a WebSocket.
    public func openSocket(
        to url: URL, sending outgoing: AsyncStream<String>
    ) -> AsyncThrowingStream<String, any Error> {
        let (incoming, arrivals) = AsyncThrowingStream<String, any Error>.makeStream()
        let isAbandoned = Flag()
        arrivals.onTermination = { _ in isAbandoned.raise() }
        client.openWebSocket(at: url.absoluteString) { [queue = client.queue] result in
            switch result {
            case .failure(let error):
                arrivals.finish(throwing: error)
            case .success(let socket):
                // An attempt that was given up while it connected would, if it spoke, displace a later one.
                guard !isAbandoned.isRaised else { return socket.close() }
                socket.onText = { arrivals.yield($0) }
                socket.onClose = { closure in
                    arrivals.finish(throwing: closure.reason.isEmpty ? nil : NetworkError(closure.reason))
                }
                Task {
                    for await text in outgoing { queue.async { socket.send(text) } }
                    queue.async { socket.close() }
                }
            }
        }
        return incoming
    }
}

private final class Flag: Sendable {
    private let value = Atomic(false)

    var isRaised: Bool { value.load(ordering: .relaxed) }

    func raise() { value.store(true, ordering: .relaxed) }
}
