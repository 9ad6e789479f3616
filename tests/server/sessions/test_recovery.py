import shutil
import signal
import stat
import subprocess
import threading

import pytest

import tickwire
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.reference import play
from tests.servers import TICKWIRE, TROUBLED, Server, eventually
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
        server.workers()[0].suspend()
        step = start_step(stub, session_id, 8)
        threading.Timer(0.5, server.workers()[0].resume).start()
        assert server.end() == 0
        assert len(step.result().outcome.rewards) == 8


def start_step(stub, session_id, agents):
    """Returns once the server has accepted it."""
    step = stub.Step.future(pb.StepRequest(session_id=session_id, actions=[0] * agents))
    eventually(lambda: not stub.ListSessions(pb.ListSessionsRequest()).sessions[-1].idle_seconds)
    return step


def test_a_request_that_outlasts_the_stop_loses_only_its_own_session(start_server, tmp_path):
    flags = ["--state-dir", tmp_path, "--stop-timeout", 1, "--workers", 2]
    server = start_server(*flags, env=TROUBLED)
    with connect(server.address) as stub:
        kept = create(stub, name="idle")
        stuck = start_step(stub, create(stub, "Freeway-v4", num_agents=3, name="busy"), 3)
        assert server.end() == 1
        assert stuck.exception() is not None
    assert "'busy' (3 x Freeway-v4) is lost: a request was still running" in server.log()
    with connect(start_server(*flags).address) as stub:
        assert stub.Step(pb.StepRequest(session_id=kept, actions=[0])).outcome.rewards == [1]


def test_a_deleted_state_directory_is_reported_with_what_it_lost(start_server, tmp_path):
    server = start_server("--state-dir", tmp_path / "state")
    with connect(server.address) as stub:
        create(stub, name="actor-3")
    shutil.rmtree(tmp_path / "state")
    assert server.end() == 1
    assert "'actor-3' (1 x CartPole-v1) is lost" in server.log()
    assert "No such file or directory" in server.log()
    assert "Traceback" not in server.log()


@pytest.mark.system
@pytest.mark.parametrize(
    ("harm", "cause", "lost"),
    [("true", "No space left on device", 1), ("mount --bind -o ro {0} {0}", "Read-only", 2)],
)
def test_a_full_or_read_only_disk_is_reported_with_what_it_lost(tmp_path, harm, cause, lost):
    mount = f'mount -t tmpfs -o size=64k small {tmp_path} && exec "$@"'
    server = Server("--state-dir", tmp_path, within=["unshare", "-rm", "sh", "-c", mount, "sh"])
    try:
        with connect(server.address) as stub:
            create(stub), create(stub, num_agents=1000)
        enter = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(server.process.pid)]
        subprocess.run([*enter, *harm.format(tmp_path).split()], check=True)
        assert server.end() == 1
        assert (server.log().count("is lost"), server.log().count(cause)) == (lost, lost)
        assert "(1000 x CartPole-v1) is lost" in server.log()
        assert "Traceback" not in server.log()
    finally:
        server.stop()


def test_names_and_watch_ids_last_over_a_restart(start_server, tmp_path):
    def listed():
        with connect(server.address) as stub:
            sessions = stub.ListSessions(pb.ListSessionsRequest()).sessions
        return sorted((each.name, each.watch_id) for each in sessions)

    server = start_server("--state-dir", tmp_path)
    with tickwire.make_vec(["CartPole-v0", "CartPole-v1"], address=server.address, name="twins"):
        before = listed()
        server.restart()
        assert (len(before), listed()) == (2, before)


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
