import MartletCore
import MartletRTP
import MartletTestSupport
import Testing

private func read(_ codec: Codec, _ hex: String) -> (info: VideoPacketInfo?, size: PictureSize) {
    var reader = VideoReader(codec: codec)
    let info = [UInt8](hex: hex).withUnsafeBytes { reader.read($0, descriptor: .empty) }
    return (info, reader.sizes[0])
}

private func bytes(bits: String) -> [UInt8] {
    let digits = bits.compactMap { UInt8(String($0)) }
    return stride(from: 0, to: digits.count, by: 8).map { start in
        (start..<start + 8).reduce(0) { $0 << 1 | ($1 < digits.count ? digits[$1] : 0) }
    }
}

private let h264 = Codec.h264(.constrainedBaseline, packetizationMode: 1)

/// Two spatial layers of one temporal layer, in which only key frames refer across layers.
private let structure = bytes(
    bits: """
        1 0 000101 0000000000000001   1 0 0 0 0   000101 00001
        00 10 00 11   10 10  10 00  00 10  00 10   0  1 0001 0  1 0000 0  1 0001 0   0
        1 0000000100111111 0000000010110011 0000001001111111 0000000101100111
        """)

@Suite struct PayloadTests {
    @Test func aVP8KeyFrameTellsItsSize() {
        let (info, size) = read(.vp8, "90 e0 8005 07 20  100000 9d012a 0005 d002")
        #expect(info?.startsKeyFrame == true)
        #expect(size == PictureSize(width: 1280, height: 720))
        #expect(read(.vp8, "80 e0 8005 07 20  100000").info?.startsKeyFrame == false)
        #expect(read(.vp8, "90 e0 8005 07").info == nil)
    }

    @Test func aVP8SyncFrameOpensItsTemporalLayer() {
        let info = read(.vp8, "90 e0 05 07 60  11").info
        #expect(info?.neededBy == LayerSet(spatial: 0, fromTemporal: 1))
        #expect(info?.opens == LayerSet(spatial: 0, temporal: 1))
        #expect(read(.vp8, "90 e0 05 07 40  11").info?.opens == [])
    }

    @Test func aVP9FrameIsAKeyFrameOnlyIfItsOwnHeaderSaysSo() {
        #expect(read(.vp9, "08 82 49 83 42").info?.startsKeyFrame == true)
        #expect(read(.vp9, "08 86 00 40").info?.startsKeyFrame == false)
        #expect(read(.vp9, "a8 8001 02 00  82 49 83 42").info?.startsKeyFrame == false)
    }

    @Test func aVP9StructureTellsEachLayersSize() {
        var reader = VideoReader(codec: .vp9)
        let payload = [UInt8](hex: "aa 8001 10 00  38 014000b4 02800168  01 04 01  82498342")
        let info = payload.withUnsafeBytes { reader.read($0, descriptor: .empty) }
        let sizes = reader.sizes
        #expect(info?.startsKeyFrame == true)
        #expect([sizes[0].width, sizes[1].width] == [320, 640])
    }

    @Test func aVP9LayerThatNoneAboveRefersToIsOnlyForItsOwnViewers() {
        #expect(read(.vp9, "e9 8001 22 00 86").info?.neededBy == LayerSet(spatial: 1, fromTemporal: 1))
        #expect(
            read(.vp9, "e8 8001 22 00 86").info?.neededBy.contains(LayerSet(spatial: 2, temporal: 2)) == true)
    }

    @Test(arguments: [
        ("78 00 02 09 10 00 04 67 42 e0 1f", true), ("67 42 e0 1f", true), ("7c 87 42", true),
        ("7c 05", false),
        ("7c 07 42", false), ("65 88", false), ("78 00 02 09 10 00 09 67 42", false),
    ])
    func anH264KeyFrameStartsAtItsParameters(hex: String, starts: Bool) {
        #expect((read(h264, hex).info?.startsKeyFrame ?? false) == starts)
    }

    @Test func h264ParametersTellTheCroppedSize() {
        // Baseline; 40 by 23 macroblocks, with four pairs of rows cropped.
        let fields = bytes(bits: "1 1 011 010 0 00000101000 000010111 1 1 1 1 1 1 00101 0 1")
        var reader = VideoReader(codec: h264)
        _ = ([0x67, 0x42, 0xc0, 0x1e] + fields).withUnsafeBytes { reader.read($0, descriptor: .empty) }
        let size = reader.sizes[0]
        #expect(size == PictureSize(width: 640, height: 360))
    }

    @Test func aDependencyDescriptorSpeaksForAnEncryptedPayload() {
        var reader = VideoReader(codec: .av1)
        func read(_ descriptor: [UInt8]) -> VideoPacketInfo? {
            descriptor.withUnsafeBytes { descriptor in
                [UInt8](hex: "0000").withUnsafeBytes { reader.read($0, descriptor: descriptor) }
            }
        }
        let (small, large) = (LayerSet(spatial: 0, fromTemporal: 0), LayerSet(spatial: 1, fromTemporal: 0))
        let key = read(structure)
        #expect(key?.startsKeyFrame == true && key?.neededBy == small.union(large))
        #expect(read([0xc6, 0, 3])?.neededBy == small)
        let upper = read([0xc8, 0, 4])
        #expect(upper?.neededBy == large && upper?.spatial == 1 && upper?.endsFrame == true)
        let sizes = reader.sizes
        #expect(
            [sizes[0], sizes[1]] == [
                PictureSize(width: 320, height: 180), PictureSize(width: 640, height: 360),
            ])
    }

    @Test func redundantAudioIsUnwrappedOrRenumbered() {
        let payload = [UInt8](hex: "ef 0f0002  6f  aabb  ccddee")
        payload.withUnsafeBytes { bytes in
            #expect(
                RedundantAudio.primary(in: bytes, payloadType: 111).map(Array.init) == [0xcc, 0xdd, 0xee])
            #expect(RedundantAudio.primary(in: bytes, payloadType: 109) == nil)
            #expect(
                [UInt8].written { $0.append(redundantAudio: bytes, payloadType: 109) }
                    == [UInt8](hex: "ed0f0002 6d aabb ccddee"))
        }
        #expect(
            [UInt8](hex: "ef 0f0009 6f aabb").withUnsafeBytes {
                RedundantAudio.primary(in: $0, payloadType: 111) == nil
            })
    }

    @Test(arguments: [
        (Codec.vp8, "90 e0 8005 07 20 100000 9d012a 0005 d002"), (.av1, "0800"),
        (.vp9, "aa 8001 10 00 38 014000b4 02800168 01 04 01 82498342 00 13f0 0b30"),
        (h264, "78 0002 0910 000b 67 64 c01e da 02 80 bf e5 40 00"),
    ])
    func damagedPayloadsNameOnlyLayersThatExist(codec: Codec, hex: String) {
        var random = SeededRandom(seed: 1)
        var reader = VideoReader(codec: codec)
        for round in 0..<1000 {
            let descriptor = round.isMultiple(of: 2) ? structure.damaged(using: &random) : []
            let payload = [UInt8](hex: hex).damaged(using: &random)
            let info = payload.withUnsafeBytes { payload in
                descriptor.withUnsafeBytes { reader.read(payload, descriptor: $0) }
            }
            guard let info else { continue }
            #expect(max(info.spatial, info.temporal) < LayerSet.layerLimit)
            #expect(max(info.numbering.pictureIDOffset, info.numbering.baseIndexOffset) < payload.count)
        }
    }
}
