"""The private server is its owner's: no expiry, no shared limits, and the owner's modules."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time

import psutil
import pytest

import tickwire
from tests.servers import eventually

SLOW = """
import time, gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

class Slow(CartPoleEnv):
    def step(self, action):
        time.sleep(3 * action)
        return super().step(action)

gymnasium.register("Slow-v0", Slow)
"""


def test_300_single_environments_fit_in_one_process():
    with tickwire.LocalServer(workers=1) as server:
        envs = [tickwire.make("CartPole-v1", address=server.address) for _ in range(300)]
        assert all(env.reset()[1]["first"] for env in envs)
        for env in envs:
            env.close()


@pytest.mark.parametrize("name", ["a b%41?c#d:e", "line\nbreak", "é\udcff", "long" * 30])
def test_it_starts_under_any_temporary_folder(monkeypatch, name):
    with tempfile.TemporaryDirectory() as parent:
        os.mkdir(folder := os.path.join(parent, name))
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", None)
        with (
            tickwire.LocalServer(workers=1) as server,
            tickwire.make("CartPole-v1", address=server.address) as env,
        ):
            assert env.reset()[1]["first"]
        assert not os.listdir(folder)


@pytest.mark.slow
def test_it_finds_a_module_beside_the_script_and_waits_as_long_as_it_is_told(tmp_path):
    (tmp_path / "mine.py").write_text(SLOW)
    script = """
        import tickwire
        with tickwire.LocalServer(1, allow=["mine:Slow-v0"], worker_timeout=1) as server:
            env = tickwire.make("Slow-v0", address=server.address)
            env.reset()
            print(env.step(0)[1])
            try:
                env.step(1)
            except tickwire.SessionLost:
                print("hung")
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True, cwd="/")
    assert output.split() == ["1.0", "hung"]


@pytest.mark.slow
def test_a_script_that_is_suspended_for_longer_than_its_timeout_goes_on():
    code = """
        import tickwire
        server = tickwire.LocalServer(workers=1)
        env = tickwire.make("CartPole-v1", address=server.address, timeout=3)
        env.reset()
        input("ready\\n")
        print("stepping", flush=True)
        print(env.step(0)[4]["episode_ticks"])
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(code)], **pipes) as script:
        script.stdout.readline()
        supervisor, server = psutil.Process(script.pid).children(recursive=True)
        assert "--private" in supervisor.cmdline()  # under which no session expires
        server.suspend()
        eventually(lambda: server.status() == psutil.STATUS_STOPPED)
        print(file=script.stdin, flush=True)
        script.stdout.readline()
        time.sleep(0.2)
        script.send_signal(signal.SIGSTOP)
        time.sleep(4)
        script.send_signal(signal.SIGCONT)
        time.sleep(0.2)
        server.resume()
        assert script.stdout.read().split() == ["1"]


@pytest.mark.parametrize(
    "settings", [{"workers": 0}, {"worker_timeout": 0}, {"worker_timeout": "1"}]
)
def test_bad_settings_are_refused_by_their_own_names(settings):
    with pytest.raises(tickwire.InvalidRequest, match=f"^{next(iter(settings))}="):
        tickwire.LocalServer(**settings)
