import os
import signal
from pathlib import Path

import pytest

import tickwire
from tests.reference import play
from tests.servers import eventually, is_alive
from tests.stubs import connect, create
from tickwire.v1.options import to_message


def test_a_killed_supervisor_takes_even_its_suspended_processes_with_it(start_server):
    server = start_server("--fronts", 2)
    with connect(server.address) as stub:
        create(stub, "Pong-v4", options=to_message({"emulator": "ale"}))
    family = server.family()
    assert len(family) == 1 + 2 + 1
    for process in family[1:]:
        process.suspend()
    server.end(signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, family)))


def test_the_next_server_removes_the_sockets_of_a_killed_one_and_of_no_other(start_server):
    def socket_folder(server):
        listening = server.processes()[0].net_connections("unix")
        (folder,) = {Path(each.laddr).parent for each in listening if each.laddr}
        os.utime(folder, (0, 0))  # a new folder is spared
        return folder

    killed, running = start_server("--workers", 5), start_server("--workers", 5)
    abandoned, in_use = socket_folder(killed), socket_folder(running)
    killed.restart(signal.SIGKILL)
    assert (abandoned.exists(), in_use.exists()) == (False, True)
    assert (running.end(), in_use.exists()) == (0, False)


@pytest.mark.slow
def test_a_process_that_hangs_is_replaced(start_server):
    server = start_server("--worker-timeout", 1)
    with tickwire.make("CartPole-v1", address=server.address) as env:
        env.reset(seed=0)
        expected = play(env, 5), play(env, 5)
        env.reset(seed=0)
        before = play(env, 5)
        server.processes()[0].suspend()
        assert (before, play(env, 5)) == expected
    assert "server process 0 hung, as it was suspended; restarting it" in server.log()
