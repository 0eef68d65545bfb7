import MartletCore

/// What a synthetic frame says of itself, so that a receiver can judge it without trusting any RTP header.
struct FrameStamp: BitwiseCopyable {
    var capturedAt: Int
    /// Counts the frames of one layer, from 1.
    var number: Int32
    /// The numbers of the frames that it needs in VP8's "last" and "golden" buffers; 0 for no need.
    var last: Int32 = 0
    var golden: Int32 = 0
    var size: Int32 = 0
    var publisher: UInt16
    /// An index into `StreamKind.allCases`.
    var kind: UInt8
    var layer: UInt8 = 0
    var temporal: UInt8 = 0

    /// After the ten bytes of a VP8 key frame's header (RFC 6386 §9.1).
    private static let offset = 10
    private static let end = offset + MemoryLayout<Self>.size
    /// Less than the smallest piece of a frame that has several.
    private static let sampleDistance = 256

    private var filler: UInt8 { UInt8(truncatingIfNeeded: number) &+ layer &* 85 }

    func frame(header: [UInt8], size: Int) -> [UInt8] {
        var data = [UInt8](repeating: filler, count: max(size, Self.end))
        var stamp = self
        stamp.size = Int32(data.count)
        data.withUnsafeMutableBytes { data in
            header.withUnsafeBytes { data.copyMemory(from: $0) }
            data.storeBytes(of: stamp, toByteOffset: Self.offset, as: Self.self)
        }
        return data
    }

    static func read(from data: [UInt8]) -> Self? {
        data.count < end
            ? nil : data.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: offset, as: Self.self) }
    }

    /// Whether `data` has all of this frame, and nothing of another.
    func isWhole(in data: [UInt8]) -> Bool {
        var index = data.count - 1
        while index >= Self.end, data[index] == filler { index -= Self.sampleDistance }
        return index < Self.end && data.count == size
    }
}
