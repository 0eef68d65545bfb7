import COpus
import MartletCore

/// Decodes anyone's Opus, and says what it sounds like.
package final class ToneDecoder {
    package struct Sound {
        package let length: Interval
        /// The root mean square of the samples; full scale is 1.
        package let loudness: Double
        /// In hertz; nil unless the sound is one steady tone.
        package let pitch: Double?

        /// Whether a test tone is in its beep. The threshold lies midway, in decibels, from the hum.
        package var isBeep: Bool { loudness > (Tone.humAmplitude * Tone.beepAmplitude / 2).squareRoot() }
    }

    /// Ample for the highest pitch, and a third of the work of the full rate.
    private static let sampleRate = 16_000

    private let decoder: OpaquePointer
    /// Room for the longest packet, 120 ms (RFC 6716 §3.2.5).
    private let samples = UnsafeMutableBufferPointer<Float>.allocate(capacity: sampleRate * 120 / 1000)

    package init() throws(CodecError) {
        guard let decoder = opus_decoder_create(Int32(Self.sampleRate), 1, nil) else {
            throw CodecError("Cannot make an Opus decoder")
        }
        self.decoder = decoder
    }

    deinit {
        opus_decoder_destroy(decoder)
        samples.deallocate()
    }

    /// Nil if the bytes are not Opus.
    package func decode(_ packet: [UInt8]) -> Sound? {
        guard !packet.isEmpty, let length = Int32(exactly: packet.count), let start = samples.baseAddress
        else { return nil }
        let count = Int(opus_decode_float(decoder, packet, length, start, Int32(samples.count), 0))
        guard count > 0 else { return nil }

        var energy: Float = 0
        var crossings = Crossings()
        var index = 1
        // A debug build runs this loop many times faster than one over a range, and a crowd runs it a lot.
        while index < count {
            let (before, sample) = (start[index &- 1], start[index])
            energy += sample * sample
            if before < 0, sample >= 0 { crossings.add(Double(index) - Double(sample / (sample - before))) }
            index &+= 1
        }
        return Sound(
            length: .microseconds(count * 1_000_000 / Self.sampleRate),
            loudness: Double(energy / Float(count)).squareRoot(),
            pitch: crossings.steadyPeriod.map { Double(Self.sampleRate) / $0 })
    }
}

/// The places, in samples, at which a wave rises through zero.
private struct Crossings {
    private var count = 0
    private var first = 0.0
    private var last = 0.0
    private var shortest = Double.infinity
    private var longest = 0.0

    mutating func add(_ place: Double) {
        if count == 0 {
            first = place
        } else {
            shortest = min(shortest, place - last)
            longest = max(longest, place - last)
        }
        last = place
        count += 1
    }

    var steadyPeriod: Double? {
        count > 2 && longest < shortest * 1.1 ? (last - first) / Double(count - 1) : nil
    }
}
