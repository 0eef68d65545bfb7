import MartletCore

/// How loud a packet of audio is (RFC 6464 §3).
package struct AudioLevel: Hashable, Sendable, BitwiseCopyable {
    package var rawValue: UInt8

    package init(rawValue: UInt8) { self.rawValue = rawValue }

    package init(loudness: UInt8, isVoice: Bool) {
        rawValue = (isVoice ? 0x80 : 0) | (127 - min(loudness, 127))
    }

    /// Decibels above -127 dBov, so that silence is 0.
    package var loudness: UInt8 { 127 - rawValue & 0x7f }
}

/// The header extensions that Martlet reads or writes (RFC 8285). Empty bytes mean absent.
package struct HeaderExtensions {
    package var mid = Bytes.empty
    package var rid = Bytes.empty
    package var repairedRid = Bytes.empty
    package var transportSequence: SequenceNumber?
    /// Seconds in 24 bits, 18 of them after the point.
    package var absoluteSendTime: UInt32?
    package var audioLevel: AudioLevel?
    package var videoOrientation: UInt8?
    package var dependencyDescriptor = Bytes.empty
    /// When writing: replaces the frame number in `dependencyDescriptor`.
    package var frameNumber: UInt16?

    fileprivate static var oneByteProfile: UInt16 { 0xbede }
    fileprivate static var twoByteProfile: UInt16 { 0x1000 }

    package init() {}

    package static func absoluteSendTime(_ now: Instant) -> UInt32 {
        UInt32(truncatingIfNeeded: (now.microseconds % 64_000_000) << 18 / 1_000_000) & 0xff_ffff
    }

    /// Reads elements until the block ends, or one does not fit in it.
    init(block: Bytes, ids: ExtensionIDs) {
        let isOneByte = block.uint16(at: 0) == Self.oneByteProfile
        guard isOneByte || block.uint16(at: 0) & 0xfff0 == Self.twoByteProfile else { return }
        var offset = 4
        while offset < block.count {
            let first = block.uint8(at: offset)
            if first == 0 {
                offset += 1
                continue
            }
            let id = isOneByte ? first >> 4 : first
            let length = isOneByte ? Int(first & 0x0f) + 1 : Int(block.uint8(at: offset + 1))
            offset += isOneByte ? 1 : 2
            guard offset + length <= block.count, !(isOneByte && (id == 15 || id == 0)) else { return }
            read(block.part(from: offset, length: length), id: id, ids: ids)
            offset += length
        }
    }

    private mutating func read(_ value: Bytes, id: UInt8, ids: ExtensionIDs) {
        if id == ids.transportSequence, value.count >= 2 {
            transportSequence = SequenceNumber(value.uint16(at: 0))
        } else if id == ids.absoluteSendTime, value.count == 3 {
            absoluteSendTime = UInt32(value.uint16(at: 0)) << 8 | UInt32(value.uint8(at: 2))
        } else if id == ids.audioLevel, !value.isEmpty {
            audioLevel = AudioLevel(rawValue: value.uint8(at: 0))
        } else if id == ids.videoOrientation, !value.isEmpty {
            videoOrientation = value.uint8(at: 0)
        } else if id == ids.dependencyDescriptor, value.count >= 3 {
            dependencyDescriptor = value
        } else if id == ids.mid {
            mid = value
        } else if id == ids.rid {
            rid = value
        } else if id == ids.repairedRid {
            repairedRid = value
        }
    }
}

extension ByteWriter {
    /// Writes the block in the one-byte form, unless something needs the other and the peer reads it.
    /// Returns false, having written nothing, if no extension has both a value and an ID.
    mutating func append(_ values: HeaderExtensions, ids: ExtensionIDs) -> Bool {
        let start = count
        let didFit = appendBlock(values, ids: ids, isTwoByte: false)
        if !didFit, ids.allowsTwoByteForm {
            count = start
            _ = appendBlock(values, ids: ids, isTwoByte: true)
        }
        if count == start + 4 { count = start }
        return count > start
    }

    /// Returns whether the form could hold every element.
    private mutating func appendBlock(_ values: HeaderExtensions, ids: ExtensionIDs, isTwoByte: Bool) -> Bool
    {
        let start = count
        var didFit = true
        func begin(_ id: UInt8?, length: Int) -> Bool {
            guard let id, length > 0 else { return false }
            if isTwoByte, length <= 255 {
                append(UInt16(id) << 8 | UInt16(length))
            } else if id < 15, length <= 16 {
                append(id << 4 | UInt8(length - 1))
            } else {
                didFit = false
                return false
            }
            return true
        }

        append(isTwoByte ? HeaderExtensions.twoByteProfile : HeaderExtensions.oneByteProfile)
        append(UInt16(0))
        if begin(ids.mid, length: values.mid.count) { append(bytes: values.mid) }
        if begin(ids.rid, length: values.rid.count) { append(bytes: values.rid) }
        if begin(ids.repairedRid, length: values.repairedRid.count) { append(bytes: values.repairedRid) }
        if let number = values.transportSequence, begin(ids.transportSequence, length: 2) {
            append(number.rawValue)
        }
        if let time = values.absoluteSendTime, begin(ids.absoluteSendTime, length: 3) {
            append(UInt16(truncatingIfNeeded: time >> 8))
            append(UInt8(truncatingIfNeeded: time))
        }
        if let level = values.audioLevel, begin(ids.audioLevel, length: 1) { append(level.rawValue) }
        if let turn = values.videoOrientation, begin(ids.videoOrientation, length: 1) { append(turn) }
        if begin(ids.dependencyDescriptor, length: values.dependencyDescriptor.count) {
            let descriptorStart = count
            append(bytes: values.dependencyDescriptor)
            if let number = values.frameNumber { overwrite(at: descriptorStart + 1, with: number) }
        }
        append(zeros: (start - count) & 3)
        overwrite(at: start + 2, with: UInt16(truncatingIfNeeded: (count - start) / 4 - 1))
        return didFit
    }
}
