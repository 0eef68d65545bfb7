"""Meetings from an office whose one link leads to this host, which plays the rest of the internet."""

import contextlib
import re
import subprocess

import pytest

from harness.attendee import Attendee
from harness.browsers import Chromium, Firefox
from harness.network import HERE, Network
from harness.server import REPOSITORY
from harness.waiting import wait_until
from peers import Program


@pytest.fixture(scope="module")
def office():
    with contextlib.closing(Network()) as network:
        link = network.link()
        link.far.run(f"ip -6 route add default via {link.near_address6}")
        yield link


@pytest.fixture(scope="module")
def office_browsers(office):
    with contextlib.ExitStack() as cleanup:
        browsers = {}
        for kind in (Chromium, Firefox):
            browsers[kind] = kind(office.far)
            cleanup.callback(browsers[kind].quit)
        yield browsers


@pytest.fixture
def meet(office_browsers):
    """Two people see and hear each other. Gives the local and remote candidate of each of their connections."""

    def run(server, kinds=(Chromium, Firefox), **options):
        room = server.create_room()
        ann, bob = (
            Attendee(
                office_browsers[kind], server, room, name, pattern=180, micEnabled=True, checksPattern=True, **options
            )
            for kind, name in zip(kinds, ("ann", "bob"), strict=True)
        )
        for one, other in ((ann, bob), (bob, ann)):
            assert one.sees(other.name, 180)["faults"] == []
            one.hears(other.name)
        return [path(one, side) for one in (ann, bob) for side in ("send", "receive")]

    yield run
    for browser in office_browsers.values():
        browser.close_pages()


def path(attendee, side):
    pair = max(attendee.stats(side, "candidate-pair"), key=lambda pair: pair.get("bytesReceived", 0))
    candidates = {each["id"]: each for end in ("local", "remote") for each in attendee.stats(side, f"{end}-candidate")}
    return candidates[pair["localCandidateId"]], candidates[pair["remoteCandidateId"]]


def test_with_the_server_behind_nat(office, network, start_server, meet):
    inside, public = network.link(), office.near_address
    server = start_server(
        *("--announce", public, "--workers", 2, "--room-split", 1), host=inside.far, address=inside.far_address
    )
    ports = f"th dport {server.port}-{server.media_port + 1}"
    HERE.run(f"""echo 1 > /proc/sys/net/ipv4/ip_forward; nft '
        add table ip router
        add chain ip router arriving {{ type nat hook prerouting priority -100; }}
        add rule ip router arriving ip daddr {public} meta l4proto {{ tcp, udp }} {ports} dnat to {inside.far_address}
        add chain ip router passing {{ type filter hook forward priority 0; policy drop; }}
        add rule ip router passing ct status dnat accept'""")
    try:
        paths = meet(server, url=f"http://{public}:{server.port}")
    finally:
        HERE.run("echo 0 > /proc/sys/net/ipv4/ip_forward; nft delete table ip router")
    assert {(remote["address"], remote["protocol"]) for _, remote in paths} == {(public, "udp")}


def test_with_udp_blocked(office, start_server, meet):
    server = start_server("--workers", 2, "--room-split", 1, address=office.near_address)
    with HERE.dropping(f"iifname {office.near_device} meta l4proto udp"):
        paths = meet(server)
    assert {(remote["protocol"], remote["port"]) for _, remote in paths} == {("tcp", server.media_port)}


def test_over_ipv6(office, start_server, meet):
    server = start_server("--announce", office.near_address6, address=office.near_address6, media="::")
    assert {remote["address"] for _, remote in meet(server)} == {office.near_address6}


def test_firefox_as_it_comes_reaches_a_server_on_its_own_machine(office, start_server, launch):
    as_it_comes = {
        "media.peerconnection.ice.loopback": False,
        "media.peerconnection.ice.obfuscate_host_addresses": True,
    }
    firefox = launch(Firefox, office.far, preferences=as_it_comes)
    server = start_server(host=office.far, media="::")
    room = server.create_room()
    Attendee(firefox, server, room, "ann", pattern=108)
    Attendee(firefox, server, room, "bob").sees("ann", 108)


@pytest.fixture
def coturn(office, running, tmp_path):
    """With the manual's settings, in which only addresses, files and the secret are changed."""
    address = office.near_address
    subprocess.run(
        f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=turn -addext subjectAltName=IP:{address}"
        " -keyout privkey.pem -out fullchain.pem".split(),
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    settings = re.search(r"```ini\n(.*?)```", (REPOSITORY / "docs/networks.md").read_text(), re.DOTALL)[1]
    settings = re.sub(r"203\.0\.113\.\d+", address, settings).replace("/etc/coturn", str(tmp_path))
    (tmp_path / "turnserver.conf").write_text(settings)
    files = ("--pidfile", tmp_path / "pid", "--db", tmp_path / "db", "--log-file", "stdout")
    running(Program("turnserver", "-c", tmp_path / "turnserver.conf", *files))
    wait_until(lambda: HERE.listens_on(address, 443), "coturn")
    return re.search(r"static-auth-secret=(.*)", settings)[1]


# Firefox has no switch that makes it take a TURN server's self-signed certificate.
@pytest.mark.parametrize(
    ("port", "protocol", "kinds"), [(3478, "udp", (Chromium, Firefox)), (443, "tls", (Chromium, Chromium))]
)
def test_with_only_coturn_reachable(port, protocol, kinds, office, coturn, start_server, meet):
    address = office.near_address
    urls = f"turn:{address}:3478?transport=udp,turns:{address}:443?transport=tcp"
    server = start_server("--turn-url", urls, "--turn-secret", coturn, address=address)
    others = f"meta l4proto {{ tcp, udp }} th dport != {{ {server.port}, {port} }}"
    with HERE.dropping(f"iifname {office.near_device} {others}"):
        paths = meet(server, kinds)
    assert {local.get("relayProtocol") for local, _ in paths} == {protocol}
