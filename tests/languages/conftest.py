import pytest

from tests.languages.chromium import chromium
from tests.servers import Server


@pytest.fixture(scope="session")
def web_server():
    """A real server with both ports, shared by the tests that leave it as they found it."""
    server = Server("--workers", "1", "--web-port", "0", "--allow", "Pendulum-v1")
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session: while Playwright runs, no other test can start an event loop.
    with chromium() as running:
        yield running
