import MartletCore
import MartletRTP

/// Loudness is in decibels above -127 dBov.
enum Loudness {
    /// -50 dBov: above a quiet room, and below a soft voice.
    static let sound = 77
    /// -35 dBov, ordinary speech: what a stream that tells no level is taken to have.
    static let unknown = 92
}

/// A stream's recent peak. It fades by the clock, because a silent sender may send nothing.
struct PeakLoudness {
    /// 25 dB a second, which holds a speaker's place through the pause between sentences.
    private static let fadePerDecibel = Interval.milliseconds(40)

    private var silentAt = Instant.distantPast

    func value(at now: Instant) -> Int {
        max(0, (silentAt - now).microseconds / Self.fadePerDecibel.microseconds)
    }

    mutating func note(_ level: AudioLevel?, now: Instant) {
        silentAt = max(
            silentAt, now + Self.fadePerDecibel * (level.map { Int($0.loudness) } ?? Loudness.unknown))
    }
}

/// Decides when to tell the room that a microphone carries sound.
struct VoiceDetector {
    private static let reportInterval = Interval.milliseconds(100)

    private var reportedAt = Instant.distantPast
    private var total = 0
    private var count = 0

    /// The mean loudness since the last report, if one is due.
    mutating func note(_ level: AudioLevel, now: Instant) -> UInt8? {
        // After a silence, only the present packet counts, so that its first sound is told at once.
        if now - reportedAt > Self.reportInterval * 2 { (total, count) = (0, 0) }
        total += Int(level.loudness)
        count += 1
        guard now - reportedAt >= Self.reportInterval, total / count >= Loudness.sound else { return nil }
        defer { (reportedAt, total, count) = (now, 0, 0) }
        return UInt8(total / count)
    }
}
