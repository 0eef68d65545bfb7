import MartletCore
import MartletRTP
import MartletTestMedia
import Testing

@testable import MartletBot
@testable import MartletClientLinux
@testable import MartletPeer

/// Three seconds of a bot's real tone and pattern on their way to a `Watch`, on a virtual clock.
private struct Delivery {
    static let start = Interval.seconds(1_800_000_000)

    var sender = "ann"
    var delay = Interval.milliseconds(80)
    /// How wrong the sender reports are: for both streams, as when clocks differ, and for video alone.
    var clockError = Interval.zero
    var videoSkew = Interval.zero
    var losesFrame: (Int) -> Bool = { _ in false }
    var losesPacket: (Int) -> Bool = { _ in false }
    var seatPassesOn = false
    var seconds = 3

    func reports() throws -> (audio: StreamReport, video: StreamReport) {
        let signature = Signature(participantId: sender)
        let tone = try Tone(signature)
        let layer = PatternLayer(
            signature, size: .init(width: 160, height: 90), frameRate: 10, isLooped: false)
        var watch = Watch(participantId: "ann", isBot: true)
        for kind in [StreamKind.audio, .video] { try watch.expect(kind, true, now: Self.start) }

        var lost = 0
        for packet in 0..<seconds * 50 {
            let made = Self.start + Tone.packetLength * packet
            func deliver(_ bytes: [UInt8], _ kind: StreamKind, skew: Interval, lost: Int) {
                let arrival = Arrival(
                    bytes: bytes, time: made + delay, captureTime: made + clockError + skew, lostBefore: lost)
                _ = watch.add(arrival, kind: kind)
            }
            if losesPacket(packet) {
                lost += 1
            } else {
                deliver(tone.packet(packet).bytes, .audio, skew: .zero, lost: lost)
                lost = 0
            }
            guard packet.isMultiple(of: 5) else { continue }
            let frame = try layer.frame(made.milliseconds * 30 / 1000)
            if !losesFrame(packet / 5) { deliver(frame.bytes, .video, skew: videoSkew, lost: 0) }
        }
        if seatPassesOn { for kind in [StreamKind.audio, .video] { watch.seatPassedOn(kind) } }
        let reports = watch.report(
            to: "Bot", name: "Ann", known: ["ann", "bob"], patience: .seconds(2),
            now: Self.start + .seconds(seconds) + delay)
        return (reports[0], reports[1])
    }
}

@Suite struct WatchTests {
    @Test(arguments: [(0, 0), (0, 120), (0, -70), (86_400_490, 30)])
    func delayAndOffsetAreReadFromTheMedia(clockError: Int, skew: Int) throws {
        let (audio, video) = try Delivery(
            clockError: .milliseconds(clockError), videoSkew: .milliseconds(skew)
        ).reports()
        #expect(audio.isVerified && video.isVerified && audio.faults + video.faults == [])
        #expect(video.delayMs == 80 && video.offsetMs == skew && video.worstOffsetMs == skew)
        #expect(video.frameRate == 10 && video.freezes == 0 && video.width == 160)
    }

    @Test func someoneElsesToneAndPatternAreFaults() throws {
        let (audio, video) = try Delivery(sender: "bob").reports()
        #expect(audio.faults.count == 1 && !audio.isVerified)
        #expect(video.faults == [#"30 frames carried the pattern of "bob""#])
    }

    @Test(arguments: [1, 3])
    func onlyTheLastMomentsOfASeatThatPassesOnAreForgiven(seconds: Int) throws {
        let (audio, video) = try Delivery(sender: "bob", seatPassesOn: true, seconds: seconds).reports()
        #expect(video.faults.isEmpty == (seconds == 1))
        #expect(!audio.isVerified && !video.isVerified)
    }

    @Test func aFrameWithoutItsReferenceIsDamaged() throws {
        let video = try Delivery(losesFrame: { $0 == 8 }).reports().video
        #expect(video.damagedFrames > 0 && video.faults == ["\(video.damagedFrames) frames were damaged"])
    }

    @Test func aFreezeIsCountedAndALongOneIsAFault() throws {
        let frozen = try Delivery(losesFrame: { (9...11).contains($0) }).reports().video
        #expect(frozen.freezes == 1 && frozen.longestStallMs == 400 && frozen.faults == [])
        #expect(try Delivery(losesFrame: { $0 > 4 }).reports().video.faults == ["it stopped for 2.6 s"])
        #expect(
            try Delivery(losesFrame: { _ in true }).reports().video.faults == ["nothing arrived in 3.1 s"])
    }

    @Test func lostAudioIsCountedAndTooMuchIsAFault() throws {
        let slight = try Delivery(losesPacket: { $0 % 50 == 30 }).reports().audio
        #expect(slight.lostAudioPercent == 2 && slight.faults == [])
        #expect(try Delivery(losesPacket: { $0 % 10 == 5 }).reports().audio.faults == ["10.0% was lost"])
    }
}

@Suite struct SeatGateTests {
    func gate(holding frames: [(timestamp: UInt32, isKey: Bool)]) -> SeatGate {
        var gate = SeatGate()
        for (timestamp, isKey) in frames {
            gate.add(
                ReceivedFrame(
                    mid: "1", isVideo: true, data: [], timestamp: RTPTimestamp(timestamp), arrivedAt: .zero,
                    isKeyFrame: isKey))
        }
        return gate
    }

    @Test func framesWaitForTheRouteAndTheLastOccupantsAreDroppedAcrossTheWrap() {
        var gate = gate(holding: [(.max - 3000, true), (20, true), (3020, false)])
        #expect(gate.take().frames.isEmpty)
        gate.fromTimestamp = .max - 10
        #expect(gate.take().frames.map(\.timestamp.rawValue) == [20, 3020])
    }

    @Test func anOccupantWhoseKeyFrameHasGoneNeedsAnother() {
        var gate = gate(holding: (0...UInt32(SeatGate.maximumWaiting)).map { ($0, $0 == 0) })
        gate.fromTimestamp = 0
        let taken = gate.take()
        #expect(taken.frames.isEmpty && taken.needsKeyFrame)
    }
}
