import MartletCore
import MartletFeedback
import MartletMessages
import MartletRTP

/// One RTP stream of a publication: a simulcast layer, or the only one.
final class Encoding {
    /// Chromium's first report on audio can take five seconds. Some publishers send none.
    private static let reportPatience = Interval.seconds(6)

    let index: UInt8
    let rid: WireText?
    var ssrc: UInt32?
    var rtxSSRC: UInt32?
    let createdAt: Instant

    var losses = LossTracker()
    var statistics: ReceptionStatistics
    var keyFrames = KeyFrameLimiter()
    var firNumber: UInt8 = 0
    var meter = LayerMeter()
    var video: VideoReader
    private(set) var clock: CaptureClock?

    private let epoch: Int
    private var pictureID: UInt16 = 0

    init(index: Int, description: SourceDescription.Encoding, codec: Codec, epoch: Int, now: Instant) {
        self.index = UInt8(index)
        self.epoch = epoch
        rid = description.rid.map(WireText.init)
        (ssrc, rtxSSRC, createdAt) = (description.ssrc, description.rtxSSRC, now)
        statistics = ReceptionStatistics(clockRate: codec.clockRate)
        video = VideoReader(codec: codec)
    }

    /// Nil if the packet has come before.
    func number(_ sequence: SequenceNumber, isRepair: Bool, now: Instant) -> Int? {
        losses.record(sequence, isRepair: isRepair, now: now).map { $0 + epoch << 32 }
    }

    /// Returns true if this is the first that is known of the clock.
    func guessClock(_ timestamp: RTPTimestamp, arrival: Instant) -> Bool {
        guard let guess = clock else {
            clock = CaptureClock(timestamp: timestamp, instant: arrival, epoch: epoch)
            return true
        }
        if !guess.isSettled, arrival - guess.instant > Self.reportPatience { clock?.isSettled = true }
        return false
    }

    func setClock(_ timestamp: RTPTimestamp, captured: Instant) {
        clock = CaptureClock(timestamp: timestamp, instant: captured, isSettled: true, epoch: epoch)
    }

    /// Copies a payload, with a 7-bit picture ID made 15 bits wide, so that all outlets write the one form.
    func copy(_ payload: Bytes, numbering: inout PictureNumbering, to writer: inout ByteWriter) {
        guard !numbering.isWide, let narrow = numbering.pictureID(in: payload) else {
            return writer.append(bytes: payload)
        }
        let step = Int8(truncatingIfNeeded: (narrow &- pictureID) << 1) >> 1
        pictureID &+= UInt16(truncatingIfNeeded: step)
        let offset = Int(numbering.pictureIDOffset)
        writer.append(bytes: payload.part(from: 0, length: offset))
        writer.append(0x8000 | pictureID)
        writer.append(bytes: payload.part(from: offset + 1))
        numbering.isWide = true
        if numbering.baseIndexOffset > 0 { numbering.baseIndexOffset += 1 }
    }
}
