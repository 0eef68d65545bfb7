import CSRTP
import MartletCore
import MartletMessages
import MartletTestSupport
import Testing

@testable import MartletCrypto

struct SRTPVectorTests {
    /// Runs the cipher that libsrtp now holds under that ID.
    private func encrypt(_ id: Int32, key: String, iv: String, header: String? = nil, _ text: [UInt8]) throws
        -> [UInt8]
    {
        try SRTPSession.startLibrary()
        let key = [UInt8](hex: key)
        var iv = [UInt8](hex: iv)
        var cipher: UnsafeMutablePointer<srtp_cipher_t>?
        try #require(
            srtp_crypto_kernel_alloc_cipher(UInt32(id), &cipher, Int32(key.count), 16) == srtp_err_status_ok)
        defer { srtp_cipher_dealloc(cipher) }
        #expect(
            String(cString: cipher!.pointee.type.pointee.description).wholeMatch(of: /AES-\d+-(GCM|CTR)/)
                != nil)
        var (text, length, tag) = (text, UInt32(text.count), [UInt8](repeating: 0, count: 16))
        srtp_cipher_init(cipher, key)
        srtp_cipher_set_iv(cipher, &iv, Int32(srtp_direction_encrypt.rawValue))
        if let header = header.map([UInt8].init(hex:)) {
            srtp_cipher_set_aad(cipher, header, UInt32(header.count))
        }
        srtp_cipher_encrypt(cipher, &text, &length)
        guard header != nil else { return text }
        srtp_cipher_get_tag(cipher, &tag, &length)
        return text + tag
    }

    @Test func counterModeGivesTheKeystreamOfRFC3711AppendixB2() throws {
        let keystream = try encrypt(
            SRTP_AES_ICM_128, key: "2b7e151628aed2a6abf7158809cf4f3c f0f1f2f3f4f5f6f7f8f9fafbfcfd",
            iv: String(repeating: "00", count: 16), [UInt8](repeating: 0, count: 48))
        let expected =
            "e03ead0935c95e80e166b16dd92b4eb4 d23513162b02d0f72a43a2fe4a5f97ab 41e95b3bb0a2e8dd477901e4fca894c0"
        #expect(keystream == [UInt8](hex: expected))
    }

    @Test func aPacketIsProtectedByTheSessionKeysOfRFC3711AppendixB3() throws {
        let master = [UInt8](hex: "e1f97a0d3e018be0d64fa32c06de4139 0ec675ad498afeebb6960b3aabe6")
        let session = try SRTPSession(
            key: SRTPKey(profile: .aes128CMWithSHA1, material: master), direction: .outgoing)
        let packet = [UInt8].rtp(ssrc: 0xcafe_babe, sequence: 0x1234)
        let sealed =
            try packet.prefix(12)
            + encrypt(
                SRTP_AES_ICM_128, key: "c61e7a93744f39ee10734afe3ff7a087 30cbbc08863d8c85d49db34a9ae1",
                iv: "00000000 cafebabe 00000000 1234 0000", Array(packet.dropFirst(12)))
        let tag = Digest.hmacSHA1(
            sealed + [0, 0, 0, 0], key: [UInt8](hex: "cebe321f6ff7716b6fd4ab49af256a156d38baa4"))
        #expect(session.protect(packet) == Array(sealed + tag.prefix(10)))
    }

    @Test func gcmGivesThePacketsOfRFC7714() throws {
        let (low, high) = ("000102030405060708090a0b0c0d0e0f", "101112131415161718191a1b1c1d1e1f")
        let salt = "517569642070726f2071756f"
        let (iv, header) = ("51753c6580c2726f20718414", "8040f17b8041f8d35501a0b2")
        let payload = Array("Gallia est omnis divisa in partes tres".utf8)
        #expect(
            try encrypt(SRTP_AES_GCM_128, key: low + salt, iv: iv, header: header, payload)
                == [UInt8](
                    hex: """
                        f24de3a3 fb34de6c acba861c 9d7e4bca be633bd5 0d294e6f 42a5f47a 51c7d19b 36de3adf 8833
                        899d7f27 beb16a91 52cf765e e4390cce
                        """))
        #expect(
            try encrypt(SRTP_AES_GCM_256, key: low + high + salt, iv: iv, header: header, payload)
                == [UInt8](
                    hex: """
                        32b1de78 a822fe12 ef9f78fa 332e33aa b1801238 9a58e2f3 b50b2a02 76ffae0f 1ba63799 b87b
                        7aa3db36 dfffd6b0 f9bb7878 d7a76c13
                        """))

        let report = [UInt8](
            hex: "4e545031 4e545032 52545020 0000042a 0000e930 4c756e61"
                + String(repeating: "deadbeef", count: 5))
        #expect(
            try encrypt(
                SRTP_AES_GCM_128, key: low + salt, iv: "517524055203726f207170bb",
                header: "81c8000d 4d617273 800005d4", report)
                == [UInt8](
                    hex: """
                        63e94885 dcdab67c a727d766 2f6b7e99 7ff5c0f7 6c06f32d c676a5f1 730d6fda 4ce09b46 86303ded
                        0bb9275b c84aa458 96cf4d2f c5abf872 45d9eade
                        """))
    }
}

