"""Each player decodes what a room forwards."""

import pytest

from harness.attendee import Attendee
from harness.waiting import wait_until
from peers import Tab, aiortc, ffmpeg, plays, publisher_of, viewer_of


@pytest.mark.parametrize("kind", ["aiortc", "chromium", "firefox"])
def test_a_player_that_comes_first_plays_on_when_the_publisher_reconnects(
    kind, server, room, chromium, running, request
):
    viewer = viewer_of(server, room, "cam")
    player = running(
        aiortc(*viewer, mode="play") if kind == "aiortc" else Tab(request.getfixturevalue(kind), "play", *viewer)
    )
    wait_until(lambda: server.metrics()["martlet_viewers"] == 1, "the viewer")

    def publish(height):
        publisher = Tab(chromium, "publish", *publisher_of(server, room, "cam"), name="cam", height=height)
        plays(player, height)
        return publisher

    publish(180).hang_up()
    # This one is still connected when the next replaces it, as after a lost network.
    publish(144)
    publish(108)
    player.hang_up()
    assert server.metrics()["martlet_viewers"] == 0


def test_a_player_follows_a_publisher_that_returns_with_another_codec(server, room, chromium, running):
    player = Tab(chromium, "play", *viewer_of(server, room, "cam"))
    first = running(ffmpeg(*publisher_of(server, room, "cam"), height=144))
    plays(player, 144)
    first.close()
    running(aiortc(*publisher_of(server, room, "cam")))
    plays(player, 180)


def test_a_player_of_the_room_gets_whoever_speaks(server, room, chromium):
    ann = Attendee(chromium, server, room, "ann", pattern=144, voice="speaking")
    bob = Attendee(chromium, server, room, "bob", pattern=108, voice="silent")
    player = Tab(chromium, "play", *viewer_of(server, room, None))
    plays(player, 144)
    ann.do("speak(false)")
    bob.do("speak(true)")
    plays(player, 108)
    assert ann.do("[...meeting.participants.keys()]") == ["bob"]


def test_both_ends_restart_ice_by_patch(server, room, chromium):
    publisher = Tab(chromium, "publish", *publisher_of(server, room, "cam"), name="cam")
    player = Tab(chromium, "play", *viewer_of(server, room, "cam"), name="cam")
    plays(player, 180)
    for tab in (publisher, player):
        chosen = "(await session.stats('transport'))[0].selectedCandidatePairId"
        old = tab.page.evaluate(chosen)
        tab.page.evaluate("session.restartIce()")
        tab.page.wait_for(f"{chosen} !== '{old}'")
        assert plays(player, 180)["faults"] == []


def test_media_leaves_from_the_announced_address(start_server, running):
    # Left to itself the kernel would answer from 127.0.0.1, which FFmpeg's connected socket would not take.
    server = start_server("--announce", "127.0.0.2", media="0.0.0.0")
    room = server.create_room()
    running(ffmpeg(*publisher_of(server, room, "cam")))
    plays(running(aiortc(*viewer_of(server, room, "cam"), mode="play")), 180)
