import Glibc
import MartletCore
import MartletSystem

/// Datagrams over one TCP connection, each after its length (RFC 4571 §2). It never waits for its peer.
final class FramedStream {
    static let maximumFrameSize = 1536
    private static let inputSize = 16 << 10
    private static let outputSize = 48 << 10
    /// Once this much waits for the peer, only small datagrams are taken: audio, reports and checks.
    private static let videoAllowance = 32 << 10
    private static let smallDatagram = 400
    /// Keeps a stalled peer's backlog out of the kernel, where nothing could be dropped from it.
    private static let unsentInKernel = 32 << 10

    let descriptor: Int32
    let path: Path
    /// Whether the kernel has refused to take more.
    private(set) var isBlocked = false

    private var input = ByteWriter(.allocate(byteCount: inputSize, alignment: 8))
    private var output = ByteWriter(.allocate(byteCount: outputSize, alignment: 8))
    /// SRTP decrypts in place, and wants its packet to start on a word.
    private let frame = MutableBytes.allocate(byteCount: maximumFrameSize, alignment: 8)

    init(_ accepted: AcceptedStream) {
        (descriptor, path) = (accepted.descriptor, accepted.path)
        accepted.received.withUnsafeBytes { input.append(bytes: $0) }
        SocketOptions(descriptor).set(TCP_NODELAY, level: IPPROTO_TCP)
        SocketOptions(descriptor).set(TCP_NOTSENT_LOWAT, level: IPPROTO_TCP, to: Self.unsentInKernel)
    }

    deinit {
        close(descriptor)
        for buffer in [input.buffer, output.buffer, frame] { buffer.deallocate() }
    }

    /// Returns false once the peer has gone.
    func read() -> Bool {
        let count = recv(descriptor, input.buffer.baseAddress?.advanced(by: input.count), input.room, 0)
        input.count += max(0, count)
        return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR))
    }

    /// Hands over the frames that are complete. Returns false at one too long to be WebRTC's.
    func handleFrames(_ handle: (MutableBytes, Path) -> Void) -> Bool {
        var offset = 0
        while offset + 2 <= input.count {
            let length = Int(input.written.uint16(at: offset))
            guard length <= Self.maximumFrameSize else { return false }
            guard offset + 2 + length <= input.count else { break }
            frame.copyMemory(from: input.written.part(from: offset + 2, length: length))
            handle(MutableBytes(rebasing: frame[..<length]), path)
            offset += 2 + length
        }
        Self.discard(offset, from: &input)
        return true
    }

    /// Returns false if the datagram had to be dropped.
    func append(_ datagram: Bytes) -> Bool {
        if output.count >= Self.videoAllowance, !isBlocked { write() }
        let isWelcome = output.count < Self.videoAllowance || datagram.count <= Self.smallDatagram
        guard isWelcome, output.room >= 2 + datagram.count else { return false }
        output.append(UInt16(datagram.count))
        output.append(bytes: datagram)
        return true
    }

    func flush() {
        write()
        isBlocked = output.count > 0
    }

    private func write() {
        guard output.count > 0 else { return }
        // A broken connection shows at the next read.
        let sent = send(descriptor, output.buffer.baseAddress, output.count, Int32(MSG_NOSIGNAL))
        Self.discard(max(0, sent), from: &output)
    }

    private static func discard(_ count: Int, from writer: inout ByteWriter) {
        writer.buffer.copyMemory(from: writer.written.part(from: count))
        writer.count -= count
    }
}
