"""The real clients and servers of earlier releases, taken from this repository's history."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.reference import atari, dqn
from tests.servers import Server

pytestmark = [pytest.mark.system, pytest.mark.slow]

ROOT = Path(__file__).parent.parent
# With each one's options, and their twin. The first release needs numba to resize a screen.
RELEASES = {
    "005c064": ({"observation": "grayscale"}, lambda: atari("Breakout", obs_type="grayscale")),
    "3309872": ({"preset": "dqn"}, lambda: dqn("Breakout")),
}
QUICK_BUILD = """
from compile import *
compiler = system_compiler() or ZIG
compile_library(compiler, ["-O0"], PACKAGE / PORTABLE)
compile_library(compiler, ["-O0"], CARTPOLE, SOURCES / "cartpole")
(PACKAGE / WITH_AVX2).symlink_to(PORTABLE)
"""
AGENTS, STEPS = 2, 30
# For each line that it reads, it plays STEPS steps and saves what it saw.
CLIENT = f"""
import json, sys, numpy as np, tickwire
assert tickwire.__file__.startswith(sys.argv[2])
where, options = dict(address=sys.argv[1], timeout=250), json.loads(sys.argv[3])
envs = tickwire.make_vec("ALE/Breakout-v5", {AGENTS}, wire="delta", **where, **options)
pole = tickwire.make("CartPole-v1", decision_period=2, **where)
envs.reset(seed=3)
pole.reset(seed=3)
saved = pole.snapshot()
first = pole.step(1)[0]
for line in sys.stdin:
    np.save("seen", [envs.step([step % 4] * {AGENTS})[0] for step in range({STEPS})])
    pole.restore(saved)
    assert (pole.step(1)[0] == first).all()
    print("played", flush=True)
envs.close(), pole.close()
"""


@pytest.fixture
def release(commit, tmp_path):
    """Its folder, with the core compiled if it has one."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy of the repository has no history")
    (folder := tmp_path / "release").mkdir()
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    if (folder / "core").exists():
        subprocess.run([sys.executable, "-c", QUICK_BUILD], cwd=folder / "core", check=True)
    return folder


@pytest.mark.parametrize("commit", RELEASES)
def test_a_released_client_plays_on_as_todays_server_takes_over(commit, release, tmp_path):
    old = {"PYTHONPATH": f"{release}/client:{release}/server"}
    options, make_reference = RELEASES[commit]
    references = [make_reference() for _ in range(AGENTS)]

    def start_client():
        for agent, reference in enumerate(references):
            reference.reset(seed=3 + agent)
        command = [sys.executable, "-c", CLIENT, server.address, release, json.dumps(options)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=os.environ | old, cwd=tmp_path, **pipes)

    def assert_plays_as_gymnasium():
        print(file=client.stdin, flush=True)
        assert client.stdout.readline() == "played\n"
        expected = [[each.step(step % 4)[0] for each in references] for step in range(STEPS)]
        assert np.array_equal(np.load(tmp_path / "seen.npy"), expected)

    server = Server("--workers", 5, "--state-dir", state := tmp_path / "state", env=old)
    try:
        with start_client() as client:
            assert_plays_as_gymnasium()
            assert server.end() == 0
            assert len(list(state.glob("*.session"))) == 2
            server.env = os.environ
            server.restart()
            assert_plays_as_gymnasium()
            for process in server.processes():
                process.kill()
            assert_plays_as_gymnasium()
        assert (client.returncode, os.listdir(state)) == (0, ["lock"])
        with start_client() as client:  # its sessions are created by today's server
            assert_plays_as_gymnasium()
        assert client.returncode == 0
    finally:
        server.stop()
