import MartletCongestion
import MartletCore
import MartletMessages

/// One subscriber's estimator and allocator in a closed loop, with a sketch of everything around them:
/// encoders, a pacer, a bottleneck and a receiver. It is quick enough to run minutes of a call in a test.
struct ModelCall {
    enum Feedback { case transportCC, remb, receiverReports, silence }

    /// What Chromium's three VP8 layers cost, in kbit/s.
    var layerRates = [165, 510, 1180]
    var publishers = 1
    var hasAudio = true
    var canProbe = true
    var feedback = Feedback.transportCC
    var link = ModelLink()
    /// The receiver is off the CPU for up to this long at a time, for about half of the time.
    var longestStall = Interval.zero
    /// Where the receiver's clock stands at the start. It wraps as transport-cc's reference time does.
    var receiverClock = Interval.zero

    let estimator = BandwidthEstimator(now: .zero)
    let allocator = Allocator()
    private(set) var now = Instant.zero
    private(set) var record = Record()

    struct Record {
        var ticks = 0
        var ticksAtTop = 0
        var ticksAtTopSize = 0
        var resizes = 0
        var mediaBytes = 0
        var fillerBytes = 0
        var audioSent = 0
        var audioLost = 0
        var queueDelays: [Interval] = []

        var shareAtTop: Double { Double(ticksAtTop) / Double(ticks) }
        var queueDelayP95: Interval { queueDelays.sorted()[queueDelays.count * 95 / 100] }
    }

    static let top = LayerChoice(spatial: 2, temporal: 2)
    static let referenceTimeWrap = Interval.milliseconds(64 << 24)
    private static let step = Interval.milliseconds(4)
    private static let audioRate = DataRate.kilobits(48)

    private var random: SeededRandom
    private var sizes: [Int?] = []
    private var paced: [Int] = []
    private var budget = 0
    private var inFlight: [(number: UInt16, bytes: Int, arrival: Instant?)] = []
    private var stall = Instant.zero..<Instant.zero
    private var remb = DataRate.zero

    init(seed: UInt64, rate: DataRate) {
        random = SeededRandom(seed: seed)
        link.rate = rate
    }

    var choice: LayerChoice? { allocator.choice(at: 0) }

    /// Runs for `length`, and returns what happened in that time.
    @discardableResult
    mutating func run(for length: Interval) -> Record {
        _ = run(atMost: length) { _ in false }
        return record
    }

    /// Whether `condition` came true in time.
    mutating func run(atMost length: Interval, until condition: (Self) -> Bool) -> Bool {
        record = Record()
        allocator.reserve(streams: publishers)
        if sizes.isEmpty { sizes = Array(repeating: nil, count: publishers) }
        for _ in 0..<length.microseconds / Self.step.microseconds {
            let milliseconds = now.microseconds / 1000
            if milliseconds % 100 == 0 { decide() }
            if milliseconds % 100 == 48 { report() }
            if hasAudio, milliseconds % 20 == 0 { sendAudio() }
            for index in 0..<publishers where (milliseconds + index * 12) % 32 == 0 { encodeFrame(of: index) }
            sendVideo()
            now += Self.step
            if milliseconds % 100 == 0, condition(self) { return true }
        }
        return false
    }

    private mutating func decide() {
        var rates = SIMD16<Int32>.zero
        for (spatial, rate) in layerRates.enumerated() {
            for (temporal, share) in [400, 600, 1000].enumerated() {
                rates[spatial * 4 + temporal] = Int32(rate * share)
            }
        }
        for index in 0..<publishers {
            allocator.setDemand(.camera(index, rates: rates), at: index)
        }
        estimator.update(wanted: allocator.wanted, canProbe: canProbe, now: now)
        allocator.allocate(estimate: estimator.estimate, audio: hasAudio ? Self.audioRate : .zero, now: now)
        record.ticks += 1
        if choice == Self.top { record.ticksAtTop += 1 }
        if choice?.spatial == Self.top.spatial { record.ticksAtTopSize += 1 }
    }

    private mutating func encodeFrame(of index: Int) {
        let choice = allocator.choice(at: index)
        let isKeyFrame = choice?.spatial != sizes[index]
        sizes[index] = choice?.spatial
        if isKeyFrame { record.resizes += 1 }
        let temporal = [0, 2, 1, 2][(now.microseconds / 1000 + index * 12) / 32 % 4]
        guard let choice, isKeyFrame || temporal <= choice.temporal else { return }
        let weight =
            (isKeyFrame ? 6 : temporal == 0 ? 1.6 : 0.8) * Double.random(in: 0.8...1.2, using: &random)
        let bytes = (DataRate.kilobits(layerRates[choice.spatial]) * weight).bytes(in: .milliseconds(32))
        let count = bytes / 1200 + 1
        paced += repeatElement(bytes / count, count: count)
        if paced.reduce(0, +) > estimator.pacingRate.bytes(in: .milliseconds(500)) { paced.removeAll() }
    }

    private mutating func sendAudio() {
        record.audioSent += 1
        record.mediaBytes += 120
        if !send(120, isProbe: false) { record.audioLost += 1 }
    }

