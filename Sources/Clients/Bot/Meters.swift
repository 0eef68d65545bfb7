import MartletCore
import MartletTestMedia

/// Decodes one stream of sound, and keeps count of what it held.
struct AudioMeter {
    var flow = Flow()
    var strangers = Strangers()
    private(set) var lost = 0
    private(set) var damaged = 0
    /// Packets with the sender's own pitch.
    private(set) var recognised = 0
    private(set) var pitch: Double?
    private(set) var loudest = 0.0
    /// How late the sender reports place the last beep, and when that came.
    private(set) var lastBeep: (skew: Interval, time: Interval)?

    /// The decoder takes a packet or two to settle after a break, and a beep's edge blurs the pitch.
    private static let steadyRun = 3

    private let decoder: ToneDecoder
    private let signature: Signature?
    private var hum = (count: 0, end: Interval.zero)
    private var strangeRun = 0

    /// `signature` is nil if the sender is not a bot.
    init(expecting signature: Signature?) throws(CodecError) {
        self.signature = signature
        decoder = try ToneDecoder()
    }

    mutating func add(_ arrival: Arrival) {
        flow.add(at: arrival.time)
        lost += arrival.lostBefore
        guard let sound = decoder.decode(arrival.bytes) else { return damaged += 1 }
        loudest = max(loudest, sound.loudness)
        guard let signature else { return }
        if let start = arrival.captureTime { findBeep(in: sound, from: start, arrival: arrival) }
        guard let heard = sound.pitch else { return }
        if signature.matches(pitch: heard) {
            (pitch, strangeRun) = (heard, 0)
            recognised += 1
            strangers.ownFrameCame()
        } else {
            strangeRun += 1
            guard strangeRun > Self.steadyRun else { return }
            pitch = heard
            strangers.add(at: arrival.time)
        }
    }

    /// A beep begins only where it follows a hum without a break.
    private mutating func findBeep(in sound: ToneDecoder.Sound, from start: Interval, arrival: Arrival) {
        let follows =
            arrival.lostBefore == 0 && abs((start - hum.end).microseconds) < sound.length.microseconds / 2
        if sound.isBeep, follows, hum.count >= Self.steadyRun {
            lastBeep = (start.fromNearestSecond, arrival.time)
        }
        hum = (sound.isBeep ? 0 : follows ? hum.count + 1 : 1, start + sound.length)
    }
}

/// Decodes one stream of video, and keeps count of what it showed.
struct VideoMeter {
    var flow = Flow()
    var strangers = Strangers()
    private(set) var damaged = 0
    private(set) var stranger: Signature?
    private(set) var size: PictureSize?
    private(set) var sizeChanges = 0
    private(set) var delay = Tally()
    /// How much later than its sound a player would show each frame.
    private(set) var offset = Tally()

    private let decoder: VP8Decoder
    private let signature: Signature?

    var picture: Picture? { decoder.picture }

    /// `signature` is nil unless the stream is a bot's camera.
    init(expecting signature: Signature?) throws(CodecError) {
        self.signature = signature
        decoder = try VP8Decoder()
    }

    /// Returns false if the frame was damaged, so that a key frame is needed.
    mutating func add(_ arrival: Arrival, lastBeep: (skew: Interval, time: Interval)?) -> Bool {
        flow.add(at: arrival.time)
        let picture = decoder.decode(arrival.bytes)
        let pattern = signature == nil ? nil : picture.flatMap(Pattern.init(reading:))
        guard let picture, pattern != nil || signature == nil else {
            damaged += 1
            return false
        }
        if let size, size != picture.size { sizeChanges += 1 }
        size = picture.size
        guard let pattern else { return true }
        guard pattern.signature == signature else {
            stranger = pattern.signature
            strangers.add(at: arrival.time)
            return true
        }
        strangers.ownFrameCame()
        delay.add(pattern.age(at: arrival.time))
        // A beep comes each second. An older one is from before a break, and says nothing of now.
        if let lastBeep, arrival.time - lastBeep.time < .seconds(2), let captureTime = arrival.captureTime {
            offset.add((pattern.age(at: captureTime) - lastBeep.skew).fromNearestSecond)
        }
        return true
    }
}
