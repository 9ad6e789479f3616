import os
import signal
import stat
import subprocess

import pytest

import tickwire
from tests.servers import TICKWIRE, eventually
from tests.stubs import connect, create


def test_the_default_is_private_and_goes_when_its_sessions_have(start_server, tmp_path):
    home = {"XDG_STATE_HOME": str(tmp_path)}
    killed = start_server("--session-ttl", 30, env=home)
    with connect(killed.address) as stub:
        create(stub)
    killed.end(signal.SIGKILL)
    (folder,) = (tmp_path / "tickwire/servers").iterdir()
    (journal,) = folder.glob("*.journal")
    assert folder.name.endswith(killed.port)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (folder, journal)] == [0o700, 0o600]

    assert start_server(env=home).end() == 0
    assert list(folder.parent.iterdir()) == [folder]
    expired = (folder / "lock").stat().st_mtime - 31
    os.utime(folder / "lock", (expired, expired))
    assert start_server(env=home).end() == 0
    assert list(folder.parent.iterdir()) == []


def test_without_a_writable_default_it_serves_and_says_that_it_has_no_recovery(start_server):
    server = start_server(env={"XDG_STATE_HOME": "/dev/null/state"})
    assert "has no recovery" in server.log()
    with tickwire.make("CartPole-v1", address=server.address) as env:
        env.reset()
        server.processes()[0].kill()
        with pytest.raises(tickwire.SessionLost, match="restarted without its journal"):
            env.step(0)


def test_closed_and_expired_sessions_leave_nothing(start_server, tmp_path):
    server = start_server("--state-dir", tmp_path, "--session-ttl", 0.5)
    with connect(server.address) as stub, tickwire.make("CartPole-v1", address=server.address):
        create(stub, reset=False)
        eventually(lambda: "expired" in server.log())
        assert len(os.listdir(tmp_path)) == 2
    assert os.listdir(tmp_path) == ["lock"]


def test_two_servers_cannot_share_a_state_directory(start_server, tmp_path):
    start_server("--state-dir", tmp_path)
    command = [*TICKWIRE, "serve", "--port=0", f"--state-dir={tmp_path}"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (second.returncode, "another server is using it" in second.stderr) == (1, True)
