import pytest

from tests.servers import Server


@pytest.fixture(scope="session")
def web_server():
    """A real server with both ports, shared by the tests that leave it as they found it."""
    server = Server("--workers", "1", "--web-port", "0", "--allow", "Pendulum-v1")
    yield server
    server.stop()
