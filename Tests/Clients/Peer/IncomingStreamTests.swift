import MartletCore
import MartletNegotiation
import MartletRTP
import MartletTestSupport
import Testing

@testable import MartletPeer

/// A layer's packets, handed to a stream in whatever order a test likes.
private final class Wire {
    let layer: OutgoingLayer
    let stream: IncomingStream
    var frames: [ReceivedFrame] = []
    var now = Instant.zero
    private var frameCount: UInt8 = 0

    init(_ codec: Codec = .vp8) {
        var random = SeededRandom(seed: 1)
        let format = PayloadFormat(codec: codec, payloadType: 96)
        let line = MediaLine(
            mid: "0", isVideo: codec.isVideo, direction: .recvonly, formats: [format],
            extensions: ExtensionIDs(), feedback: [.nack, .pli])
        layer = OutgoingLayer(rid: nil, codec: codec, using: &random)
        stream = IncomingStream(answered: line, format: format, ssrc: layer.ssrc)
    }

    /// Each frame is filled with its number, counting from 1.
    var numbers: [UInt8] { frames.map { $0.data[1] } }

    func video(isKey: Bool = false, temporal: UInt8 = 0, isSync: Bool = false, size: Int = 100) -> [[UInt8]] {
        var packets: [[UInt8]] = []
        var frame = nextFrame(size: size)
        (frame.data[0], frame.temporal, frame.isSync) = (isKey ? 0 : 1, temporal, isSync)
        layer.packetize(video: frame, payloadType: 96) { packets.append(Self.bytes(of: $0)) }
        return packets
    }

    func audio() -> [UInt8] {
        var packet: [UInt8] = []
        layer.packetize(audio: nextFrame(size: 10), payloadType: 96) { packet = Self.bytes(of: $0) }
        return packet
    }

    func deliver(_ packets: [[UInt8]], thenWait wait: Interval = .zero) {
        for packet in packets {
            packet.withUnsafeBytes { stream.receive(RTPPacket($0)!, now: now) }
            stream.release(into: &frames, now: now)
        }
        now += wait
        stream.release(into: &frames, now: now)
    }

    func requests() -> (nacks: Int, keyFrames: Int) {
        var counts = (nacks: 0, keyFrames: 0)
        [UInt8].written { stream.writeRequests(to: &$0, from: 1, now: now) }.withUnsafeBytes { packet in
            _ = RTCP.read(packet) { if case .nack = $0 { counts.nacks += 1 } else { counts.keyFrames += 1 } }
        }
        return counts
    }

    private func nextFrame(size: Int) -> EncodedFrame {
        frameCount += 1
        return EncodedFrame(
            data: .init(repeating: frameCount, count: size),
            capturedAt: .zero + .milliseconds(20) * Int(frameCount))
    }

    private static func bytes(of packet: OutgoingLayer.Packet) -> [UInt8] {
        .written {
            $0.append(packet.header)
            $0.appendPayload(of: packet)
        }
    }
}

struct IncomingStreamTests {
    @Test(arguments: UInt64(1)...10)
    func framesComeWholeAndInOrderHoweverTheirPacketsAreShuffledAndRepeated(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        let wire = Wire()
        let sizes = (0..<20).map { _ in Int.random(in: 2...5000, using: &random) }
        let packets = sizes.enumerated().flatMap { wire.video(isKey: $0 == 0, size: $1) }
        wire.deliver((packets + packets.suffix(10)).shuffled(using: &random))
        #expect(wire.numbers == Array(1...20))
        #expect(wire.frames.map(\.data.count) == sizes)
        #expect(wire.stream.counts.duplicates == 10)
        #expect(packets.allSatisfy { $0.count <= PeerEndpoint.maximumPacketSize })
    }

    @Test func aLostUpperLayerFrameCostsOnlyTheFramesThatMayNeedIt() {
        let wire = Wire()
        wire.deliver(wire.video(isKey: true))
        _ = wire.video(temporal: 1, isSync: true)
        let rest = [
            wire.video(temporal: 2), wire.video(), wire.video(temporal: 1), wire.video(),
            wire.video(temporal: 1, isSync: true),
        ]
        wire.deliver(Array(rest.joined()))
        #expect(wire.numbers == [1] && wire.requests() == (1, 0))
        wire.deliver([], thenWait: .seconds(1))
        #expect(wire.numbers == [1, 4, 6, 7] && wire.requests().keyFrames == 0)
    }

    @Test func aLostBaseFrameHoldsAllBackAndAsksForAKeyFrame() {
        let wire = Wire()
        wire.deliver(wire.video(isKey: true))
        wire.deliver(
            wire.video(size: 3000).dropLast() + wire.video(temporal: 1, isSync: true) + wire.video(),
            thenWait: .seconds(1))
        #expect(wire.numbers == [1] && wire.requests().keyFrames == 1)
        wire.deliver(wire.video(isKey: true) + wire.video())
        #expect(wire.numbers == [1, 5, 6])
    }

    @Test func aStreamThatOpensWithoutAKeyFrameAsksForOne() {
        let wire = Wire()
        wire.deliver(
            wire.video(isKey: true, size: 3000).dropFirst() + wire.video(), thenWait: .milliseconds(200))
        #expect(wire.numbers == [] && wire.requests().keyFrames == 1)
    }

    @Test func audioWaitsBrieflyAndThenCountsWhatIsLost() {
        let wire = Wire(.opus)
        let packets = (1...5).map { _ in wire.audio() }
        wire.deliver([packets[0], packets[2], packets[1], packets[4]], thenWait: .milliseconds(150))
        wire.deliver([packets[3]])
        #expect(wire.numbers == [1, 2, 3, 5] && wire.frames.map(\.lostBefore) == [0, 0, 0, 1])
        #expect(wire.stream.counts.late == 1 && wire.stream.counts.lost == 1)
    }

    @Test func aSenderReportGivesEachFrameItsCaptureTime() {
        let wire = Wire(.opus)
        wire.deliver([wire.audio()])
        wire.stream.record(
            wire.layer.report(wallClock: NTPTime(sinceEpoch: .seconds(101)), now: .zero + .seconds(1)),
            now: .zero)
        wire.deliver([wire.audio()])
        #expect(wire.frames.map(\.captureTime) == [nil, .milliseconds(100_040)])
    }
}
