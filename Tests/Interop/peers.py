"""Other people's WHIP and WHEP clients, each behind the same few calls."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness.browsers import Browser
from harness.network import HERE, end_process
from harness.server import Server
from harness.waiting import wait_until

SCRIPTS = Path(__file__).resolve().parent / "clients"

Report = dict[str, Any]


def publisher_of(server: Server, room: str, name: str) -> tuple[str, str]:
    """The URL and the token. A token that names its participant may reconnect."""
    token = server.token(permissions=["allow_join"], roomId=room, participantId=name)
    return f"{server.url}/v2/rooms/{room}/whip", token


def viewer_of(server: Server, room: str, name: str | None) -> tuple[str, str]:
    token = server.token(permissions=["allow_join", "view_only"], roomId=room)
    return f"{server.url}/v2/rooms/{room}/whep" + (f"/{name}" if name else ""), token


class Program:
    """A client in a process of its own."""

    def __init__(self, *command: object) -> None:
        self._output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self._process = HERE.start(*command, stdin=subprocess.DEVNULL, stdout=self._output, stderr=self._output)

    @property
    def output(self) -> str:
        return Path(self._output.name).read_text(errors="replace")

    def played(self) -> Report:
        """The last line of JSON that it printed."""
        assert self._process.poll() is None, self.output
        lines = [line for line in self.output.splitlines() if line.startswith("{") and line.endswith("}")]
        return dict(json.loads(lines[-1])) if lines else {"frames": 0, "energy": 0, "height": 0}

    def hang_up(self) -> None:
        """As Ctrl-C does, after which each client sends its DELETE."""
        self._process.send_signal(signal.SIGINT)
        self._process.wait(timeout=30)

    def close(self) -> None:
        end_process(self._process)
        if not self._output.closed:
            print(self.output[-3000:])
        self._output.close()


def ffmpeg(url: str, token: str, height: int = 180) -> Program:
    return Program(
        *(os.environ.get("WHIP_FFMPEG", "ffmpeg"), "-hide_banner", "-nostats", "-re"),
        *("-f", "lavfi", "-i", f"testsrc2=s={height * 16 // 9}x{height}:r=15", "-re"),
        *("-f", "lavfi", "-i", "sine=440:r=48000"),
        *("-c:v", "libx264", "-profile:v", "baseline", "-preset", "ultrafast", "-tune", "zerolatency", "-g", 15),
        *("-c:a", "libopus", "-ac", 2, "-f", "whip", "-authorization", token, url),
    )


def gstreamer(url: str, token: str) -> Program:
    # Debian's bindings are for its own Python.
    return Program("/usr/bin/python3", SCRIPTS / "gstreamer_whip.py", url, token)


def aiortc(url: str, token: str, mode: str = "publish") -> Program:
    return Program(sys.executable, SCRIPTS / "aiortc_peer.py", mode, url, token)


class Tab:
    """A browser's page that runs `publish` or `play` of `whip.js`."""

    def __init__(self, browser: Browser, action: str, url: str, token: str, **options: Any) -> None:
        self.page = browser.open()
        options = {"url": url, "token": token, "height": 180, "rids": [], "name": None, **options}
        self.page.evaluate(f"(await import('/whip.js')).{action}({json.dumps(options)})")

    def played(self) -> Report:
        return dict(self.page.evaluate("played()"))

    def hang_up(self) -> None:
        self.page.evaluate("session.close()")
        self.close()

    def close(self) -> None:
        self.page.close()


def plays(player: Program | Tab, height: int) -> Report:
    """Waits until it has decoded more sound, and ten more frames, the last of that height."""
    before = player.played()

    def progress() -> Report | None:
        now = player.played()
        has_more = now["frames"] >= before["frames"] + 10 and now["energy"] > before["energy"] + 0.001
        return now if has_more and now["height"] == height else None

    return wait_until(progress, f"sound and a picture {height} high", explain=player.played)
