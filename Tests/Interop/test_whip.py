"""Each publisher is seen and heard in a browser's meeting."""

import pytest

from harness.attendee import Attendee
from harness.waiting import wait_until
from peers import Tab, aiortc, ffmpeg, gstreamer, publisher_of

# The server gives up a peer from which nothing authentic has come for 30 s.
FRAMES_BEYOND_CONSENT = 33 * 15


def is_seen_heard_and_leaves(watcher, publisher):
    watcher.wait_for_event("stream-enabled video", about="cam")
    assert watcher.sees("cam", 180)["faults"] == []
    watcher.hears("cam")
    publisher.hang_up()
    watcher.wait_for_event("participant-left left", about="cam")


@pytest.mark.parametrize("program", [ffmpeg, aiortc, gstreamer])
def test_a_program_publishes(program, server, room, signaling, chromium, running):
    # The watcher comes late, and so depends on a key frame after the first.
    early = signaling(server)
    early.join(room, autoSubscribe=False)
    publisher = running(program(*publisher_of(server, room, "cam")))
    early.event("streamEnabled", participantId="cam")
    is_seen_heard_and_leaves(Attendee(chromium, server, room, "watcher"), publisher)


@pytest.mark.parametrize(("sender", "receiver"), [("chromium", "firefox"), ("firefox", "chromium")])
def test_a_browser_publishes(sender, receiver, server, room, request):
    watcher = Attendee(request.getfixturevalue(receiver), server, room, "watcher", checksPattern=True)
    publisher = Tab(request.getfixturevalue(sender), "publish", *publisher_of(server, room, "cam"), name="cam")
    is_seen_heard_and_leaves(watcher, publisher)


def test_a_publishers_simulcast_layers_can_be_chosen(server, room, chromium):
    watcher = Attendee(chromium, server, room, "watcher", checksPattern=True)
    Tab(chromium, "publish", *publisher_of(server, room, "cam"), name="cam", height=360, rids=["s", "l"])
    watcher.sees("cam", 360)
    watcher.set_quality("cam", "low")
    assert watcher.sees("cam", 180)["faults"] == []


def test_a_publisher_with_the_habits_of_obs_outlasts_consent(server, room, chromium, running):
    publisher = running(aiortc(*publisher_of(server, room, "cam"), mode="obs"))
    watcher = Attendee(chromium, server, room, "watcher")
    watcher.sees("cam", 180)

    def decoded():
        return sum(record.get("framesDecoded", 0) for record in watcher.stats("receive", "inbound-rtp", "video"))

    wait_until(lambda: decoded() > FRAMES_BEYOND_CONSENT, "33 s of video", timeout=90, explain=decoded)
    assert "video/H264" in [record.get("mimeType") for record in watcher.stats("receive", "inbound-rtp", "video")]
    assert server.metrics()['martlet_packets_dropped_total{reason="malformed"}'] == 0
    is_seen_heard_and_leaves(watcher, publisher)
