"""Each codec through the server and a real decoder, with every frame checked against the pattern."""

import pytest

from harness import Attendee, wait_until

HEIGHTS = {"low": 144, "med": 288, "high": 576}
# Every step between two layers, in both directions, twice.
SWITCHES = ["low", "med", "high", "med", "low", "high"] * 2


def key_frames(sender):
    return sum(layer["keyFramesEncoded"] for layer in sender.stats("send", "outbound-rtp", "video"))


def switch_layers(sender, viewer, switches):
    """Returns the viewer's statistics, having checked what holds for every codec."""
    viewer.sees(sender.name, HEIGHTS["high"])
    [before] = [video for video in viewer.stats("receive", "inbound-rtp", "video") if video.get("framesDecoded")]
    sizes_before = len(viewer.video(sender.name)["sizes"])
    for quality in switches:
        viewer.set_quality(sender.name, quality)
        viewer.sees(sender.name, HEIGHTS[quality], frames=6)

    shown = viewer.video(sender.name)
    [after] = [video for video in viewer.stats("receive", "inbound-rtp", "video") if video.get("framesDecoded")]
    assert shown["faults"] == []
    # The decoder never had to ask for a new start, and got no more key frames than changes of size need.
    assert after["pliCount"] == before["pliCount"]
    assert after["keyFramesDecoded"] - before["keyFramesDecoded"] <= 2 * (len(shown["sizes"]) - sizes_before)
    assert after["packetsLost"] == 0
    return after


@pytest.mark.parametrize("codec", ["vp8", "h264", "vp9", "av1"])
def test_chromium_decodes_every_frame_through_switches_up_and_down(server, room, chromium, codec):
    ann = Attendee(chromium, server, room, "ann", pattern=576, videoCodec=codec)
    bob = Attendee(chromium, server, room, "bob", checksPattern=True)

    received = switch_layers(ann, bob, SWITCHES)

    assert received["mimeType"].lower() == f"video/{codec}"
    layers = ann.stats("send", "outbound-rtp", "video")
    assert [layer["scalabilityMode"] for layer in layers] == (["L3T3_KEY"] if codec in ("vp9", "av1") else ["L1T3"] * 3)
    requests = sum(layer["pliCount"] + layer["firCount"] for layer in layers)
    print(f"{codec}: {requests} requests for {len(SWITCHES)} switches, {key_frames(ann)} key frames encoded")
    assert requests <= 2 * len(SWITCHES)


@pytest.mark.parametrize("codec", ["vp8", "vp9"])
def test_firefox_decodes_every_frame_through_switches_up_and_down(server, room, chromium, firefox, codec):
    ann = Attendee(chromium, server, room, "ann", pattern=576, videoCodec=codec)
    bob = Attendee(firefox, server, room, "bob", checksPattern=True)

    assert switch_layers(ann, bob, SWITCHES[:6])["mimeType"].lower() == f"video/{codec}"


def test_a_browser_without_h264_is_told_so_and_still_hears(server, room, chromium, firefox):
    Attendee(chromium, server, room, "ann", pattern=180, voice="speaking", videoCodec="h264")
    # Debian's Firefox has no H.264 until it has downloaded a plug-in, so it also sends VP8 instead.
    bob = Attendee(firefox, server, room, "bob", pattern=180, videoCodec="h264")
    cat = Attendee(chromium, server, room, "cat", checksPattern=True)

    wait_until(lambda: bob.video("ann")["reason"] == "codec", "the reason", explain=lambda: bob.video("ann"))
    assert bob.video("ann")["quality"] == "off"
    bob.hears("ann")
    assert cat.sees("ann")["faults"] == cat.sees("bob")["faults"] == []


def test_redundant_audio_is_forwarded_and_is_unwrapped_for_a_browser_without_it(server, room, chromium, firefox):
    ann = Attendee(chromium, server, room, "ann", voice="speaking", redundantAudio=True)
    bob = Attendee(chromium, server, room, "bob")
    cat = Attendee(firefox, server, room, "cat")

    def packet_size(viewer):
        wait_until(lambda: viewer.hears("ann")["packetsReceived"] > 100, "two seconds of sound")
        audio = viewer.audio("ann")
        return audio["bytesReceived"] / audio["packetsReceived"]

    with_copies, unwrapped = packet_size(bob), packet_size(cat)
    [sent] = ann.stats("send", "outbound-rtp", "audio")
    assert with_copies == pytest.approx(sent["bytesSent"] / sent["packetsSent"], rel=0.15)
    assert with_copies == pytest.approx(2 * unwrapped, rel=0.15)


def test_media_encrypted_end_to_end_is_forwarded_and_switched(server, room, chromium, firefox):
    ann = Attendee(chromium, server, room, "ann", pattern=576, voice="speaking", key="shared")
    bob = Attendee(chromium, server, room, "bob", checksPattern=True, key="shared")
    switch_layers(ann, bob, SWITCHES[:6])
    bob.hears("ann")

    cat = Attendee(firefox, server, room, "cat", checksPattern=True, key="shared")
    assert cat.sees("ann")["faults"] == []
    cat.hears("ann")

    # Without the key, the same packets make no whole picture.
    dan = Attendee(chromium, server, room, "dan", checksPattern=True)
    wait_until(lambda: sum(v["packetsReceived"] for v in dan.stats("receive", "inbound-rtp", "video")) > 50, "packets")
    shown = dan.video("ann")
    assert len(shown["faults"]) == shown["frames"]
