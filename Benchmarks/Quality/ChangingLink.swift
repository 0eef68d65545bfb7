import MartletCore
import MartletPeer
import MartletSimulator

/// One publisher and two viewers, of whom one has a link that narrows and widens again.
struct ChangingLink {
    static let wide = DataRate.kilobits(4000)
    static let narrow = DataRate.kilobits(400)

    let stage: Stage
    let publisher: SimulatedClient
    let viewer: SimulatedClient
    let bystander: SimulatedClient?

    init(seed: UInt64, hasBystander: Bool) throws {
        stage = try Stage(seed: seed)
        publisher = try stage.addPublisher()
        viewer = try stage.simulation.join("viewer") { $0.downlink.rate = Self.wide }
        bystander = hasBystander ? try stage.simulation.join("bystander") : nil
    }
}

extension Row {
    static let linkFalls = Row(title: "The link falls from 4 Mbit/s to 400 kbit/s") { seed in
        let call = try ChangingLink(seed: seed, hasBystander: true)
        let (stage, publisher, viewer) = (call.stage, call.publisher, call.viewer)
        stage.run(forSeconds: 8...12)
        let wasAtTop = viewer.video(from: publisher).last?.layer == Stage.topLayer
        let (fall, before) = (stage.now, viewer.receiver.counts)
        viewer.downlink.settings.rate = ChangingLink.narrow
        stage.run(for: .seconds(10))
        let end = stage.now
        // The last packets are still on their way.
        stage.run(for: .seconds(1))

        let audio = viewer.audio(from: publisher).filter { (fall..<end).contains($0.capturedAt) }
        let spoken = (end - fall).milliseconds / 20
        let repaired = viewer.audioMids.reduce(0) {
            $0 + (viewer.receiver.counts[$1]?.late ?? 0) - (before[$1]?.late ?? 0)
        }
        let video = viewer.video(from: publisher)
        let fitting = wasAtTop ? video.since(fall).settledAt(layer: 0) : nil
        let undisturbed = call.bystander?.video(from: publisher).count {
            (fall..<end).contains($0.capturedAt) && $0.layer == Stage.topLayer && !$0.isKeyFrame
        }
        // A frame lasts 33,333 µs, so ten seconds may catch one more than 300.
        let disturbed = max(10 * Stage.framesPerSecond - (undisturbed ?? 0), 0)
        return [
            Figure("Until a fitting layer plays", fitting.map { $0 - fall }, .atMost(2000)),
            Figure("Longest freeze", video.longestFreeze(from: fall, to: stage.now), .atMost(2000)),
            Figure("Audio lost before repair", spoken - audio.count + repaired, of: spoken, .under(5)),
            Figure(
                "Another viewer's frames lost, shrunk or made key frames", Double(disturbed), "", .atMost(0)),
            stage.faults,
        ]
    }

    /// Without a bystander the publisher stops its larger layers meanwhile, and must be asked for them again.
    static let linkRecovers = Row(title: "It recovers") { seed in
        let call = try ChangingLink(seed: seed, hasBystander: seed.isMultiple(of: 2))
        let stage = call.stage
        stage.run(forSeconds: 6...8)
        call.viewer.downlink.settings.rate = ChangingLink.narrow
        stage.run(forSeconds: 5...30)
        let recovery = stage.now
        call.viewer.downlink.settings.rate = ChangingLink.wide
        stage.run(for: .seconds(15))

        let video = call.viewer.video(from: call.publisher).since(recovery)
        let atFullRate = video.settledAt(layer: Stage.topLayer).flatMap {
            video.since($0).first { $0.temporal == 2 }
        }
        return [
            Figure(
                "Until the top layer plays at full frame rate", atFullRate.map { $0.at - recovery },
                .atMost(10_000)),
            stage.faults,
        ]
    }
}

extension SimulatedClient {
    /// The server's latest offer.
    var offer: [Substring] {
        for (_, event) in events.reversed() {
            if case .offer(_, let sdp, _) = event { return sdp.split(separator: "\r\n") }
        }
        return []
    }

    fileprivate var audioMids: [String] {
        let lines = offer.filter { $0.hasPrefix("m=") || $0.hasPrefix("a=mid:") }
        return zip(lines, lines.dropFirst()).filter { $0.0.hasPrefix("m=audio") }.map {
            String($0.1.dropFirst("a=mid:".count))
        }
    }
}
