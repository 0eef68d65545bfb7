"""Rooms with more people than seats, and who is speaking."""

import pytest

from harness import Attendee, wait_until


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_one_seat_passes_between_people_and_never_shows_the_wrong_one(request, start_server, chromium, browser):
    server = start_server("--seats", 1)
    room = server.create_room()
    # Different codecs and sizes, so that the seat's decoder must change as well.
    senders = {"ann": (180, "vp8"), "bob": (180, "vp8"), "cat": (144, "vp9")}
    for name, (height, codec) in senders.items():
        Attendee(chromium, server, room, name, pattern=height, videoCodec=codec, voice="speaking")
    viewer = Attendee(request.getfixturevalue(browser), server, room, "viewer", checksPattern=True)

    turns = ["bob", "ann", "cat", "ann", "bob", "cat"] * 2
    for name in turns:
        viewer.do("void meeting.participants.forEach((other) => other.isPinned && other.unpin())")
        viewer.do(f"meeting.participants.get('{name}').pin()")
        viewer.sees(name, senders[name][0], frames=6)
        viewer.hears(name)
        assert [other for other in senders if viewer.video(other)["isSeated"]] == [name]

    for name in senders:
        assert viewer.video(name)["faults"] == []
        assert viewer.events(name).count("stream-enabled video") == 1
    [video] = viewer.stats("receive", "inbound-rtp", "video")
    assert video["keyFramesDecoded"] <= 3 * len(turns)
    assert video["pliCount"] <= 1


def test_the_seat_of_someone_who_left_goes_to_the_next_without_their_last_frame(server, room, chromium):
    viewer = Attendee(chromium, server, room, "viewer", checksPattern=True)
    for number in range(6):
        visitor = Attendee(chromium, server, room, f"visitor{number}", pattern=180, voice="speaking")
        assert viewer.sees(visitor.name, frames=5)["faults"] == []
        viewer.hears(visitor.name)
        visitor.leave()
        viewer.wait_for_event("participant-left left", visitor.name)

    assert len(viewer.stats("receive", "inbound-rtp", "video")) <= 3


def test_whoever_speaks_is_announced_and_gets_the_seat(start_server, chromium):
    server = start_server("--seats", 1)
    room = server.create_room()
    people = [Attendee(chromium, server, room, name, pattern=180, voice="silent") for name in ("ann", "bob")]
    viewer = Attendee(chromium, server, room, "viewer", checksPattern=True)

    for person in reversed(people):
        person.do("speak(true)")
        viewer.wait_for_event(person.name, "speaker")
        viewer.hears(person.name)
        assert viewer.sees(person.name)["faults"] == []
        person.do("speak(false)")
        wait_until(lambda: viewer.events("speaker")[-1] == "nobody", "silence")

    assert viewer.events("speaker") == ["bob", "nobody", "ann", "nobody"]
    assert people[0].events("speaker")[:3] == ["bob", "nobody", "ann"]
