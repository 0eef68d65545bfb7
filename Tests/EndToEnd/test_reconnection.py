"""Networks that break or change under a browser."""

import time

import pytest

from harness import Attendee, Chromium, wait_until

JOINED = ["state connecting", "state connected", "meeting-joined"]


@pytest.fixture
def link(network):
    return network.link()


@pytest.fixture
def server(start_server, link):
    return start_server(address=link.near_address)


@pytest.fixture
def ann(server, room, chromium):
    """Beside the server."""
    return Attendee(chromium, server, room, "ann", pattern=180, voice="speaking", checksPattern=True)


@pytest.fixture
def bob(server, room, launch, link, ann):
    """At the far end of the link, with media flowing both ways."""
    bob = Attendee(launch(Chromium, link.far), server, room, "bob", pattern=180, voice="speaking", checksPattern=True)
    bob.sees("ann")
    ann.sees("bob")
    return bob


def see_each_other(ann, bob):
    for viewer, sender in ((ann, "bob"), (bob, "ann")):
        assert viewer.sees(sender)["faults"] == []
        viewer.hears(sender)


def saw_nothing_happen(ann):
    return sorted(ann.events("bob")) == ["participant-joined", "stream-enabled audio", "stream-enabled video"]


def longest_freeze(viewer, sender):
    return max((freeze["ms"] for freeze in viewer.video(sender)["freezes"]), default=0)


def test_a_websocket_cut_for_ten_seconds_misses_no_event_and_repeats_none(server, room, link, ann, bob, signaling):
    before = len(bob.events("ann"))
    with (
        link.far.dropping(f"tcp sport {server.port}"),
        link.near.dropping(f"ip saddr {link.far_address} tcp dport {server.port}"),
    ):
        cut_at = time.monotonic()
        for _ in range(2):
            ann.do("meeting.muteMic()")
            ann.do("meeting.unmuteMic()")
        visitor = signaling(server)
        visitor.join(room, participantId="visitor")
        visitor.request("leave")
        bob.do("void (window.muting = meeting.muteMic())")
        bob.wait_for_event("state reconnecting")
        while time.monotonic() < cut_at + 10:
            bob.sees("ann")
            ann.sees("bob")
        assert bob.events("visitor") == []

    bob.wait_for_event("state connected", count=2)
    bob.do("muting")
    bob.wait_for_event("participant-left left", "visitor")
    ann.wait_for_event("stream-disabled audio", "bob")
    assert bob.events("ann")[before:] == ["stream-disabled audio", "stream-enabled audio"] * 2
    assert bob.events("visitor") == ["participant-joined", "participant-left left"]
    assert bob.events() == [*JOINED, "state reconnecting", "state connected"]
    assert ann.events("bob")[3:] == ["stream-disabled audio"]
    assert bob.sees("ann")["faults"] == ann.sees("bob")["faults"] == []
    print(f"Video stood still for {longest_freeze(bob, 'ann')} ms down and {longest_freeze(ann, 'bob')} ms up")


def test_media_follows_a_change_of_address(link, ann, bob):
    link.renumber()

    bob.wait_for_event("state connected", count=2)
    see_each_other(ann, bob)
    print(f"Video stood still for {longest_freeze(bob, 'ann')} ms down and {longest_freeze(ann, 'bob')} ms up")
    assert saw_nothing_happen(ann)


def test_ice_is_restarted_when_the_path_stays_dead(server, link, ann, bob):
    def ufrags():
        return [bob.stats(side, "transport")[0]["iceLocalUsernameFragment"] for side in ("send", "receive")]

    ports = {candidate["port"] for side in ("send", "receive") for candidate in bob.stats(side, "local-candidate")}
    before = ufrags()
    # Only new sockets get through, as when a NAT has forgotten the old ones.
    with (
        link.far.dropping(f"udp dport {{ {', '.join(map(str, ports))} }}"),
        link.far.dropping(f"tcp sport {server.media_port}"),  # Or ICE-TCP would take over without a restart.
    ):
        wait_until(lambda: not set(ufrags()) & set(before), "both connections to restart")
        see_each_other(ann, bob)
    assert saw_nothing_happen(ann)
    assert bob.events() == JOINED


def test_both_connections_are_made_anew_after_an_offer_that_cannot_be_answered(server, room, chromium, ann):
    bob = Attendee(chromium, server, room, "bob", pattern=180, voice="speaking", checksPattern=True)
    see_each_other(ann, bob)
    bob.do("""void ((prototype, original) => prototype.setRemoteDescription = async () => {
      prototype.setRemoteDescription = original;
      throw new Error("A fault that the test put in");
    })(RTCPeerConnection.prototype, RTCPeerConnection.prototype.setRemoteDescription)""")

    # They use up the spare seats, so the server offers more.
    newcomers = [Attendee(chromium, server, room, f"newcomer{number}", pattern=90) for number in range(3)]

    for newcomer in newcomers:
        assert bob.sees(newcomer.name)["faults"] == []
    assert bob.do("RTCPeerConnection.prototype.setRemoteDescription.name") == "setRemoteDescription"
    see_each_other(ann, bob)
    assert saw_nothing_happen(ann)


def test_both_join_anew_when_the_server_has_forgotten_them(server, ann, bob):
    bob.set_quality("ann", "low")
    server.kill()
    bob.wait_for_event("state reconnecting")
    server.start()

    for attendee in (ann, bob):
        attendee.wait_for_event("state connected", count=2)
    see_each_other(ann, bob)
    for attendee, other in ((ann, "bob"), (bob, "ann")):
        assert attendee.events() == [*JOINED, "state reconnecting", "state connected"]
        assert attendee.do("[...meeting.participants.keys()]") == [other]
