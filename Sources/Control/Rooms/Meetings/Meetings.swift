import MartletAccess
import MartletCore
import MartletMessages
import MartletSignaling

/// Every meeting on a server: who is where, and who receives whom. It does no I/O and reads no clock.
///
/// Use it from one thread. After each batch of inputs, call `takeOutputs`, and then arrange to call `wake` at
/// `nextWake`.
package final class Meetings {
    package struct Counts: Hashable, Sendable {
        package var rooms = 0
        package var participants = 0
        package var viewers = 0
        package var sockets = 0

        package init() {}
    }

    enum Alarm {
        case joinDeadline(SocketID)
        case resumeDeadline(Participant)
        /// A connection that its peer closed has not been replaced or explained by their leaving.
        case abandoned(Participant, ConnectionID)
        case rebuildDeadline(Participant, generation: Int)
        case speakerSilent(Room)
        case expireLogs(Room)
    }

    let settings: MeetingSettings
    let media: MediaPlane
    let outputs = OutputQueue()
    let calendar: () -> UnixTime
    var alarms = Alarms<Alarm>()
    var sockets: [SocketID: SocketState] = [:]
    var resumable: [String: Participant] = [:]
    var farewells = Farewells()
    var sessions: [String: MediaPlane.Owner] = [:]
    private(set) var rooms: [String: Room] = [:]
    private var unsettledRooms: [Room] = []
    private var participantCount = 0
    private var viewerCount = 0
    private var isShutDown = false

    /// - Parameters:
    ///   - random: The source of IDs and ICE passwords, so a server must give a cryptographic one.
    ///   - calendar: Tells the time by which tokens expire.
    package init(
        media: any MediaNode, settings: MeetingSettings, random: any RandomNumberGenerator,
        calendar: @escaping () -> UnixTime
    ) {
        self.media = MediaPlane(node: media, random: random)
        self.settings = settings
        self.calendar = calendar
    }

    // A room and those in it refer to each other.
    deinit { for room in rooms.values { _ = room.removeEveryone() } }

    package var counts: Counts {
        var counts = Counts()
        (counts.rooms, counts.participants) = (rooms.count, participantCount)
        (counts.viewers, counts.sockets) = (viewerCount, sockets.count)
        return counts
    }

    package var nextWake: Instant? { alarms.next }

    /// Gives out seats after the inputs so far, and returns all that is to be done.
    package func takeOutputs(now: Instant) -> [Output] {
        for room in unsettledRooms { room.settle(media: media, now: now) }
        unsettledRooms = []
        return outputs.takeAll()
    }

    package func wake(now: Instant) {
        while let alarm = alarms.takeDue(now: now) {
            switch alarm {
            case .joinDeadline(let socket): closeIfNotJoined(socket)
            case .resumeDeadline(let participant):
                if let deadline = participant.channel?.resumeDeadline, deadline <= now {
                    remove(participant, reason: .timeout, now: now)
                }
            case .abandoned(let participant, let id):
                if participant.uplink?.link.id == id || participant.downlink?.link?.id == id {
                    connectionLost(by: participant, reason: .closedByPeer, now: now)
                }
            case .rebuildDeadline(let participant, let generation):
                if participant.generation == generation { removeIfNotRebuilt(participant, now: now) }
            case .speakerSilent(let room):
                room.hasSpeakerAlarm = false
                room.expireSpeaker(now: now)
                watchSpeaker(of: room)
            case .expireLogs(let room):
                room.expireLogs(now: now)
                if !room.isEmpty { alarms.set(.expireLogs(room), at: now + EventLog.lifetime / 2) }
            }
        }
    }

    /// Ends the meeting in a room, if there is one. `id` is the room's generated ID.
    package func end(room id: String, now: Instant) {
        if let room = rooms[id] { end(room, reason: .ended) }
    }

    /// Ends every meeting, closes every socket, and lets nobody else in.
    package func shutDown(now: Instant) {
        isShutDown = true
        for room in rooms.values.sorted(by: { $0.id < $1.id }) { end(room, reason: .shutdown) }
        for socket in sockets.keys.sorted(by: { $0.number < $1.number }) { close(socket) }
    }

    // MARK: Coming and going

    /// The room, opened if need be, once it is known to have space for one more.
    /// - Parameter replaced: Who must leave to let the newcomer in.
    func makeSpace(in identity: RoomIdentity, forViewer: Bool, replacing replaced: Participant?, now: Instant)
        throws(SignalingError) -> Room
    {
        guard !isShutDown else { throw SignalingError(.unavailable, "The server is shutting down") }
        if let replaced {
            remove(replaced, reason: .replaced, now: now)
        } else if participantCount + viewerCount >= settings.maximumParticipants {
            throw SignalingError(
                .roomFull, "The server is full, with \(settings.maximumParticipants) participants")
        } else if !forViewer, rooms[identity.id]?.participants.count ?? 0 >= MeetingSettings.maximumRoomSize {
            throw SignalingError(
                .roomFull, "The room is full, with \(MeetingSettings.maximumRoomSize) participants")
        }
        if forViewer { viewerCount += 1 } else { participantCount += 1 }
        if let room = rooms[identity.id] { return room }
        let room = Room(id: identity.id, seatLimit: settings.seats) { [unowned self] in
            unsettledRooms.append($0)
        }
        rooms[room.id] = room
        alarms.set(.expireLogs(room), at: now + EventLog.lifetime / 2)
        return room
    }

    func remove(_ participant: Participant, reason: LeaveReason, now: Instant) {
        guard participant.isPresent else { return }
        let room = participant.room
        room.remove(participant)
        for kind in StreamKind.allCases {
            participant.setEnabled(false, kind, media: media, now: now)
            participant.removeStream(kind, media: media)
        }
        room.broadcast(.participantLeft(participantId: participant.id, reason: reason), now: now)
        release(participant, reason: reason)
        if room.isEmpty { rooms[room.id] = nil }
    }

    func remove(_ viewer: Viewer) {
        viewer.room.remove(viewer)
        release(viewer)
        if viewer.room.isEmpty { rooms[viewer.room.id] = nil }
    }

    func end(_ room: Room, reason: LeaveReason) {
        let everyone = room.removeEveryone()
        for participant in everyone.participants { release(participant, reason: reason) }
        for viewer in everyone.viewers { release(viewer) }
        rooms[room.id] = nil
    }

    /// The one way by which a participant's socket, connections and keys are given up.
    private func release(_ participant: Participant, reason: LeaveReason) {
        participant.isPresent = false
        participantCount -= 1
        participant.closeConnections(media: media)
        media.node.release(participant.site.worker, in: participant.room.id)
        if let id = participant.sessionID { sessions[id] = nil }
        guard let channel = participant.channel else { return }
        participant.channel = nil
        resumable[channel.resumeKey] = nil
        farewells.remember(reason, for: channel.resumeKey)
        channel.deliver(EncodedEvent(.meetingLeft(reason: reason)))
        if let socket = channel.socket { close(socket) }
    }

    private func release(_ viewer: Viewer) {
        viewerCount -= 1
        if let link = viewer.link { media.close(link.id) }
        media.node.release(viewer.site.worker, in: viewer.room.id)
        sessions[viewer.sessionID] = nil
    }
}
