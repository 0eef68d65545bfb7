import MartletCore
import MartletRTP
import MartletTestSupport
import Testing

private let header = RTPHeader(
    marker: true, payloadType: 96, sequence: SequenceNumber(0x0102), timestamp: RTPTimestamp(0x0304_0506),
    ssrc: 0x0708_090a)

private func ids(_ set: (inout ExtensionIDs) -> Void) -> ExtensionIDs {
    var ids = ExtensionIDs()
    set(&ids)
    return ids
}

@Suite struct RTPPacketTests {
    @Test func numbersCompareAcrossTheWrap() {
        #expect(SequenceNumber(65535).distance(to: SequenceNumber(1)) == 2)
        #expect(SequenceNumber(1).extended(near: 65535) == 65537)
        #expect(SequenceNumber(65534).extended(near: 65537) == 65534)
        #expect(RTPTimestamp(.max - 8999).distance(to: RTPTimestamp(3000)) == 12000)
        #expect(RTPTimestamp(5).advanced(by: -6) == RTPTimestamp(.max))
    }

    @Test func ntpTimeKeepsMicroseconds() {
        #expect(NTPTime(sinceEpoch: .milliseconds(1500)).rawValue == 0x1_8000_0000)
        for fraction in [0, 1, 333_333, 999_999] {
            let time = NTPTime.unixEpoch + .microseconds(fraction)
            #expect(NTPTime(sinceEpoch: time).sinceEpoch == time)
        }
    }

    @Test func thePayloadLiesBetweenTheExtensionsAndThePadding() throws {
        try [UInt8](hex: "b1 e0 0102 03040506 0708090a  aabbccdd  bede0001 10 94 0000  c0ffee  000003")
            .withUnsafeBytes {
                let packet = try #require(RTPPacket($0))
                #expect(packet.header == header)
                #expect(Array(packet.payload) == [0xc0, 0xff, 0xee])
                #expect(packet.extensions(ids: ids { $0.audioLevel = 1 }).audioLevel?.loudness == 107)
            }
    }

    @Test(arguments: [
        "80e0 0102 03040506 070809", "40e0 0102 03040506 0708090a", "a0e0 0102 03040506 0708090a 0003",
        "90e0 0102 03040506 0708090a bede0002 00000000", "8fe0 0102 03040506 0708090a 00",
    ])
    func aPacketThatDoesNotFitIsRefused(hex: String) {
        #expect([UInt8](hex: hex).withUnsafeBytes { RTPPacket($0) == nil })
    }

    @Test func anExtensionChangesItsIDAndItsFormOnTheWayThrough() throws {
        let arriving = [UInt8](hex: "90e0 0102 03040506 0708090a  10000002 14 01 94  15 02 abcd 00")
        let leaving = try arriving.withUnsafeBytes {
            let extensions = try #require(RTPPacket($0)).extensions(ids: ids { $0.audioLevel = 20 })
            return [UInt8].written {
                $0.append(header, extensions: extensions, ids: ids { $0.audioLevel = 1 })
            }
        }
        #expect(leaving == [UInt8](hex: "90e0 0102 03040506 0708090a  bede0001 10 94 0000"))
    }

    @Test func id15EndsTheOneByteForm() {
        [UInt8](hex: "90e0 0102 03040506 0708090a  bede0002 20 03 f0 00 10 94 0000").withUnsafeBytes {
            let extensions = RTPPacket($0)?.extensions(
                ids: ids { ($0.audioLevel, $0.videoOrientation) = (1, 2) })
            #expect(extensions?.videoOrientation == 3)
            #expect(extensions?.audioLevel == nil)
        }
    }

    @Test(arguments: [false, true])
    func aLongExtensionIsWrittenOnlyWhereTheTwoByteFormWasAgreed(isAgreed: Bool) {
        let ids = ids {
            ($0.dependencyDescriptor, $0.transportSequence, $0.allowsTwoByteForm) = (5, 3, isAgreed)
        }
        let descriptor = [UInt8](1...20)
        let packet = descriptor.withUnsafeBytes { descriptor in
            var extensions = HeaderExtensions()
            (extensions.dependencyDescriptor, extensions.frameNumber) = (descriptor, 0xabcd)
            extensions.transportSequence = SequenceNumber(9)
            return [UInt8].written { $0.append(header, extensions: extensions, ids: ids) }
        }
        packet.withUnsafeBytes {
            let read = RTPPacket($0)?.extensions(ids: ids)
            #expect($0.uint16(at: 12) == (isAgreed ? 0x1000 : 0xbede))
            #expect(read?.transportSequence == SequenceNumber(9))
            #expect(
                read.map { Array($0.dependencyDescriptor) }
                    == (isAgreed ? [1, 0xab, 0xcd] + descriptor[3...] : []))
        }
    }

    @Test func damagedPacketsNeverReachOutsideTheirBytes() {
        var random = SeededRandom(seed: 1)
        let valid = [UInt8](
            hex: "b1e0 0102 03040506 0708090a aabbccdd bede0002 10 94 21 6162 3100 07 c0ffee 000003")
        var accepted = 0
        for _ in 0..<3000 {
            valid.damaged(using: &random).withUnsafeBytes { bytes in
                guard let packet = RTPPacket(bytes) else { return }
                accepted += 1
                let mid = packet.extensions(
                    ids: ids { ($0.audioLevel, $0.mid, $0.transportSequence) = (1, 2, 3) }
                ).mid
                #expect(RTPHeader.size + mid.count + packet.payload.count <= bytes.count)
            }
        }
        #expect(accepted > 500)
    }
}
