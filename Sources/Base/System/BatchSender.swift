import CSystem
import Glibc
import MartletCore

/// Gives the kernel many datagrams a call, and a run of equal ones to one peer as a single message.
package struct BatchSender: ~Copyable {
    /// Returns how many messages it sent, or the negated `errno` of the first.
    package typealias SystemCall = (UnsafeBufferPointer<martlet_message>) -> Int

    /// Keeps a message under UDP's 64 kB, and under the kernel's limit of 64 segments.
    private static var maximumSegments: Int { 32 }

    /// Some drivers and tunnels refuse `UDP_SEGMENT`, and only say so when it is used.
    package private(set) var canSegment = true

    private let namesSource: Bool
    private let call: SystemCall
    private let messages = UnsafeMutableBufferPointer<martlet_message>.allocate(capacity: Int(MARTLET_BATCH))
    private var count = 0

    package init(namesSource: Bool, call: @escaping SystemCall) {
        self.namesSource = namesSource
        self.call = call
        messages.initialize(repeating: martlet_message())
    }

    deinit { messages.deallocate() }

    /// The datagrams must lie end to end, as an outbox's do. Returns how many were refused.
    package mutating func send(_ datagrams: UnsafeBufferPointer<Outbox.Datagram>) -> Int {
        var (start, refused) = (0, 0)
        while start < datagrams.count {
            let run = runLength(in: datagrams, from: start)
            let (first, last) = (datagrams[start], datagrams[start + run - 1])
            start += run
            guard first.path.stream == 0 else { continue }
            messages[count] = martlet_message(
                bytes: UnsafeMutableRawPointer(mutating: first.bytes.baseAddress),
                length: UInt32(first.bytes.count * (run - 1) + last.bytes.count),
                segment_size: run > 1 ? UInt16(first.bytes.count) : 0, remote_port: first.path.remote.port,
                remote: first.path.remote.ip.v6, local: (namesSource ? first.path.local : .any).v6,
                waited_microseconds: 0)
            count += 1
            if count == messages.count { refused += flush() }
        }
        return refused + flush()
    }

    /// All of a run must be the size of its first, but for the last, which may be smaller.
    private func runLength(in datagrams: UnsafeBufferPointer<Outbox.Datagram>, from start: Int) -> Int {
        let first = datagrams[start]
        let limit = canSegment ? min(datagrams.count - start, Self.maximumSegments) : 1
        var length = 1
        while length < limit {
            let next = datagrams[start + length]
            guard next.bytes.count <= first.bytes.count, !next.bytes.isEmpty, next.path == first.path else {
                break
            }
            length += 1
            if next.bytes.count < first.bytes.count { break }
        }
        return length
    }

    private mutating func flush() -> Int {
        var (done, refused) = (0, 0)
        while done < count {
            let result = call(UnsafeBufferPointer(rebasing: messages[done..<count]))
            if result > 0 {
                done += result
                continue
            }
            let failed = messages[done]
            done += 1
            guard failed.segment_size > 0 else {
                refused += 1
                continue
            }
            let refusedSingly = sendSingly(failed)
            // EINVAL also comes of one bad address, which must not slow everyone else down.
            if result == -EIO || result == -EINVAL, refusedSingly == 0 { canSegment = false }
            refused += refusedSingly
        }
        count = 0
        return refused
    }

    private func sendSingly(_ run: martlet_message) -> Int {
        var refused = 0
        for offset in stride(from: 0, to: Int(run.length), by: Int(run.segment_size)) {
            var single = run
            single.bytes += offset
            single.length = min(UInt32(run.segment_size), run.length - UInt32(offset))
            single.segment_size = 0
            if withUnsafePointer(to: single, { call(UnsafeBufferPointer(start: $0, count: 1)) }) <= 0 {
                refused += 1
            }
        }
        return refused
    }
}
