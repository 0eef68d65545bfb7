import MartletCore

/// Reads one encoding's dependency descriptors (RTP Payload Format for AV1, appendix A.8).
///
/// A key frame brings a structure of templates, and every other packet names one of them.
struct DependencyDescriptorReader: ~Copyable {
    struct Template {
        var spatial: UInt8 = 0
        var temporal: UInt8 = 0
        /// Two bits for each decode target, the first target's lowest.
        var indications: UInt64 = 0

        func indication(for target: Int) -> UInt64 { indications >> (2 * target) & 3 }

        mutating func readIndications(from bits: inout BitReader, targets: Int) {
            indications = 0
            for target in 0..<targets { indications |= UInt64(bits.bits(2)) << (2 * target) }
        }
    }

    private static var notPresent: UInt64 { 0 }
    private static var switchPoint: UInt64 { 2 }

    private let templates = WrappingTable(repeating: Template(), capacity: 64)
    /// The layers that each decode target shows.
    private let targets = WrappingTable<LayerSet>(repeating: [], capacity: 32)
    private var templateCount = 0
    private var targetCount = 0
    private var firstTemplateID = 0

    /// Nil if the descriptor is malformed, or belongs to a structure that has not arrived.
    mutating func read(_ descriptor: Bytes, sizes: inout LayerSizes) -> VideoPacketInfo? {
        var bits = BitReader(descriptor)
        var info = VideoPacketInfo()
        (info.startsFrame, info.endsFrame) = (bits.flag(), bits.flag())
        let templateID = bits.bits(6)
        bits.skip(16)

        var hasOwnIndications = false
        if descriptor.count > 3 {
            let (hasStructure, hasActiveTargets) = (bits.flag(), bits.flag())
            hasOwnIndications = bits.flag()
            bits.skip(2)
            if hasStructure, !readStructure(from: &bits, sizes: &sizes) { templateCount = 0 }
            info.startsKeyFrame = hasStructure && info.startsFrame
            if hasActiveTargets { bits.skip(targetCount) }
        }
        let index = (templateID - firstTemplateID) & 63
        guard index < templateCount else { return nil }
        var frame = templates[index]
        if hasOwnIndications { frame.readIndications(from: &bits, targets: targetCount) }
        guard !bits.isOverrun else { return nil }

        (info.spatial, info.temporal, info.neededBy) = (frame.spatial, frame.temporal, [])
        for target in 0..<targetCount where frame.indication(for: target) != Self.notPresent {
            info.neededBy.formUnion(targets[target])
            if frame.indication(for: target) == Self.switchPoint { info.opens.formUnion(targets[target]) }
        }
        return info
    }

    private mutating func readStructure(from bits: inout BitReader, sizes: inout LayerSizes) -> Bool {
        firstTemplateID = bits.bits(6)
        targetCount = bits.bits(5) + 1
        guard readTemplateLayers(from: &bits) else { return false }
        for index in 0..<templateCount { templates[index].readIndications(from: &bits, targets: targetCount) }
        // Which frames each one refers to, and the chains, matter only to a decoder.
        for _ in 0..<templateCount { while bits.flag() { bits.skip(4) } }
        let chains = bits.number(below: targetCount + 1)
        if chains > 0 {
            for _ in 0..<targetCount { _ = bits.number(below: chains) }
            bits.skip(4 * templateCount * chains)
        }
        var told = sizes
        if bits.flag() {
            for spatial in 0...Int(templates[templateCount - 1].spatial) {
                told[spatial] = PictureSize(
                    width: UInt16(clamping: bits.bits(16) + 1), height: UInt16(clamping: bits.bits(16) + 1))
            }
        }
        guard !bits.isOverrun else { return false }
        sizes = told
        findTargetLayers()
        return true
    }

    private mutating func readTemplateLayers(from bits: inout BitReader) -> Bool {
        var template = Template()
        for index in 0..<templates.capacity {
            guard max(template.spatial, template.temporal) < LayerSet.layerLimit else { return false }
            templates[index] = template
            switch bits.bits(2) {
            case 0: break
            case 1: template.temporal += 1
            case 2: template = Template(spatial: template.spatial + 1)
            default:
                templateCount = index + 1
                return true
            }
        }
        return false
    }

    /// A spatial layer's fastest target also serves those who would take more frames than there are.
    private func findTargetLayers() {
        var taken: LayerSet = []
        for target in 0..<targetCount {
            var (spatial, temporal) = (0, 0)
            for index in 0..<templateCount where templates[index].indication(for: target) != Self.notPresent {
                spatial = max(spatial, Int(templates[index].spatial))
                temporal = max(temporal, Int(templates[index].temporal))
            }
            targets[target] = LayerSet(spatial: spatial, temporal: temporal)
            taken.formUnion(targets[target])
        }
        for target in 0..<targetCount {
            let bit = targets[target].rawValue.trailingZeroBitCount
            let thisAndFaster = LayerSet(spatial: bit / 4, fromTemporal: bit % 4)
            if taken.intersection(thisAndFaster) == targets[target] { targets[target] = thisAndFaster }
        }
    }
}
