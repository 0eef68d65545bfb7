"""aiortc on loopback, until Ctrl-C. Arguments: publish, play or obs; URL; TOKEN.

`publish` sends a tone and a 320x180 picture, and `obs` does so with the habits of OBS.
`play` prints what it has decoded, as lines of JSON.
"""

import array
import asyncio
import json
import re
import signal
import sys
from typing import Any
from unittest.mock import patch

from aioice import stun
from aiortc import RTCBundlePolicy, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.contrib.media import MediaPlayer
from av import AudioFrame, VideoFrame

from whip_http import delete, post_offer

SOURCES = {"audio": "sine=440:r=48000", "video": "testsrc2=s=320x180:r=15"}


async def report_played(connection: RTCPeerConnection) -> None:
    played = {"frames": 0, "height": 0, "energy": 0.0}
    audio, video = (receiver.track for receiver in connection.getReceivers())

    async def listen() -> None:
        while isinstance(frame := await audio.recv(), AudioFrame):
            samples = array.array("h", bytes(frame.planes[0]))[: frame.samples : 16]
            power = sum((sample / 32768) ** 2 for sample in samples) / len(samples)
            played["energy"] += power * frame.samples / frame.sample_rate

    async def watch() -> None:
        while isinstance(frame := await video.recv(), VideoFrame):
            played.update(frames=played["frames"] + 1, height=frame.height)
            print(json.dumps(played), flush=True)

    await asyncio.gather(listen(), watch())


def obs_offer(own: str) -> str:
    """The transport above the first m-line, no candidate, no header extension, no RTX, and LF for CRLF."""
    transport = [re.findall(rf"a={name}[^\r]*", own)[0] for name in ("ice-ufrag", "ice-pwd", "fingerprint:sha-256")]
    lines = ["v=0", "o=rtc 3141592653 0 IN IP4 127.0.0.1", "s=-", "t=0 0", "a=group:BUNDLE 0 1", "a=group:LS 0 1"]
    lines += ["a=msid-semantic:WMS *", "a=setup:actpass", "a=ice-options:ice2,trickle", *transport]
    formats = {
        "audio": (111, "opus/48000/2", "minptime=10;stereo=1;sprop-stereo=1;useinbandfec=1"),
        "video": (96, "H264/90000", "profile-level-id=42e01f;packetization-mode=1;level-asymmetry-allowed=1"),
    }
    for mid, (kind, (number, codec, parameters)) in enumerate(formats.items()):
        ssrc = re.findall(r"a=ssrc:(\d+)", own.split("m=")[mid + 1])[0]
        lines += [f"m={kind} 9 UDP/TLS/RTP/SAVPF {number}", "c=IN IP4 0.0.0.0", f"a=mid:{mid}", "a=sendonly"]
        lines += [f"a=ssrc:{ssrc} cname:obs", f"a=ssrc:{ssrc} msid:obs obs-{kind}", "a=rtcp-mux"]
        lines += [f"a=rtpmap:{number} {codec}", f"a=fmtp:{number} {parameters}"]
    lines += ["a=rtcp-fb:96 nack", "a=rtcp-fb:96 nack pli", "a=rtcp-fb:96 goog-remb"]
    return "\n".join(lines) + "\n"


async def keep_obs_habits(connection: RTCPeerConnection) -> None:
    """No checks once connected, only bare indications; and key frames by the clock, never on request."""
    sender: Any = connection.getSenders()[1]
    send_key_frame, sender._send_keyframe = sender._send_keyframe, lambda: None
    ice = sender.transport.transport._connection
    while connection.connectionState != "connected":
        await asyncio.sleep(0.1)
    ice._query_consent_task.cancel()
    while True:
        indication = stun.Message(stun.Method.BINDING, stun.Class.INDICATION)
        indication.attributes["FINGERPRINT"] = stun.message_fingerprint(bytes(indication))
        await ice.send(bytes(indication))
        send_key_frame()
        await asyncio.sleep(2)


async def main(mode: str, url: str, token: str) -> None:
    connection = RTCPeerConnection(RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE))
    for kind, source in SOURCES.items():
        if mode == "play":
            connection.addTransceiver(kind, "recvonly")
        else:
            pace = "arealtime" if kind == "audio" else "realtime"
            connection.addTransceiver(getattr(MediaPlayer(f"{source},{pace}", format="lavfi"), kind), "sendonly")
    with patch("aioice.ice.get_host_addresses", return_value=["127.0.0.1"]):
        await connection.setLocalDescription(await connection.createOffer())
    offer = connection.localDescription.sdp
    answer, location = post_offer(url, token, obs_offer(offer) if mode == "obs" else offer)
    await connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))
    try:
        if mode == "play":
            await report_played(connection)
        if mode == "obs":
            await keep_obs_habits(connection)
        await asyncio.Future()
    finally:
        delete(location)
        await connection.close()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    asyncio.run(main(*sys.argv[1:]))
