import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Far more than anything needs, so that only a fault, and not a busy machine, runs into it.
PATIENCE = float(os.environ.get("TEST_PATIENCE", 40))


def wait_until(
    condition: Callable[[], T | None],
    what: str,
    timeout: float = PATIENCE,
    explain: Callable[[], object] | None = None,
) -> T:
    """Returns the first true value of `condition`. On a time-out, `explain` says how things stood."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout:g} s for {what}" + (f": {explain()}" if explain else ""))
        time.sleep(0.1)
    return value
