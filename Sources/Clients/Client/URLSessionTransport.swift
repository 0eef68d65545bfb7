// On Linux URLSession has no working WebSocket, and would add all of Foundation to every program. The flag
// lets the tests compile this file there all the same.
#if !os(Linux) || MARTLET_URLSESSION
    import Foundation

    #if canImport(FoundationNetworking)
        import FoundationNetworking
    #endif

    /// Reaches the server by `URLSession`. It is compiled in Martlet's tests, but not run.
    public struct URLSessionTransport: SignalingTransport {
        /// The roster of a large room is far more than the default of 1 MB.
        private static let maximumMessageSize = 16 << 20

        private let session: URLSession

        /// Pass a session of your own to pin a certificate or to set a proxy.
        public init(session: URLSession = .shared) { self.session = session }

        /// Makes the request as a data task.
        public func send(
            _ method: String, to url: URL, headers: [String: String], body: Data?
        ) async throws -> (status: Int, body: Data) {
            var request = URLRequest(url: url, cachePolicy: .reloadIgnoringLocalCacheData)
            request.httpMethod = method
            request.allHTTPHeaderFields = headers
            request.httpBody = body
            let (data, response) = try await session.data(for: request)
            return ((response as? HTTPURLResponse)?.statusCode ?? 0, data)
        }

        /// Opens a `URLSessionWebSocketTask`.
        public func openSocket(
            to url: URL, sending outgoing: AsyncStream<String>
        ) -> AsyncThrowingStream<String, any Error> {
            let socket = session.webSocketTask(with: url)
            socket.maximumMessageSize = Self.maximumMessageSize
            socket.resume()
            let (incoming, arrivals) = AsyncThrowingStream<String, any Error>.makeStream()
            Task {
                // A failed send also fails `receive`, which reports it.
                for await text in outgoing { try? await socket.send(.string(text)) }
                socket.cancel(with: .normalClosure, reason: nil)
            }
            Task {
                do {
                    while true {
                        if case .string(let text) = try await socket.receive() { arrivals.yield(text) }
                    }
                } catch {
                    arrivals.finish(throwing: error)
                }
            }
            // A send on a dead network may never return, and must not keep an abandoned socket open.
            arrivals.onTermination = { _ in socket.cancel(with: .goingAway, reason: nil) }
            return incoming
        }
    }
#endif
