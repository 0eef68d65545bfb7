import COpus
import Glibc
import MartletCore

/// One second of Opus to play in a loop: a hum at a participant's pitch, which swells to a beep as each
/// second of the calendar begins. The pattern's lamp is lit at the same moments.
package struct Tone: Sendable {
    package struct Packet: Sendable {
        package let bytes: [UInt8]
        /// Decibels below full scale (RFC 6464 §3).
        package let level: UInt8
    }

    package static let packetLength = Interval.milliseconds(20)
    static let beepLength = Interval.milliseconds(200)
    static let humAmplitude = 0.04
    static let beepAmplitude = 0.16

    private static let sampleRate = 48_000
    private static let packetsASecond = 50
    private static let samplesAPacket = sampleRate / packetsASecond
    /// The low-delay mode of Opus holds back 2.5 ms, so the encoder is fed that much early.
    private static let lookahead = 120

    private let packets: [Packet]

    package init(_ signature: Signature) throws(CodecError) {
        guard
            let encoder = opus_encoder_create(
                Int32(Self.sampleRate), 1, OPUS_APPLICATION_RESTRICTED_LOWDELAY, nil)
        else { throw CodecError("Cannot make an Opus encoder") }
        defer { opus_encoder_destroy(encoder) }
        martlet_opus_set(encoder, OPUS_SET_BITRATE_REQUEST, 32_000)

        // The encoder first hears the end of the second, so that it enters the loop as it will leave it.
        var packets: [Packet] = []
        for number in -5..<Self.packetsASecond {
            let start = Self.sampleRate + number * Self.samplesAPacket
            let samples = (0..<Self.samplesAPacket).map {
                Self.sample(start + Self.lookahead + $0, pitch: signature.pitch)
            }
            var bytes = [UInt8](repeating: 0, count: 400)
            let length = opus_encode_float(encoder, samples, Int32(samples.count), &bytes, Int32(bytes.count))
            guard length > 0 else { throw CodecError("Cannot encode the tone") }
            let level = -20 * log10(Self.amplitude(ofSample: start) / 2.0.squareRoot())
            packets.append(Packet(bytes: Array(bytes.prefix(Int(length))), level: UInt8(level)))
        }
        self.packets = packets.suffix(Self.packetsASecond)
    }

    /// The packet that starts `number` packet lengths after 1970.
    package func packet(_ number: Int) -> Packet { packets[number % packets.count] }

    private static func amplitude(ofSample index: Int) -> Double {
        index % sampleRate < sampleRate * beepLength.milliseconds / 1000 ? beepAmplitude : humAmplitude
    }

    private static func sample(_ index: Int, pitch: Int) -> Float {
        Float(amplitude(ofSample: index) * sin(2 * .pi * Double(index * pitch) / Double(sampleRate)))
    }
}
