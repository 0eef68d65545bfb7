import MartletCore
import MartletTestMedia

/// What one bot has received from one participant, and what was wrong with it. It does no I/O.
struct Watch {
    /// Longer than a key frame's repair on a poor link, or a busy machine's hiccup.
    static let longestStall = Interval.seconds(2)
    /// Opus hides less than this.
    static let mostLostAudioPercent = 5.0

    let participantId: String
    private let signature: Signature?
    private(set) var audio: [StreamKind: AudioMeter] = [:]
    private(set) var video: [StreamKind: VideoMeter] = [:]

    /// Only a bot's media can be checked against a tone and a pattern. Anyone else's is just decoded.
    init(participantId: String, isBot: Bool) {
        self.participantId = participantId
        signature = isBot ? Signature(participantId: participantId) : nil
    }

    /// Says whether frames of a kind should be arriving. It must come before the kind's first frame.
    mutating func expect(_ kind: StreamKind, _ isDue: Bool, now: Interval) throws(CodecError) {
        if kind.isVideo {
            if video[kind] == nil {
                video[kind] = try VideoMeter(expecting: kind == .video ? signature : nil)
            }
            video[kind]?.flow.setDue(isDue, now: now)
        } else {
            if audio[kind] == nil {
                audio[kind] = try AudioMeter(expecting: kind == .audio ? signature : nil)
            }
            audio[kind]?.flow.setDue(isDue, now: now)
        }
    }

    mutating func seatPassedOn(_ kind: StreamKind) {
        audio[kind]?.strangers.seatPassedOn()
        video[kind]?.strangers.seatPassedOn()
    }

    /// Returns false if a key frame is needed.
    mutating func add(_ arrival: Arrival, kind: StreamKind) -> Bool {
        audio[kind]?.add(arrival)
        let lastBeep = audio[.audio]?.lastBeep
        return video[kind]?.add(arrival, lastBeep: lastBeep) ?? true
    }

    /// `patience` is how long a stream may take to begin, and `known` are the IDs that a pattern may name.
    func report(to receiver: String, name: String, known: [String], patience: Interval, now: Interval)
        -> [StreamReport]
    {
        StreamKind.allCases.compactMap { kind in
            guard let flow = audio[kind]?.flow ?? video[kind]?.flow else { return nil }
            var report = StreamReport(
                receiver: receiver, from: participantId, name: name, kind: kind, frames: flow.count)
            let (wait, stall) = (flow.longestEmptySpell(now: now), flow.longestStall(now: now))
            report.longestStallMs = stall.milliseconds
            if wait >= patience { report.faults.append("nothing arrived in \(wait.text)") }
            // A screen that does not change sends nothing.
            if stall > Self.longestStall, kind != .share {
                report.faults.append("it stopped for \(stall.text)")
            }
            if let meter = audio[kind] { describe(meter, in: &report) }
            if let meter = video[kind] { describe(meter, in: &report, known: known) }
            if report.damagedFrames > 0 {
                report.faults.append("\(report.damagedFrames) frames were damaged")
            }
            return report
        }
    }

    private func describe(_ meter: AudioMeter, in report: inout StreamReport) {
        let lostPercent = 100 * Double(meter.lost) / Double(max(meter.lost + meter.flow.count, 1))
        (report.damagedFrames, report.lostAudioPercent) = (meter.damaged, lostPercent.tenths)
        (report.pitchHz, report.peakLoudness) = (
            meter.pitch.map { Int($0.rounded()) }, (meter.loudest * 1000).rounded() / 1000
        )
        if lostPercent > Self.mostLostAudioPercent { report.faults.append("\(lostPercent.tenths)% was lost") }
        guard let signature, report.kind == .audio else { return }
        report.isVerified = meter.recognised > 0 && meter.strangers.count == 0
        if meter.strangers.count > 0 {
            report.faults.append(
                "\(meter.strangers.count) packets carried another tone than \(signature.pitch) Hz")
        } else if meter.recognised == 0, meter.flow.count > 25 {
            report.faults.append("it carried no tone")
        }
    }

    private func describe(_ meter: VideoMeter, in report: inout StreamReport, known: [String]) {
        (report.width, report.height) = (meter.size.map { Int($0.width) }, meter.size.map { Int($0.height) })
        (report.sizeChanges, report.frameRate) = (meter.sizeChanges, meter.flow.rate?.tenths)
        (report.freezes, report.damagedFrames, report.delayMs) = (
            meter.flow.freezes, meter.damaged, meter.delay.median
        )
        (report.offsetMs, report.worstOffsetMs) = (meter.offset.median, meter.offset.farthestFromZero)
        report.isVerified = report.delayMs != nil && meter.strangers.count == 0
        guard meter.strangers.count > 0 else { return }
        let owner = known.first { Signature(participantId: $0) == meter.stranger }?.debugDescription
        report.faults.append(
            "\(meter.strangers.count) frames carried the pattern of \(owner ?? "someone else")")
    }
}

extension Double {
    fileprivate var tenths: Double { (self * 10).rounded() / 10 }
}

extension Interval {
    fileprivate var text: String { "\(seconds.tenths) s" }
}
