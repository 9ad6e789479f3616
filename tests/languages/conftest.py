import pytest

from tests.engine.simulations.games import varied
from tests.languages.chromium import chromium
from tests.languages.conformance import ROOT
from tests.servers import Server


@pytest.fixture(scope="session")
def web_server():
    """A real server with both ports, shared by the tests that leave it as they found it."""
    hosted = "--allow=Pendulum-v1", f"--allow={varied.__name__}:Echo-v0"
    flags = "--workers", "1", "--web-port", "0", *hosted, "--allow-keywords=Echo-v0=given"
    server = Server(*flags, env={"PYTHONPATH": str(ROOT)})
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session: while Playwright runs, no other test can start an event loop.
    with chromium() as running:
        yield running