struct SRTPSessionTests {
    private func pair(_ profile: SRTPProfile = .aes128GCM) throws -> (
        sender: SRTPSession, receiver: SRTPSession
    ) {
        var random = SeededRandom(seed: 7)
        let key = SRTPKey(
            profile: profile, material: .random(count: profile.keyLength + profile.saltLength, using: &random)
        )
        return (
            try SRTPSession(key: key, direction: .outgoing), try SRTPSession(key: key, direction: .incoming)
        )
    }

    @Test(arguments: SRTPProfile.allCases, [SRTPSession.Content.rtp, .rtcp])
    func onlyWhatWasSentComesThroughAndOnlyOnce(profile: SRTPProfile, content: SRTPSession.Content) throws {
        let (sender, receiver) = try pair(profile)
        var random = SeededRandom(seed: 2)
        for sequence in UInt16(0)..<300 {
            let payload = [UInt8].random(count: Int(sequence % 70), using: &random)
            let packet = [UInt8].rtp(ssrc: UInt32(sequence % 20), sequence: sequence, payload: payload)
            let sealed = try #require(sender.protect(packet, as: content))
            let damaged = sealed.damaged(using: &random)
            if damaged != sealed { #expect(receiver.unprotect(damaged, as: content).packet == nil) }
            #expect(receiver.unprotect(sealed, as: content).packet == packet)
            #expect(receiver.unprotect(sealed, as: content).refusal == .replayed)
        }
    }

    @Test func aRepairAThousandPacketsLateIsTheSameBytesAndIsAccepted() throws {
        let (sender, receiver) = try pair()
        let lost = [UInt8].rtp(ssrc: 1, sequence: 65000)
        let first = sender.protect(lost)
        for step in UInt16(1)...1000 {
            try #require(
                receiver.unprotect(sender.protect(.rtp(ssrc: 1, sequence: 65000 &+ step))!).packet != nil)
        }
        let again = try #require(sender.protect(lost))
        #expect(again == first)
        #expect(receiver.unprotect(again).packet == lost)
    }

    @Test func incomingStreamsAreBoundedAndEndedOnesMakeWay() throws {
        let (sender, receiver) = try pair()
        let limit = UInt32(SRTPSession.maximumIncomingStreams)
        func refusal(ssrc: UInt32, sequence: UInt16 = 1) -> DropReason? {
            receiver.unprotect(sender.protect(.rtp(ssrc: ssrc, sequence: sequence))!).refusal
        }
        #expect((0..<limit).allSatisfy { refusal(ssrc: $0) == nil })
        #expect(refusal(ssrc: limit) == .unknownStream)
        for ssrc in limit..<limit + 600 {
            receiver.forget(ssrc - 1)
            try #require(refusal(ssrc: ssrc) == nil)
        }
        #expect(receiver.streamCount == SRTPSession.maximumIncomingStreams)
        #expect(refusal(ssrc: 0, sequence: 2) == nil)
    }

    @Test func aStreamThatResumesAfterItsEndKeepsItsRolloverCounter() throws {
        let (sender, receiver) = try pair()
        for sequence: UInt16 in [40000, 65535, 10] {
            _ = receiver.unprotect(sender.protect(.rtp(ssrc: 1, sequence: sequence))!)
        }
        receiver.forget(1)
        #expect(receiver.unprotect(sender.protect(.rtp(ssrc: 1, sequence: 11))!).refusal == nil)
    }

    @Test func forgedPacketsLeaveNoStreamsBehind() throws {
        let (_, receiver) = try pair()
        #expect(
            (0..<100).allSatisfy {
                receiver.unprotect(.rtp(ssrc: $0, sequence: 1)).refusal == .unauthenticated
            })
        #expect(receiver.streamCount == 0)
    }
}

extension SRTPSession {
    fileprivate func protect(_ packet: [UInt8], as content: Content = .rtp) -> [UInt8]? {
        var buffer = packet + [UInt8](repeating: 0, count: Self.maximumOverhead)
        let length = buffer.withUnsafeMutableBytes { protect(content, in: $0, length: packet.count) }
        return length.map { Array(buffer.prefix($0)) }
    }

    fileprivate func unprotect(_ packet: [UInt8], as content: Content = .rtp) -> (
        packet: [UInt8]?, refusal: DropReason?
    ) {
        var packet = packet
        return packet.withUnsafeMutableBytes {
            switch unprotect(content, $0) {
            case .plain(let plain): (Array(plain), nil)
            case .refused(let reason): (nil, reason)
            }
        }
    }
}
