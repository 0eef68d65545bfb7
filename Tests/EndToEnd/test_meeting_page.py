"""The meeting page's own behaviour: its lobby, its messages and its layout."""

import re
from pathlib import Path

import pytest

from harness import Chromium, MeetingPage, wait_until

ASSETS = Path(__file__).parents[2] / "Sources/Server/Web/assets"


def type_text(page, text):
    page.browser.call("Input.insertText", page.handle, text=text)


def press(page, key):
    codes = {"Enter": {"windowsVirtualKeyCode": 13, "text": "\r"}, "Tab": {"windowsVirtualKeyCode": 9}}
    for kind in ("keyDown", "keyUp"):
        page.browser.call("Input.dispatchKeyEvent", page.handle, type=kind, key=key, **codes.get(key, {}))


def lobby_message(page):
    return page.wait_for("document.querySelector('#lobby-message')?.innerText")


@pytest.mark.quick
def test_every_web_file_is_served_as_it_is_to_any_origin(server):
    files = [path for path in ASSETS.rglob("*") if path.is_file()]
    assert ASSETS / "martlet.js" in files
    for path in files:
        reply = server.request("GET", "/" + str(path.relative_to(ASSETS)).removesuffix("index.html"), token="")
        assert (reply.status, reply.body) == (200, path.read_bytes()), path
        assert reply.headers["Access-Control-Allow-Origin"] == "*"


def test_one_creates_a_room_by_keyboard_and_another_follows_the_invitation(server, chromium):
    page = chromium.open(server.page_link(token=server.token(permissions=["allow_join"]), camera=180))
    assert "token" not in page.evaluate("location.href")
    type_text(page, "Ann")
    press(page, "Enter")
    ann = MeetingPage(page)
    room = page.text("#room-name")
    assert re.fullmatch(r"\w{4}-\w{4}-\w{4}", room)

    wait_until(lambda: ann.is_on("microphone"), "the microphone")
    press(page, "m")
    wait_until(lambda: not ann.is_on("microphone"), "M to mute")
    for _ in range(10):
        if page.evaluate("document.activeElement.id") != "invite":
            press(page, "Tab")
    press(page, "Enter")
    link = page.wait_for("document.querySelector('#invitation[open] input')?.value")

    markup = "<img src=x> & 'Bob'"
    page = chromium.open(link + "&camera=180")
    page.evaluate("document.querySelector('#name').select()")
    type_text(page, markup)
    press(page, "Enter")
    bob = MeetingPage(page)
    ann.sees(bob)
    assert page.text("#room-name") == room
    assert ann.names() == [markup, "Ann (you)"]

    page.close()
    # Well inside the 30 s for which the server would hold the place of someone who merely vanished.
    wait_until(lambda: ann.names() == ["Ann (you)"], "the closed page to leave", timeout=15)


def test_a_reloaded_page_joins_again_though_its_address_has_no_token(server, room, chromium):
    page = chromium.open(server.page_link(room=room, token=server.token(), name="Ann", camera=180))
    first = MeetingPage(page)
    page.goto(page.evaluate("location.href"))
    second = MeetingPage(page)
    assert second.id != first.id
    wait_until(lambda: second.names() == ["Ann (you)"], "no ghost", timeout=15)


def test_the_lobby_says_why_it_cannot_join(server, room, chromium):
    page = chromium.open()
    for link, cause, asks_for_token in [
        ({"room": room, "token": "nonsense"}, "not a JWT", True),
        ({"room": room, "token": server.token(ttl=-60)}, "expired", True),
        ({"room": "aaaa-bbbb-cccc", "token": server.token()}, "does not exist", False),
    ]:
        page.goto(server.page_link(name="Ann", **link))
        assert cause in lobby_message(page)
        assert page.evaluate("document.querySelector('#token').checkVisibility()") == asks_for_token


def test_someone_who_refuses_the_camera_is_told_so_and_still_sees_the_others(server, room, chromium, launch):
    link = server.page_link(room=room, token=server.token(), camera=180)
    ann = MeetingPage(chromium.open(link + "&name=Ann"))
    bob = MeetingPage(launch(Chromium, grants_devices=False).open(link + "&name=Bob"))

    bob.page.wait_for("document.querySelector('#notices').innerText.includes('not allowed to use the camera')")
    bob.sees(ann)
    assert not bob.is_on("camera")

    server.stop()
    assert lobby_message(bob.page) == "The server was shut down."


def test_tiles_and_controls_fit_a_phone(server, room, chromium, signaling):
    for number in range(5):
        signaling(server).join(room, f"Someone with a very long name indeed, number {number}")
    page = chromium.open(server.page_link(room=room, token=server.token(), name="Ann", camera=180))
    assert len(MeetingPage(page).names()) == 6

    for width, height in [(360, 640), (640, 360)]:
        page.resize(width, height)
        page.wait_for(
            f"""[...document.querySelectorAll(".tile, nav button, select")].map((each) => each.getBoundingClientRect())
              .every((box) => box.left >= 0 && box.top >= 0 && box.right <= {width} && box.bottom <= {height}
                && box.width >= 44)"""
        )
