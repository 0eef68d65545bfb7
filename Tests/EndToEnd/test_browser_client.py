"""martlet.js as an app on another origin uses it."""

import pytest

from harness import Attendee, wait_until


def failure(attendee, call):
    return attendee.do(f"{call}.then(() => null, (error) => error.code)")


@pytest.mark.quick
def test_a_late_joiner_learns_who_is_there_and_gets_tracks_with_their_streams(server, room, chromium):
    ann = Attendee(chromium, server, room, "ann", pattern=180, voice="speaking", metadata={"team": "blue"})
    ann.wait_for_event("stream-enabled video", "ann")
    ann.do("meeting.muteMic()")

    page = chromium.open()
    page.evaluate(f"""(async () => {{
      const {{ initMeeting }} = await import("{server.url}/martlet.js");
      const token = async () => "{server.token()}";
      const meeting = initMeeting({{ token, meetingId: "{room.upper()}", micEnabled: false, webcamEnabled: false }});
      window.seen = [];
      meeting.on("participant-joined", (participant) => {{
        seen.push([participant.displayName, participant.isLocal, participant.metadata]);
        participant.on("stream-enabled", ({{ kind, track }}) => seen.push([kind, track?.readyState]));
      }});
      await meeting.join();
    }})()""")
    page.wait_for("seen.length === 2")
    ann.do("meeting.unmuteMic()")
    page.wait_for("seen.length === 3")

    assert page.evaluate("seen") == [["ann", False, {"team": "blue"}], ["video", "live"], ["audio", "live"]]
    assert [event for event in ann.events("ann") if event.endswith("audio")] == [
        "stream-enabled audio",
        "stream-disabled audio",
        "stream-enabled audio",
    ]


def test_controls_used_in_a_rush_end_as_the_last_one_says(server, room, chromium):
    ann = Attendee(chromium, server, room, "ann", camera=180)
    bob = Attendee(chromium, server, room, "bob")
    rush = "Promise.all([%s].map((isOn) => (isOn ? meeting.enableWebcam() : meeting.disableWebcam())))"

    ann.do(rush % "0, 1, 0, 1, 1, 0, 1")
    bob.sees("ann")
    track = "[...meeting.localParticipant.streams.values()][0].track"
    ann.do(f"void (window.camera = {track})")
    ann.do(rush % "0, 1, 0")

    assert ann.do("[camera.readyState, meeting.localParticipant.streams.size]") == ["ended", 0]
    bob.page.wait_for("meeting.participants.get('ann').streams.size === 0")
    assert not [event for event in ann.events() + bob.events() if event.startswith("error")]


def test_a_device_switched_off_while_joining_stays_off(server, room, chromium):
    page = chromium.open()
    page.evaluate(f"""(async () => {{
      const {{ initMeeting }} = await import("{server.url}/martlet.js");
      window.meeting = initMeeting({{ token: "{server.token()}", meetingId: "{room}", webcam: {{ height: 180 }} }});
      await Promise.all([meeting.join(), meeting.muteMic()]);
    }})()""")
    page.wait_for("meeting.localParticipant.streams.size > 0")
    # Sharing waits its turn behind whatever else was being started.
    page.evaluate("meeting.enableScreenShare((await import('/pattern.js')).patternTrack('ann', 180, 5))")

    assert page.evaluate("[...meeting.localParticipant.streams.values()].map(({ kind }) => kind)") == ["video", "share"]


