import MartletCore
import MartletPeer

/// A client's devices and encoders, each ticking at its own rate from a phase of its own.
final class Capture {
    var cameras: [StreamKind: Camera] = [:]
    var microphone: Microphone?
    var wantedRids: [StreamKind: [String]] = [:]
    private(set) var encoders: [StreamKind: [VideoEncoder]] = [:]
    private(set) var audioEncoder = AudioEncoder()

    private let publisher: UInt16
    private let sender: SendingPeer
    private let socket: PeerSocket
    private let clock: VirtualClock
    private var random: SeededRandom
    private var isRunning = false
    private var ticking: Set<StreamKind> = []

    init(
        publisher: Int, options: ClientOptions, sender: SendingPeer, socket: PeerSocket, clock: VirtualClock,
        seed: UInt64
    ) {
        (self.publisher, self.sender, self.socket, self.clock) = (UInt16(publisher), sender, socket, clock)
        random = SeededRandom(seed: seed)
        (cameras[.video], cameras[.share], microphone) = (options.camera, options.screen, options.microphone)
    }

    func start() {
        isRunning = true
        if microphone != nil {
            sender.setTrack(.audio)
            clock.after(randomPhase()) { self.tickMicrophone() }
        }
        for kind in StreamKind.allCases where kind.isVideo { replace(kind, with: cameras[kind]) }
    }

    func replace(_ kind: StreamKind, with camera: Camera?) {
        (cameras[kind], wantedRids[kind]) = (camera, nil)
        guard let layers = camera?.layers else { return sender.removeTrack(kind) }
        sender.setTrack(kind, rids: layers.count > 1 ? layers.map(\.rid) : [])
        encoders[kind] = layers.map { _ in VideoEncoder() }
        if ticking.insert(kind).inserted { clock.after(randomPhase()) { self.tickCamera(kind) } }
    }

    func stop() { isRunning = false }

    private func randomPhase() -> Interval { .microseconds(.random(in: 0..<33_000, using: &random)) }

    private func stamp(_ kind: StreamKind, layer: Int = 0, capturedAt: Instant) -> FrameStamp {
        FrameStamp(
            capturedAt: capturedAt.microseconds, number: 0, publisher: publisher, kind: kind.index,
            layer: UInt8(layer))
    }

    private func tickMicrophone() {
        guard isRunning else { return }
        clock.after(AudioEncoder.frameDuration) { self.tickMicrophone() }
        guard let microphone, sender.transport.state == .connected,
            let frame = audioEncoder.encode(
                stamp(.audio, capturedAt: clock.now), with: microphone, using: &random)
        else { return }
        sender.send(frame, kind: .audio, now: clock.now)
        socket.flush()
    }

    private func tickCamera(_ kind: StreamKind) {
        guard isRunning, let camera = cameras[kind] else {
            ticking.remove(kind)
            return
        }
        clock.after(.seconds(1) / camera.framesPerSecond) { self.tickCamera(kind) }
        guard sender.transport.state == .connected, var layers = encoders.removeValue(forKey: kind) else {
            return
        }
        let requests = layers.indices.map { sender.takeKeyFrameRequest(kind: kind, layer: $0) }
        let wanted = camera.obeysLayersWanted && layers.count > 1 ? wantedRids[kind] : nil
        for (index, layer) in camera.layers.enumerated() {
            let isOff = layer.isStopped || wanted?.contains(layer.rid) == false
            if isOff || (camera.sendsKeyFramesTogether ? requests.contains(true) : requests[index]) {
                layers[index].needsKeyFrame = true
            }
            guard !isOff else { continue }
            let stamp = stamp(kind, layer: index, capturedAt: clock.now - camera.latency)
            sender.send(
                layers[index].encode(stamp, with: camera, using: &random), kind: kind, layer: index,
                now: clock.now)
        }
        encoders[kind] = layers
        socket.flush()
    }
}
