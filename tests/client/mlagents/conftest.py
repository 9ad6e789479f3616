import pytest

from tests.client.mlagents.tools import RemoteUnity
from tests.servers import Server


@pytest.fixture
def unity():
    unity = RemoteUnity()
    yield unity
    unity.process.communicate(timeout=70)


@pytest.fixture(scope="session")
def socket_address(tmp_path_factory):
    """A server on a Unix socket, which reaches into the trainer's network namespace."""
    host = f"unix:{tmp_path_factory.mktemp('server') / 'socket'}"
    server = Server("--host", host, "--workers", "1", "--allow", "Pendulum-v1")
    yield server.address
    server.stop()
