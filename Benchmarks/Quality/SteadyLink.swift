import MartletCore
import MartletSimulator

extension Row {
    static let steadyLink = Row(title: "A steady 1.5 Mbit/s link, nine publishers, ten minutes") { seed in
        let (rate, length) = (DataRate.kilobits(1500), Interval.seconds(600))
        let stage = try Stage(seed: seed)
        let publishers = try (1...9).map { try stage.addPublisher("publisher\($0)", microphone: .silent) }
        stage.run(forSeconds: 1...2)
        var repairTypes: Set<UInt8> = []
        let viewer = try stage.simulation.join("viewer") {
            $0.downlink.rate = rate
            $0.tailor = { repairTypes.formUnion($0.formats.compactMap(\.rtxPayloadType)) }
        }
        stage.run(for: .seconds(10))

        // Probes would flatter the figure, so it leaves out the RTX streams. SRTP does not hide a payload type.
        var usefulBytes = 0
        viewer.downlink.intercept = { datagram in
            if !repairTypes.contains(datagram[1] & 0x7f) { usefulBytes += datagram.count + Link.headerSize }
            return .pass
        }
        viewer.downlink.statistics = LinkStatistics()
        let start = stage.now
        while stage.now < start + length {
            let speaker = publishers.randomElement(using: &stage.random)
            for publisher in publishers { publisher.microphone = publisher === speaker ? .speaking : .silent }
            stage.run(for: min(stage.interval(seconds: 3...20), start + length - stage.now))
        }

        let videos = publishers.map { viewer.video(from: $0).since(start) }
        let busiestMinute = videos.map(\.layerChanges).flatMap { changes in
            changes.map { first in changes.count { (first.at..<first.at + .seconds(60)).contains($0.at) } }
        }
        let freeze = videos.map { $0.longestFreeze(from: start, to: stage.now) }.max()
        return [
            Figure("Link used, probes aside", usefulBytes, of: rate.bytes(in: length), .atLeast(75)),
            Figure("Queueing delay, p95", viewer.downlink.statistics.queueDelay(percentile: 95), .under(100)),
            Figure(
                "Most changes of one stream's size in a minute", Double(busiestMinute.max() ?? 0), "",
                .atMost(1)),
            Figure("Longest freeze or pause", freeze, .atMost(2000)),
            stage.faults,
        ]
    }

    /// Feedback and requests for repair are lost as often as media is.
    static let randomLoss = Row(title: "5% random loss, ample rate") { seed in
        let seconds = 60
        let stage = try Stage(seed: seed)
        let publisher = try stage.addPublisher()
        stage.run(forSeconds: 1...2)
        let viewer = try stage.simulation.join("viewer") { ($0.downlink.loss, $0.uplink.loss) = (0.05, 0.05) }
        stage.simulation.run(until: { !viewer.video(from: publisher).isEmpty }, within: .seconds(20))
        let start = viewer.video(from: publisher).first?.capturedAt ?? stage.now
        stage.run(for: .seconds(seconds + 2))

        let played = viewer.video(from: publisher).filter {
            $0.isIntact && $0.capturedAt < start + .seconds(seconds)
        }
        // Two sizes of one moment may both play at a switch.
        let moments = Set(played.map(\.capturedAt)).count
        let captured = seconds * Stage.framesPerSecond + 1
        return [
            Figure("Captured frames decoded", moments, of: captured, .atLeast(99)),
            Figure(
                "Time on the top layer", played.count { $0.layer == Stage.topLayer }, of: captured,
                .atLeast(80)),
            stage.faults,
        ]
    }

    /// With an odd seed nobody watches yet, so the publisher has stopped its larger layers.
    static let joining = Row(title: "Joining on a good link") { seed in
        let stage = try Stage(seed: seed)
        let publisher = try stage.addPublisher()
        if seed.isMultiple(of: 2) { try stage.simulation.join("bystander") }
        stage.run(forSeconds: 5...7)
        let viewer = try stage.simulation.join("viewer") { $0.downlink.rate = .kilobits(10_000) }
        stage.run(for: .seconds(8))

        let video = viewer.video(from: publisher)
        func sinceDTLS(_ moment: Instant?) -> Interval? {
            guard let moment, let connected = viewer.receiver.transport.connectedAt else { return nil }
            return moment - connected
        }
        return [
            Figure("From DTLS to the first frame", sinceDTLS(video.first?.at), .atMost(500)),
            Figure(
                "From DTLS to the top layer", sinceDTLS(video.settledAt(layer: Stage.topLayer)), .atMost(4000)
            ),
            stage.faults,
        ]
    }
}
