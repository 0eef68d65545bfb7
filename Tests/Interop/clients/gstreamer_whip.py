"""Publishes a tone and a 320x180 picture with webrtcbin, until Ctrl-C. Arguments: URL TOKEN."""

import signal
import sys
import time

import gi

from whip_http import delete, post_offer

for module in ("Gst", "GstSdp", "GstWebRTC"):
    gi.require_version(module, "1.0")
from gi.repository import Gst, GstSdp, GstWebRTC  # noqa: E402

PIPELINE = """
    webrtcbin name=w bundle-policy=max-bundle
    audiotestsrc is-live=true ! opusenc ! rtpopuspay pt=111 ! application/x-rtp,encoding-name=OPUS ! w.
    videotestsrc is-live=true ! video/x-raw,width=320,height=180,framerate=15/1
        ! vp8enc deadline=1 ! rtpvp8pay pt=96 picture-id-mode=15-bit ! w.
"""


def call(element: Gst.Element, action: str, argument: object) -> Gst.Promise:
    promise = Gst.Promise.new()
    element.emit(action, argument, promise)
    promise.wait()
    return promise


def main(url: str, token: str) -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(PIPELINE)
    webrtc = pipeline.get_by_name("w")
    ice = webrtc.get_property("ice-agent")
    ice.emit("add-local-ip-address", "127.0.0.1")
    ice.get_property("agent").set_property("upnp", False)
    pipeline.set_state(Gst.State.PLAYING)

    # The offer names a codec and an SSRC only once its pad has seen data.
    for _ in range(300):
        if all(pad.has_current_caps() for pad in webrtc.sinkpads):
            break
        time.sleep(0.1)
    made = call(webrtc, "create-offer", None)
    reply = made.get_reply()
    offer = reply.get_value("offer")
    call(webrtc, "set-local-description", offer)

    answer, location = post_offer(url, token, offer.sdp.as_text())
    message = GstSdp.SDPMessage.new_from_text(answer)[1]
    call(
        webrtc,
        "set-remote-description",
        GstWebRTC.WebRTCSessionDescription.new(GstWebRTC.WebRTCSDPType.ANSWER, message),
    )
    try:
        signal.pause()
    finally:
        delete(location)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main(*sys.argv[1:])
