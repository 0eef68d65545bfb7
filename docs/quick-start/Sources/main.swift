// Usage: quick-start URL TOKEN
// Joins the room "quick-start", tries the controls, and leaves once it gets someone's video at its best.
import FoundationEssentials
import MartletClient
import MartletClientLinux

@MainActor
final class Call: MeetingEventListener, ParticipantEventListener {
    let meeting: Meeting

    init(martlet: Martlet, meetingId: String) {
        meeting = martlet.initMeeting(
            meetingId: meetingId, participantName: "Ann", micEnabled: true, webcamEnabled: false,
            media: LinuxMediaEngine())
        meeting.addEventListener(self)
        meeting.localParticipant.addEventListener(self)
    }

    func onMeetingJoined() { print("joined") }
    func onMeetingLeft() { print("left") }
    func onError(error: MeetingError) { print("error: \(error)") }

    func onParticipantJoined(_ participant: Participant) {
        print("\(participant.displayName) joined")
        participant.addEventListener(self)
        participant.setQuality(.high)
    }

    func onStreamEnabled(_ stream: MediaStream, forParticipant participant: Participant) {
        print("\(participant.displayName): \(stream.kind) on")
        if participant.isLocal, stream.kind == .audio { meeting.muteMic() }
        if participant.isLocal, stream.kind == .video { meeting.disableWebcam() }
        guard stream.kind == .video, let track = stream.track as? RemoteTrack else { return }
        track.onFrame { frame in
            if frame.isKeyFrame { print("a key frame of \(frame.bytes.count) bytes") }
        }
    }

    func onStreamDisabled(_ stream: MediaStream, forParticipant participant: Participant) {
        print("\(participant.displayName): \(stream.kind) off")
        if participant.isLocal, stream.kind == .audio { meeting.enableWebcam() }
    }
}

let arguments = CommandLine.arguments
guard arguments.count >= 3, let url = URL(string: arguments[1]) else { fatalError("Give a URL and a token") }

let martlet = Martlet(url: url, token: arguments[2], transport: LinuxTransport())
let meetingId = try await martlet.createRoom(customRoomId: "quick-start")
print("created \(meetingId)")

let call = Call(martlet: martlet, meetingId: meetingId)
let events = call.meeting.events
call.meeting.join()

// The listeners' events are also a sequence.
for await event in events {
    guard case .qualityChanged(let stream, let participant) = event, stream.quality == .high else { continue }
    print("\(participant.displayName): high quality")
    try await Task.sleep(for: .seconds(1))
    call.meeting.leave()
}
