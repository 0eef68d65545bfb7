import Glibc
import MartletCore
import MartletSystem

/// A TCP connection that has shown which worker it is for, with what has been read from it.
struct AcceptedStream: Sendable {
    var descriptor: Int32
    var path: Path
    var received: [UInt8]
}

/// One worker's ICE-TCP connections (RFC 6544).
final class TCPStreams {
    /// A connection that no peer connection counts among its paths is closed within this.
    private static let sweepInterval = Interval.seconds(5)
    /// Several for each of the connections that a core can carry.
    private static let limit = 8192

    private let poller: Poller
    private var streams: [UInt32: FramedStream] = [:]
    private(set) var nextSweep = Instant.distantFuture

    init(poller: Poller) { self.poller = poller }

    /// Keeps the stream only if its first check makes it one that `isUsed`.
    func adopt(
        _ accepted: AcceptedStream, now: Instant, handle: (MutableBytes, Path) -> Void, isUsed: (Path) -> Bool
    ) {
        // A connection has only a few paths, so whoever opens thousands loses all but those.
        if streams.count >= Self.limit { streams = streams.filter { isUsed($1.path) } }
        let stream = FramedStream(accepted)
        guard streams.count < Self.limit, stream.handleFrames(handle), isUsed(stream.path), watch(stream)
        else { return }
        streams[accepted.path.stream] = stream
        nextSweep = min(nextSweep, now + Self.sweepInterval)
    }

    /// For a stream that the poller has found ready.
    func serve(_ number: UInt32, handle: (MutableBytes, Path) -> Void) {
        guard let stream = streams[number] else { return }
        if stream.read(), stream.handleFrames(handle) { flush(stream) } else { streams[number] = nil }
    }

    /// Sends those that are for a stream, and returns how many of them were refused.
    func send(_ datagrams: UnsafeBufferPointer<Outbox.Datagram>) -> Int {
        var refused = 0
        for index in datagrams.indices where datagrams[index].path.stream != 0 {
            let number = datagrams[index].path.stream
            guard let stream = streams[number] else {
                refused += 1
                continue
            }
            if !stream.append(datagrams[index].bytes) { refused += 1 }
            let isLast = index + 1 == datagrams.count || datagrams[index + 1].path.stream != number
            if isLast, !stream.isBlocked { flush(stream) }
        }
        return refused
    }

    func closeUnused(now: Instant, isUsed: (Path) -> Bool) {
        guard now >= nextSweep else { return }
        // Filtering allocates, so it waits until there is something to close.
        if streams.values.contains(where: { !isUsed($0.path) }) {
            streams = streams.filter { isUsed($1.path) }
        }
        nextSweep = streams.isEmpty ? .distantFuture : now + Self.sweepInterval
    }

    private func flush(_ stream: FramedStream) {
        let wasBlocked = stream.isBlocked
        stream.flush()
        if stream.isBlocked != wasBlocked { _ = watch(stream) }
    }

    private func watch(_ stream: FramedStream) -> Bool {
        (try? poller.watch(stream.descriptor, tag: UInt64(stream.path.stream), orWritable: stream.isBlocked))
            != nil
    }
}
