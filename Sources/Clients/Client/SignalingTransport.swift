#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// How the client reaches the server: `URLSessionTransport` on Apple's systems, `LinuxTransport` on Linux.
///
/// A transport only carries. Time-outs, pings and reconnection are the client's business.
public protocol SignalingTransport: Sendable {
    /// Makes one HTTP request. It throws only if no answer came, whatever the status.
    func send(
        _ method: String, to url: URL, headers: [String: String], body: Data?
    ) async throws -> (status: Int, body: Data)

    /// Opens a WebSocket, sends it each text of `outgoing` in order, and closes it when `outgoing` ends.
    ///
    /// - Returns: The texts that arrive. They end when the socket closes, by throwing if it failed.
    func openSocket(
        to url: URL, sending outgoing: AsyncStream<String>
    ) -> AsyncThrowingStream<String, any Error>
}