    private mutating func sendVideo() {
        budget = min(
            budget + estimator.pacingRate.bytes(in: Self.step), estimator.pacingRate.bytes(in: Self.step * 3))
        while budget > 0, !paced.isEmpty {
            record.mediaBytes += paced[0]
            send(paced.removeFirst(), isProbe: false)
        }
        guard estimator.nextProbe <= now else { return }
        for _ in stride(from: 0, to: estimator.probeBytesDue(now: now), by: 280) {
            record.fillerBytes += 280
            send(280, isProbe: true)
        }
    }

    @discardableResult
    private mutating func send(_ bytes: Int, isProbe: Bool) -> Bool {
        if !isProbe { budget -= bytes }
        var number: UInt16 = 0
        if feedback == .transportCC || feedback == .silence {
            number = estimator.packetSent(bytes: bytes, isProbe: isProbe, now: now)
        } else {
            estimator.unnumberedPacketSent(bytes: bytes, now: now)
        }
        record.queueDelays.append(link.queueDelay(at: now))
        let arrival = link.carry(bytes, now: now, random: &random).map { stamp($0) }
        inFlight.append((number, bytes, arrival))
        return arrival != nil
    }

    private mutating func stamp(_ arrival: Instant) -> Instant {
        guard longestStall > .zero else { return arrival }
        while stall.upperBound <= arrival {
            let start =
                stall.upperBound + .microseconds(.random(in: 1...longestStall.microseconds, using: &random))
            stall = start..<start + .microseconds(.random(in: 1...longestStall.microseconds, using: &random))
        }
        return stall.contains(arrival) ? stall.upperBound : arrival
    }

    private mutating func report() {
        let period = Interval.milliseconds(feedback == .transportCC ? 100 : 1000)
        guard now.microseconds % period.microseconds < 100_000,
            let last = inFlight.lastIndex(where: { ($0.arrival ?? .distantFuture) + link.delay <= now })
        else { return }
        let packets = inFlight[...last]
        inFlight.removeFirst(last + 1)
        switch feedback {
        case .transportCC:
            for packet in packets {
                let arrival = packet.arrival.map {
                    Instant(
                        microseconds: ($0 + receiverClock).microseconds % Self.referenceTimeWrap.microseconds)
                }
                estimator.packetReported(number: packet.number, arrival: arrival)
            }
            estimator.feedbackEnded(now: now)
        case .remb:
            // A receiver's estimate grows by 8% a second, and stays near what arrives (draft-ietf-rmcat-gcc-02 §5.5).
            let rate = DataRate(
                bytes: packets.reduce(0) { $0 + ($1.arrival == nil ? 0 : $1.bytes) }, over: period)
            let isFull = link.queueDelay(at: now) > .milliseconds(60)
            remb = isFull ? rate * 0.85 : min(max(remb * 1.08, rate), rate * 1.5)
            estimator.receiverEstimated(remb, now: now)
        case .receiverReports:
            let fraction = packets.count { $0.arrival == nil } * 255 / packets.count
            estimator.receiverReported(fractionLost: UInt8(fraction), roundTrip: link.delay * 2, now: now)
        case .silence:
            break
        }
    }
}

/// A bottleneck with a queue that drops at its tail.
struct ModelLink {
    var rate = DataRate.zero
    var queue = Interval.milliseconds(300)
    var delay = Interval.milliseconds(25)
    var jitter = Interval.milliseconds(2)
    var loss = 0.0
    /// What a token-bucket shaper lets through at once after a lull.
    var burstBytes = 0

    private var freeAt = Instant.zero
    private var lastArrival = Instant.zero

    func queueDelay(at now: Instant) -> Interval { max(freeAt - now, .zero) }

    mutating func carry(_ bytes: Int, now: Instant, random: inout SeededRandom) -> Instant? {
        guard queueDelay(at: now) <= queue else { return nil }
        freeAt = max(freeAt, now - rate.time(toSend: burstBytes)) + rate.time(toSend: bytes)
        guard Double.random(in: 0..<1, using: &random) >= loss else { return nil }
        let wait = Interval.microseconds(.random(in: 0...jitter.microseconds, using: &random))
        lastArrival = max(lastArrival, max(freeAt, now) + delay + wait)
        return lastArrival
    }
}

extension VideoDemand {
    /// Chromium's three VP8 layers, each with three frame rates.
    static let usualRates = SIMD16<Int32>(
        66_000, 99_000, 165_000, 0, 204_000, 306_000, 510_000, 0, 472_000, 708_000, 1_180_000, 0, 0, 0, 0, 0)

    static func camera(
        _ serial: Int, _ priority: Route.Priority = .other, ceiling: Int = 2,
        rates: SIMD16<Int32> = usualRates
    ) -> Self {
        Self(
            source: SourceID(worker: WorkerID(0), serial: UInt64(serial)), priority: priority,
            isScreenShare: priority == .share, spatialCount: 3, spatialCeiling: ceiling, rates: rates)
    }
}
