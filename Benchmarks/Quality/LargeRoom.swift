import MartletCore
import MartletSimulator

/// Fifty people with microphones and small cameras, two of them talking, and any number who only listen.
private struct LargeRoom {
    private static let panelSize = 50
    /// What one subscriber gets does not depend on who else subscribes, so this many of the panel and of the
    /// listeners stand for all, unless the whole crowd is asked for. That takes ten times as long.
    private static let sampleSize = 4
    private static let audioFrame = Interval.milliseconds(20)
    /// One packet a frame, which keeps 12,500 videos within what one core can simulate.
    private static let camera = Camera(
        layers: [.init(rid: "q", height: 90, rate: .kilobits(8))], framesPerSecond: 5)

    let stage: Stage
    private let panel: [SimulatedClient]

    init(seed: UInt64, size: Int, allSubscribe: Bool) throws {
        let stage = try Stage(seed: seed)
        self.stage = stage
        panel = try (0..<Self.panelSize).map { index in
            try stage.simulation.join("panel\(index)") {
                $0.microphone = index < 2 ? .speaking : .silent
                $0.camera = Self.camera
                $0.subscribes = allSubscribe || index < Self.sampleSize
                // Sound and picture of one moment reach the server at different times, and differently for each.
                $0.camera?.latency = .milliseconds(.random(in: 0...150, using: &stage.random))
            }
        }
        stage.run(for: .seconds(2))
        for index in Self.panelSize..<size {
            try stage.simulation.join("listener\(index)") {
                $0.subscribes = allSubscribe || index >= size - Self.sampleSize
            }
        }
        stage.run(for: .milliseconds(2500))
    }

    private var subscribers: [SimulatedClient] { stage.simulation.clients.filter { !$0.offer.isEmpty } }

    var longestOffer: Int { subscribers.map(\.offer.count).max() ?? 0 }

    /// The most datagrams that anyone gets in the next second.
    func measurePacketRate() -> Int {
        let subscribers = subscribers
        for client in subscribers { client.downlink.statistics = LinkStatistics() }
        stage.run(for: .seconds(1))
        return subscribers.map(\.downlink.statistics.deliveredDatagrams).max() ?? 0
    }

    /// Someone who has no seat starts to talk. Returns the worst that anyone gets of it; nil if they get nothing.
    func measureNewSpeaker() -> (delay: Interval?, skew: Interval?) {
        let subscribers = subscribers
        let unseated = panel.filter { speaker in subscribers.allSatisfy { $0.video(from: speaker).isEmpty } }
        guard let speaker = unseated.randomElement(using: &stage.random) else { return (nil, nil) }
        let start = stage.now
        speaker.microphone = .speaking
        stage.run(for: .milliseconds(1500))

        var (delay, skew) = (Interval.zero, Interval.zero)
        for listener in subscribers where listener !== speaker {
            let audio = listener.audio(from: speaker)
            guard let first = audio.first else { return (nil, nil) }
            let firstSound =
                start + .microseconds((first.capturedAt - start).microseconds % Self.audioFrame.microseconds)
            let travel = speaker.uplink.settings.delay + listener.downlink.settings.delay
            delay = max(delay, first.at - firstSound - travel)

            let sound = audio.compactMap(\.syncError)
            let picture = listener.video(from: speaker).compactMap(\.syncError)
            guard let earliest = (sound + picture).min(), let latest = (sound + picture).max(),
                !sound.isEmpty,
                !picture.isEmpty
            else { return (delay, nil) }
            skew = max(skew, latest - earliest)
        }
        return (delay, skew)
    }
}

extension Row {
    static func largeRoom(allSubscribe: Bool) -> Row {
        Row(title: "500 in a room, 50 with microphones on") { seed in
            let small = try LargeRoom(seed: seed, size: 50, allSubscribe: allSubscribe)
            let large = try LargeRoom(seed: seed, size: 500, allSubscribe: allSubscribe)
            let (smallRate, largeRate) = (small.measurePacketRate(), large.measurePacketRate())
            let (delay, skew) = large.measureNewSpeaker()
            return [
                Figure("Packet rate, against a room of 50", largeRate, of: smallRate, .atMost(100)),
                Figure(
                    "Lines of SDP, against a room of 50", large.longestOffer, of: small.longestOffer,
                    .atMost(100)
                ),
                Figure("Until a new speaker is forwarded", delay, .atMost(100)),
                Figure("Sound against picture on the reused seat", skew, .atMost(20)),
                large.stage.faults,
            ]
        }
    }
}
