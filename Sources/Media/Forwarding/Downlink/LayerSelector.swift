import MartletRTP

/// One way to watch a source.
struct Layer: Equatable {
    /// Stands for however many temporal layers there are.
    static let fullRate = UInt8(LayerSet.layerLimit - 1)

    var encoding: UInt8 = 0
    var spatial: UInt8 = 0
    var temporal: UInt8 = 0

    var set: LayerSet { LayerSet(spatial: Int(spatial), temporal: Int(temporal)) }

    func hasSameSize(as other: Layer?) -> Bool { encoding == other?.encoding && spatial == other?.spatial }
}

/// Moves an outlet from the layer that it sends to the one chosen for it, at frames where a decoder can follow.
struct LayerSelector {
    /// Nil while nothing is sent.
    private(set) var current: Layer?
    private(set) var target: Layer?
    /// The temporal layer to head for within the current size.
    private var temporalGoal: UInt8 = 0

    /// The encoding of which a key frame is needed to go on.
    var awaitedEncoding: UInt8? { target.flatMap { $0.hasSameSize(as: current) ? nil : $0.encoding } }

    /// `isUrgent` says that the link cannot carry the current size while the key frame is on its way.
    mutating func aim(at layer: Layer?, isUrgent: Bool) {
        target = layer
        guard let layer, let present = current else { return stop() }
        temporalGoal = layer.hasSameSize(as: present) ? layer.temporal : isUrgent ? 0 : present.temporal
    }

    /// The next packet sent will begin a key frame.
    mutating func stop() { current = nil }

    /// Takes the target at the start of its key frame.
    mutating func arrive() {
        current = target
        temporalGoal = target?.temporal ?? 0
    }

    /// Changes the frame rate if `packet`, the newest of the current encoding, allows it.
    mutating func stepFrameRate(at packet: VideoPacketInfo, startsPicture: Bool) {
        guard var layer = current, layer.temporal != temporalGoal else { return }
        if temporalGoal < layer.temporal {
            if startsPicture { current?.temporal = temporalGoal }
            return
        }
        // A frame is of use only if what it may refer to was sent: the layers below it, in time and in size.
        guard packet.startsFrame, packet.temporal <= layer.temporal + (packet.spatial == 0 ? 1 : 0) else {
            return
        }
        for temporal in layer.temporal + 1...temporalGoal {
            layer.temporal = temporal
            if packet.startsKeyFrame || packet.opens.contains(layer.set) { current = layer }
        }
    }
}
