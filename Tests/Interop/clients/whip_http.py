"""The two requests that a WHIP or WHEP client cannot do without."""

import urllib.request


def post_offer(url: str, token: str, offer: str) -> tuple[str, str]:
    """Returns the answer, and the connection's URL."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/sdp"}
    with urllib.request.urlopen(urllib.request.Request(url, offer.encode(), headers), timeout=30) as reply:
        return reply.read().decode(), reply.headers["Location"]


def delete(location: str) -> None:
    urllib.request.urlopen(urllib.request.Request(location, method="DELETE"), timeout=30).close()
