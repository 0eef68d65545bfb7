"""Chromium behind a link whose rate falls and recovers. It prints the times that it measures."""

import time

from harness import Attendee, Chromium, wait_until


def now():
    return time.time() * 1000


def test_video_shrinks_to_fit_a_slow_link_and_grows_when_it_recovers(start_server, network, chromium, launch):
    link = network.link()
    link.limit(4000)
    server = start_server(address=link.near_address)
    room = server.create_room()
    Attendee(chromium, server, room, "ann", camera=720, voice="speaking")
    bob = Attendee(launch(Chromium, link.far), server, room, "bob")
    cat = Attendee(chromium, server, room, "cat")
    for viewer in (cat, bob):
        viewer.sees("ann", 720, frames=90)

    audio_before, sizes_before = bob.audio("ann"), cat.video("ann")["sizes"]
    link.limit(400)
    fell_at = now()
    wait_until(lambda: now() > fell_at + 10_000, "ten seconds on the slow link")
    audio, slow = bob.audio("ann"), bob.sees("ann", 180)
    assert slow["reason"] == "bandwidth"

    link.limit(4000)
    rose_at = now()
    recovered = bob.sees("ann", 720)

    lost, received = (audio[name] - audio_before[name] for name in ("packetsLost", "packetsReceived"))
    fitting = next(size["at"] for size in slow["sizes"] if size["at"] > fell_at and size["height"] == 180)
    freeze = max((freeze["ms"] for freeze in recovered["freezes"] if freeze["at"] > fell_at), default=0)
    print(
        f"180p after {fitting - fell_at:.0f} ms, longest freeze {freeze} ms, {lost / (lost + received):.1%} of audio"
        f" lost, 720p again after {recovered['sizes'][-1]['at'] - rose_at:.0f} ms"
    )
    assert lost / (lost + received) < 0.05
    assert cat.video("ann")["sizes"] == sizes_before