def test_what_a_token_forbids_is_refused_and_the_meeting_goes_on(server, room, chromium):
    ann = Attendee(chromium, server, room, "ann", pattern=360)
    token = server.token(permissions=["allow_join", "view_only"], maxQuality="low")
    bob = Attendee(chromium, server, room, "bob", token=token)
    cat = Attendee(chromium, server, room, "cat")

    assert failure(bob, "meeting.enableWebcam()") == "forbidden"
    assert failure(bob, "meeting.unmuteMic()") == "forbidden"
    assert failure(bob, "meeting.end()") == "forbidden"
    assert failure(bob, "meeting.participants.get('ann').setQuality('superb')") == "bad_request"
    cat.sees("ann", 360)
    assert [size["height"] for size in bob.sees("ann")["sizes"]] == [180]

    ann.do("meeting.end()")
    bob.wait_for_event("meeting-left ended")
    assert failure(bob, "meeting.enableWebcam()") == "not_joined"


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_a_refused_offer_spoils_no_later_one(request, server, room, chromium, browser):
    ann = Attendee(request.getfixturevalue(browser), server, room, "ann", pattern=180)
    bob = Attendee(chromium, server, room, "bob", checksPattern=True)
    bob.sees("ann")
    share = "meeting.enableScreenShare((await import('/pattern.js')).patternTrack('ann', 180, 15))"

    ann.do("""void ((send) => WebSocket.prototype.send = function (text) {
      if (text.includes("v=0")) WebSocket.prototype.send = send;
      send.call(this, text.replace("v=0", "damaged"));
    })(WebSocket.prototype.send)""")
    assert failure(ann, share) == "invalid_sdp"

    ann.do("meeting.unmuteMic()")
    ann.do(share)
    bob.hears("ann")
    assert bob.sees("ann", kind="share")["faults"] == bob.sees("ann")["faults"] == []


def test_a_camera_that_a_moderator_disables_is_let_go_and_can_be_enabled_again(server, room, chromium, signaling):
    ann = Attendee(chromium, server, room, "ann", camera=180)
    bob = Attendee(chromium, server, room, "bob")
    bob.sees("ann")
    ann.do("void (window.camera = [...meeting.localParticipant.streams.values()][0].track)")

    moderator = signaling(server)
    [stream] = moderator.join(room)["participants"][0]["streams"]
    moderator.request("setStreamEnabled", streamId=stream["id"], enabled=False)

    ann.wait_for_event("stream-disabled video", "ann")
    assert ann.do("camera.readyState") == "ended"
    ann.do("meeting.enableWebcam()")
    bob.wait_for_event("stream-enabled video", "ann", count=2)
    bob.sees("ann")


def test_firefox_sends_three_layers_and_shares_a_canvas(server, room, chromium, firefox):
    ann = Attendee(firefox, server, room, "ann", pattern=576, frameRate=10)
    bob = Attendee(chromium, server, room, "bob", checksPattern=True)
    bob.sees("ann", 576)
    for quality, height in [("low", 144), ("med", 288), ("high", 576)]:
        bob.set_quality("ann", quality)
        bob.sees("ann", height)

    ann.do("meeting.enableScreenShare((await import('/pattern.js')).patternTrack('ann', 360, 5))")
    assert bob.sees("ann", 360, kind="share")["faults"] == []
    assert bob.video("ann")["faults"] == []


def test_tile_sizes_choose_the_layer_and_unwatched_layers_are_not_encoded(server, room, chromium):
    ann = Attendee(chromium, server, room, "ann", pattern=720, frameRate=10)
    bob = Attendee(chromium, server, room, "bob", checksPattern=True)

    def style(**properties):
        bob.do(f"void Object.assign(attendee.element('ann').style, {properties})")

    def encodes(rid):
        return any(layer["active"] for layer in ann.stats("send", "outbound-rtp", "video") if layer["rid"] == rid)

    bob.sees("ann", 720)
    style(width="320px", height="180px")
    assert bob.sees("ann", 180)["reason"] == "viewport"
    wait_until(lambda: not encodes("f") and not encodes("h"), "the large layers to stop")

    style(display="none")
    wait_until(lambda: bob.video("ann")["quality"] == "off", "the hidden video to stop")
    style(display="", width="640px", height="360px")
    bob.sees("ann", 360)
    assert not encodes("f")

    style(left="-5000px")
    wait_until(lambda: bob.video("ann")["quality"] == "off", "the video that is out of view to stop")
    style(left="0", width="1280px", height="720px")
    assert bob.sees("ann", 720)["faults"] == []
