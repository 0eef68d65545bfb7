import Dispatch
import FoundationEssentials
import MartletCore
import MartletPeer
import MartletRTP

/// One Opus packet or VP8 frame that arrived. Video starts with a key frame, and can always be decoded.
public struct IncomingFrame: Sendable {
    /// As the publisher's encoder gave them.
    public let bytes: [UInt8]
    /// For video: it needs no earlier frame.
    public let isKeyFrame: Bool
    /// At 48 kHz for sound, and 90 kHz for video. It wraps.
    public let rtpTimestamp: UInt32
    /// When it was captured, by the server's clock: play together what has the same time. Nil until the first
    /// sender report.
    public let captureTime: Date?
    /// When its last packet came.
    public let arrivedAt: DispatchTime
    /// How many packets just before it were lost beyond repair.
    public let lostBefore: Int

    package init(_ frame: ReceivedFrame) {
        (bytes, isKeyFrame, rtpTimestamp) = (frame.data, frame.isKeyFrame, frame.timestamp.rawValue)
        captureTime = frame.captureTime.map { Date(timeIntervalSince1970: ($0 - NTPTime.unixEpoch).seconds) }
        arrivedAt = DispatchTime(uptimeNanoseconds: UInt64(clamping: frame.arrivedAt.microseconds) * 1000)
        lostBefore = frame.lostBefore
    }
}

/// The frames of one stream, for as long as it keeps its seat. It is that stream's `track`.
public final class RemoteTrack: Sendable {
    let streamId: String
    let mid: String
    private let link: PeerLink

    init(streamId: String, mid: String, link: PeerLink) {
        self.streamId = streamId
        self.mid = mid
        self.link = link
    }

    /// Sets what is called with each frame, in order, on the engine's queue. Keep it short: packets wait.
    public func onFrame(_ handler: @escaping @Sendable (IncomingFrame) -> Void) {
        link.setHandler(handler, for: self)
    }

    /// Asks the publisher for a key frame, as after a decoder's failure.
    public func requestKeyFrame() { link.requestKeyFrame(mid: mid) }
}
