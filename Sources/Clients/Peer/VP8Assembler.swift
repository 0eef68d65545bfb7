import MartletCore
import MartletRTP

/// Joins packets, taken in order, into frames, and holds back those that a loss has left undecodable.
struct VP8Assembler {
    /// What a packet's descriptor says (RFC 7741 §4.2).
    struct Descriptor {
        let info: VideoPacketInfo
        let pictureID: UInt16?
        let baseIndex: UInt8?

        init?(_ payload: Bytes) {
            var sizes = LayerSizes()
            guard let info = VP8.read(payload, sizes: &sizes) else { return nil }
            self.info = info
            pictureID = info.numbering.pictureID(in: payload)
            baseIndex = info.numbering.baseIndex(in: payload)
        }
    }

    enum Outcome {
        case incomplete
        case decodable([UInt8], Descriptor)
        /// A frame that it refers to is missing; a later one may do without.
        case skipped
        case needsKeyFrame
    }

    /// Several times a 4K key frame.
    private static let maximumFrameSize = 4 << 20
    private static let allLayers = UInt8(LayerSet.layerLimit)

    private var partial: (first: Descriptor, timestamp: RTPTimestamp)?
    private var data: [UInt8] = []
    /// The last frame of the lowest temporal layer that was decoded; nil while only a key frame will do.
    private var base: Descriptor?
    /// How many temporal layers, from the lowest up, have lost nothing that a later frame could refer to.
    private var intactLayers: UInt8 = 0

    mutating func append(_ piece: [UInt8], _ descriptor: Descriptor, header: RTPHeader, followsLoss: Bool)
        -> Outcome
    {
        // A frame may also end early with no packet lost, where the server switched layers.
        if followsLoss
            || (partial != nil && (descriptor.info.startsFrame || header.timestamp != partial?.timestamp))
            || data.count > Self.maximumFrameSize
        {
            (partial, data) = (nil, [])
            intactLayers = min(intactLayers, 1)
            // Without TL0PICIDX, nothing says which layer lost a frame.
            if base?.baseIndex == nil { base = nil }
        }
        if descriptor.info.startsFrame {
            (partial, data) = ((descriptor, header.timestamp), piece)
        } else if partial != nil {
            data += piece
        }
        guard let first = partial?.first else { return base == nil ? .needsKeyFrame : .incomplete }
        guard header.marker else { return .incomplete }
        defer { (partial, data) = (nil, []) }
        return finish(first)
    }

    private mutating func finish(_ frame: Descriptor) -> Outcome {
        let temporal = frame.info.temporal
        if frame.info.startsKeyFrame {
            (base, intactLayers) = (frame, Self.allLayers)
            return .decodable(data, frame)
        }
        guard let base, frame.baseIndex == base.baseIndex.map({ $0 &+ (temporal == 0 ? 1 : 0) }) else {
            base = nil
            return .needsKeyFrame
        }
        let isSync = !frame.info.opens.isEmpty
        guard temporal < intactLayers || isSync else { return .skipped }
        if temporal == 0 { self.base = frame }
        if isSync, temporal == intactLayers { intactLayers += 1 }
        return .decodable(data, frame)
    }
}
