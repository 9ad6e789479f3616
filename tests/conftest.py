import os

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("TICKWIRE_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def address():
    """A real server with two workers, shared by the tests that leave it as they found it."""
    server = Server("--workers", "2")
    yield server.address
    server.stop()


@pytest.fixture
def start_server():
    """Starts servers with these flags, and stops them after the test."""
    started = []

    def start(*flags, env=None):
        started.append(Server(*flags, env=env))
        return started[-1]

    yield start
    for server in started:
        server.stop()
