"""The Swift client, inside a bot, on a network that fails."""

import time

from harness import HERE, wait_until


def meet(server, room, start_bots, **options):
    """Two bots that get each other's video. The options are the traveller's."""
    stayer = start_bots(server, room, "stayer", "--fps", 10)
    traveller = start_bots(server, room, "traveller", "--fps", 10, **options)
    stayer.wait_for_event("video arriving", about="traveller")
    traveller.wait_for_event("video arriving", about="stayer")
    return stayer, traveller


def states(bot):
    return [event for event in bot.events() if "connect" in event]


def test_a_socket_cut_for_ten_seconds_misses_no_event_and_gets_none_twice(start_server, network, start_bots, signaling):
    link = network.link()
    server = start_server(address=link.near_address)
    room = server.create_room()
    stayer, traveller = meet(server, room, start_bots, host=link.far)

    visitors = [f"visitor{number}" for number in range(11)]
    with (
        link.far.dropping(f"tcp sport {server.port}"),
        link.near.dropping(f"ip saddr {link.far_address} ip protocol tcp"),
    ):
        for name in visitors:
            visitor = signaling(server)
            visitor.join(room, participantId=name)
            visitor.request("leave")
            time.sleep(1)  # The outage itself.
        traveller.wait_for_event("reconnecting")
    traveller.wait_for_event("participant left: left", about=visitors[-1])

    assert states(traveller) == ["connecting", "connected", "reconnecting", "connected"]
    for name in visitors:
        assert traveller.events(name) == ["participant joined", "participant left: left"]
    assert not [event for event in stayer.events("traveller") if "left" in event or "disabled" in event]
    assert traveller.stop()["faults"] == []
    assert stayer.stop()["faults"] == []


def test_after_a_crash_of_the_server_both_rejoin_and_media_flows_again(server, room, start_bots):
    stayer, traveller = meet(server, room, start_bots)
    server.kill()
    traveller.wait_for_event("reconnecting")
    server.start()
    stayer.wait_for_event("video arriving", about="traveller", count=2)
    traveller.wait_for_event("video arriving", about="stayer", count=2)
    traveller.wait_for_event("audio arriving", about="stayer", count=2)

    assert states(traveller) == ["connecting", "connected", "reconnecting", "connected"]
    assert all(stream["damagedFrames"] == 0 for stream in traveller.stop()["streams"])


def test_media_and_signalling_follow_a_change_of_address(start_server, network, start_bots):
    link = network.link()
    server = start_server(address=link.near_address)
    stayer, traveller = meet(server, server.create_room(), start_bots, host=link.far)
    wait_until(lambda: "speaking" in traveller.log, "media to have flowed for a while")
    link.renumber()
    traveller.wait_for_event("connected", count=2)

    assert not [event for event in stayer.events("traveller") if "left" in event or "disabled" in event]
    for bot in (traveller, stayer):
        streams = bot.stop()["streams"]
        assert [(each["isVerified"], each["damagedFrames"]) for each in streams] == [(True, 0)] * 2
        assert max(each["longestStallMs"] for each in streams) < 2000


def test_media_that_is_blocked_for_a_while_restarts_ice_and_comes_back(server, room, start_bots):
    stayer, traveller = meet(server, room, start_bots)
    with HERE.dropping(f"udp dport {server.media_port}"):
        time.sleep(6)  # The outage itself: long enough for a path to be given up, and ICE restarted.
    newcomer = start_bots(server, room, "newcomer", "--fps", 10)
    for bot in (stayer, traveller):
        newcomer.wait_for_event("video arriving", about=bot.name)
        bot.wait_for_event("video arriving", about="newcomer")
        assert states(bot) == ["connecting", "connected"] and "warning" not in bot.log
