import signal
import stat
import subprocess
import threading

import pytest

import tickwire
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.reference import play
from tests.servers import TICKWIRE
from tests.stubs import connect, create
from tickwire.v1 import simulation_service_pb2 as pb


def test_with_a_state_directory_clients_go_on_exactly(start_server, tmp_path):
    server = start_server("--state-dir", tmp_path / "state")
    options = {"preset": "dqn", "wire": "delta", "max_episode_ticks": 200, "batch_size": 2}
    with (
        tickwire.make_vec("ALE/Breakout-v5", 5, address=server.address, **options) as envs,
        tickwire.make("CartPole-v1", address=server.address) as never_reset,
    ):
        never_reset.decision_period = 3
        restart = threading.Timer(0.3, server.restart)
        restart.start()
        traces = pipelined_traces(envs, 20, go_on=restart.is_alive)
        assert traces == lock_step_traces(envs, len(traces[0]))
        never_reset.reset()
        assert never_reset.step(0)[4]["ticks"] == 3
    assert server.log().count("saved") == 2


def test_a_reply_that_a_restart_swallowed_can_still_be_had(start_server, tmp_path):
    server = start_server("--state-dir", tmp_path)
    with connect(server.address) as stub:
        step = pb.StepRequest(session_id=create(stub), sequence=1, actions=[0])
        reply = stub.Step(step)
    assert server.end() == 0
    (file,) = tmp_path.glob("*.session")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with connect(start_server("--state-dir", tmp_path).address) as stub:
        assert stub.Step(step) == reply
        step.sequence = 2
        assert stub.Step(step).outcome.info.episode_ticks == [2]


def test_sigterm_lets_the_step_in_hand_finish(start_server):
    server = start_server("--workers", 1)
    with connect(server.address) as stub:
        session_id = create(stub, "Pong-ram-v4", num_agents=8)
        worker, before = server.workers()[0], server.workers()[0].cpu_times().user
        step = stub.Step.future(
            pb.StepRequest(session_id=session_id, actions=[0] * 8, periods=[1000])
        )
        while worker.cpu_times().user < before + 0.05:
            assert not step.done()
        assert server.end() == 0
        assert step.result().outcome.info.ticks == [1000] * 8


@pytest.mark.parametrize("keeps_state", [False, True])
def test_otherwise_the_session_is_lost_and_never_rewound(start_server, tmp_path, keeps_state):
    server = start_server(*(["--state-dir", tmp_path] if keeps_state else []))
    with tickwire.make("CartPole-v1", address=server.address) as env:
        env.reset(seed=0)
        if keeps_state:
            server.restart()
            play(env, 3)
        server.restart(signal.SIGKILL if keeps_state else signal.SIGTERM)
        for call in (lambda: env.step(0), env.reset, env.observe):
            with pytest.raises(tickwire.SessionLost, match="may have restarted"):
                call()


def test_a_damaged_file_is_set_aside_and_the_others_load(start_server, tmp_path):
    server = start_server("--state-dir", tmp_path)
    with connect(server.address) as stub:
        create(stub), create(stub)
    server.end()
    damaged = next(tmp_path.glob("*.session"))
    damaged.write_bytes(damaged.read_bytes()[:-3])
    server = start_server("--state-dir", tmp_path)
    with connect(server.address) as stub:
        assert len(stub.ListSessions(pb.ListSessionsRequest()).sessions) == 1
    assert damaged.with_suffix(".unloaded").exists()
    assert "cut short" in server.log()


def test_two_servers_cannot_share_a_state_directory(start_server, tmp_path):
    start_server("--state-dir", tmp_path)
    command = [*TICKWIRE, "serve", "--port=0", f"--state-dir={tmp_path}"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (second.returncode, "another server is using it" in second.stderr) == (1, True)
