import MartletCore
import MartletTestMedia
import Testing

@Suite struct ToneTests {
    @Test(arguments: ["ann", "bob", "bot-1", "bot-2", "bot-19", "é"])
    func pitchNamesTheParticipantAndTheBeepOpensEachSecond(id: String) throws {
        let signature = Signature(participantId: id)
        let (tone, decoder) = (try Tone(signature), try ToneDecoder())
        let sounds = try (40..<110).map { try #require(decoder.decode(tone.packet($0).bytes)) }.dropFirst(5)

        let beeps = zip(45..., sounds).filter(\.1.isBeep).map(\.0)
        #expect(beeps == Array(50..<60) + Array(100..<110))
        #expect(sounds.count { $0.pitch.map(signature.matches) == true } >= 60)
        let other = Signature(participantId: "carol")
        #expect(!sounds.contains { $0.pitch.map(other.matches) == true })
    }

    @Test func whatIsNotOpusIsRefused() throws {
        #expect(try ToneDecoder().decode([]) == nil)
        #expect(try ToneDecoder().decode([0x03, 0x00]) == nil)
    }
}

@Suite struct PatternTests {
    let ann = Signature(participantId: "ann")

    func layer(width: UInt16 = 160, frameRate: Int = 30, isLooped: Bool = false) -> PatternLayer {
        let size = PictureSize(width: width, height: width / 16 * 9)
        return PatternLayer(ann, size: size, frameRate: frameRate, isLooped: isLooped)
    }

    func read(_ frame: CodedPicture, with decoder: VP8Decoder) -> Pattern? {
        decoder.decode(frame.bytes).flatMap(Pattern.init(reading:))
    }

    @Test(arguments: [(160, 240), (320, 40), (640, 12), (1280, 6)] as [(UInt16, Int)])
    func participantAndNumberSurviveCoding(width: UInt16, count: Int) throws {
        let (layer, decoder) = (layer(width: width), try VP8Decoder())
        for number in 53_998..<53_998 + count {
            let pattern = read(try layer.frame(number), with: decoder)
            #expect(pattern?.signature == ann && pattern?.number == number % 54_000)
            #expect(decoder.picture?.size == layer.size)
        }
    }

    @Test(arguments: [(0, 10), (1, 20)])
    func lowerTemporalLayersDecodeWithoutTheHigher(top: Int, count: Int) throws {
        let (layer, decoder) = (layer(), try VP8Decoder())
        let kept = try (0..<40).map { ($0, try layer.frame($0)) }.filter { $1.temporalLayer <= top }
        #expect(kept.count == count)
        for (number, frame) in kept { #expect(read(frame, with: decoder)?.number == number) }
    }

    @Test func aMissingReferenceShowsAsDamage() throws {
        let (layer, decoder) = (layer(), try VP8Decoder())
        let frames = try (0..<16).map { try layer.frame($0) }
        let patterns = (frames[..<4] + frames[5...]).map { read($0, with: decoder) }
        #expect(patterns[..<4].allSatisfy { $0 != nil })
        // A later frame that happens to redraw all that was wrong is rightly read as whole.
        #expect(patterns[4] == nil && patterns[4...].count { $0 == nil } > 5)
    }

    @Test func aLoopIsEncodedOnceYetGivesAKeyFrameWhenAsked() throws {
        let (layer, decoder) = (layer(frameRate: 5, isLooped: true), try VP8Decoder())
        for number in stride(from: 0, to: 600, by: 6) {
            let frame = try layer.frame(number, asKeyFrame: number == 330)
            #expect(frame.isKeyFrame == (number == 330 || number % 120 == 0))
            #expect(read(frame, with: decoder)?.number == number % 120)
        }
        #expect(layer.encodedCount == 20 + 5)
    }

    @Test(arguments: [false, true])
    func aFramesNumberTellsItsAge(isLooped: Bool) {
        let pattern = Pattern(ann, number: 1_800_000_001 * 30 + 15, isLooped: isLooped)
        let made = Interval.milliseconds(1_800_000_001_500)
        #expect(pattern.age(at: made + .milliseconds(2700)) == .milliseconds(2700))
        #expect(pattern.age(at: made - .milliseconds(40)) == .milliseconds(-40))
    }

    @Test func aKeyFrameThatClaimsAHugeSizeIsRefused() throws {
        var bytes = try layer().frame(0).bytes
        bytes.replaceSubrange(6..<10, with: [0xff, 0x3f, 0xff, 0x3f])
        #expect(try VP8Decoder().decode(bytes) == nil)
    }
}
