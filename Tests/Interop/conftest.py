import contextlib

import pytest

pytest.register_assert_rewrite("harness", "peers")
pytest_plugins = ["harness.fixtures"]


@pytest.fixture
def running():
    """Closes a peer when the test ends."""
    with contextlib.ExitStack() as cleanup:
        yield lambda peer: cleanup.enter_context(contextlib.closing(peer))
