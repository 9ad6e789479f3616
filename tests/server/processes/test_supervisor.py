import signal

import pytest

import tickwire
from tests.reference import play
from tests.servers import eventually, is_alive


def test_a_killed_supervisor_takes_even_its_suspended_processes_with_it(start_server):
    server = start_server("--fronts", 2)
    with tickwire.make("Pong-v4", address=server.address, emulator="ale", timeout=1):
        family = server.family()
        assert len(family) == 1 + 2 + 1
        for process in family[1:]:
            process.suspend()
        server.end(signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, family)))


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
