import os
import signal
import tempfile
from pathlib import Path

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

# A shell starts background jobs with Ctrl-C ignored, which the tests that press it must undo.
signal.signal(signal.SIGINT, signal.default_int_handler)

for name in [name for name in os.environ if name.startswith("TICKWIRE_")]:
    del os.environ[name]
# Servers keep their journals under this folder by default, which is otherwise in the user's home.
_state_home = tempfile.TemporaryDirectory(prefix="tickwire-tests-", ignore_cleanup_errors=True)
os.environ["XDG_STATE_HOME"] = _state_home.name


# These import what only `make test-all` installs, so `make test` must not even collect them.
HEAVY_IMPORTS = [
    Path(__file__).parent / name
    for name in (
        "client/recording/test_minari.py",
        "client/envpool",
        "client/mlagents/test_teams.py",
        "client/test_ray.py",
        "client/test_sb3.py",
        "client/worlds",
        "examples",
        "languages",
        "engine/test_training_aids.py",
        "trainers",
    )
]


def pytest_addoption(parser):
    text = "quick: what `make test` runs; rest: what `make test-all` adds"
    parser.addoption("--part", choices=["quick", "rest"], help=text)


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("part") == "quick" and collection_path in HEAVY_IMPORTS) or None


def pytest_collection_modifyitems(config, items):
    def part_of(item):
        is_marked = item.get_closest_marker("system") or item.get_closest_marker("slow")
        return "rest" if is_marked or any(map(item.path.is_relative_to, HEAVY_IMPORTS)) else "quick"

    if part := config.getoption("part"):
        config.hook.pytest_deselected(items=[item for item in items if part_of(item) != part])
        items[:] = [item for item in items if part_of(item) == part]


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "address" in metafunc.fixturenames and "both_ways" in marks and "remote_only" not in marks:
        metafunc.parametrize("address", ["in_process", "remote"], indirect=True)


@pytest.fixture(scope="session")
def shared_server():
    """A real server with two workers, shared by the tests that leave it as they found it."""
    server = Server("--workers", "2", "--allow-ale-snapshots")
    yield server
    server.stop()


@pytest.fixture(scope="session")
def address(request):
    """The shared server's. A test marked `both_ways` also runs with None, in this process."""
    if getattr(request, "param", "remote") == "in_process":
        return None
    return request.getfixturevalue("shared_server").address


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
