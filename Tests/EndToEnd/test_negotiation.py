"""What apps do to a sending connection when they speak the protocol themselves, as `martlet.js` never does."""

import json

import pytest

from harness import Attendee, wait_until

SETUP = """(async () => {
  const { patternTrack } = await import("/pattern.js");
  window.connection = new RTCPeerConnection({ iceServers: [], bundlePolicy: "%s" });
  window.lines = {};
  window.add = (kind, sendEncodings) => {
    const track = patternTrack("ann", sendEncodings ? 360 : 180, 15);
    lines[kind] = connection.addTransceiver(track, { direction: "sendonly", sendEncodings });
  };
  window.stop = (kind) => {
    lines[kind].stop();
    delete lines[kind];
  };
})()"""


class Publisher:
    def __init__(self, browser, signaling, room, policy="max-bundle"):
        self.page, self.signaling = browser.open(), signaling
        self.page.evaluate(SETUP % policy)
        signaling.join(room, participantId="ann", autoSubscribe=False)

    def change(self, script):
        """Runs the script, publishes what it leaves, and returns the offer's m-lines."""
        self.page.evaluate(f"(() => {{ {script} }})()")
        self.page.evaluate("connection.setLocalDescription()")
        offer = self.page.evaluate("connection.localDescription.sdp")
        streams = self.page.evaluate(
            "Object.entries(lines).filter(([, line]) => line.direction === 'sendonly')"
            ".map(([kind, { mid }]) => ({ kind, mid }))"
        )
        answer = self.signaling.request("publish", sdp=offer, streams=streams)["sdp"]
        self.page.evaluate(f"connection.setRemoteDescription({{ type: 'answer', sdp: {json.dumps(answer)} }})")
        return [line for line in offer.splitlines() if line.startswith("m=")]

    def was_rebuilt(self):
        self.signaling.request("ping")
        return any(event["type"] == "mediaMoved" for event in self.signaling.events)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def bob(browser, server, room):
    return Attendee(browser, server, room, "bob", micEnabled=False, webcamEnabled=False)


def test_stopped_lines_are_recycled(browser, server, room, signaling, bob):
    ann = Publisher(browser, signaling(server), room)
    ann.change("add('video')")
    bob.sees("ann")
    for _ in range(2):
        assert len(ann.change("add('share')")) == 2
        bob.sees("ann", kind="share")
        ann.change("stop('share')")
        bob.sees("ann")
    assert not ann.was_rebuilt()


def test_chromium_goes_on_sending_when_the_first_line_stops(chromium, server, room, signaling):
    # Firefox makes the new transport too, but puts no packet of a surviving line on it.
    bob = Attendee(chromium, server, room, "bob", micEnabled=False, webcamEnabled=False)
    ann = Publisher(chromium, signaling(server), room)
    ann.change("add('video'); add('share')")
    bob.sees("ann")
    ann.change("stop('video')")
    bob.sees("ann", kind="share", frames=30)
    assert len(ann.change("add('video')")) == 2
    bob.sees("ann", frames=30)
    assert not ann.was_rebuilt()


@pytest.mark.parametrize("steps", [["stop('video')", "add('share')"], ["stop('video'); add('share')"]])
def test_publishing_goes_on_after_every_line_has_stopped(browser, server, room, signaling, bob, steps):
    # Under max-bundle, Chromium refuses its own offer when no line is left.
    ann = Publisher(browser, signaling(server), room, "balanced")
    ann.change("add('video')")
    bob.sees("ann")
    for step in steps:
        ann.change(step)
    bob.sees("ann", kind="share", frames=30)
    assert not ann.was_rebuilt()


def test_a_simulcast_line_comes_back_from_being_inactive(browser, server, room, signaling, bob):
    ann = Publisher(browser, signaling(server), room)
    ann.change("add('video', [{ rid: 'q', scaleResolutionDownBy: 2 }, { rid: 'f' }])")
    bob.sees("ann", frames=30)
    ann.change("lines.video.direction = 'inactive'")
    wait_until(lambda: "stream-disabled video" in bob.events("ann"), "the camera to go")
    ann.change("lines.video.direction = 'sendonly'")
    bob.sees("ann", frames=30)
    assert not ann.was_rebuilt()
