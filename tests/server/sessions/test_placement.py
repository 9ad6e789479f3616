import signal

import psutil

import tickwire
from tests.reference import play_batch
from tests.servers import eventually, is_alive


def addresses_of(server):
    return [server.address, server.process.stdout.readline().split()[-1]]


def test_a_batch_spread_over_the_fronts_goes_on_exactly_after_a_restart(
    address, start_server, tmp_path
):
    def play(where, pause):
        with tickwire.make_vec("ALE/Pong-v5", 8, address=where, preset="dqn") as envs:
            envs.reset(seed=0)
            return play_batch(envs, 5), pause(), play_batch(envs, 5)

    def restart():
        family = psutil.Process(server.process.pid).children(recursive=True)
        assert len(family) == 2 + 3
        for process in family:  # as systemd does
            process.terminate()
        assert server.end() == 0
        server.restart()

    flags = ["--host", f"unix:{tmp_path}/s", "--state-dir", tmp_path / "state"]
    server = start_server("--fronts", 2, "--workers", 3, *flags)
    server.port = "0"
    assert (addresses := addresses_of(server)) == [f"unix:{tmp_path}/s", f"unix:{tmp_path}/s.1"]
    assert play(addresses, restart) == play(address, lambda: None)


def test_the_fronts_end_together(start_server):
    server = start_server("--fronts", 2)
    assert len(set(addresses_of(server))) == 2
    first, second = server.workers()
    first.kill()
    assert (server.process.wait(60), is_alive(second)) == (1, False)

    server = start_server("--fronts", 2)
    fronts = server.workers()
    server.end(signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, fronts)))
