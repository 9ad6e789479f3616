"""Sessions outlive their processes, or are lost by name. They never go back to an older state."""

import os
import shutil
import signal
import subprocess
import threading
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest

import tickwire
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.reference import digest, dqn, play, play_batch
from tests.servers import TROUBLED, Server, eventually
from tests.stubs import connect, create, refused
from tickwire.v1 import outcome_pb2
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message
from tickwire_server.journal import file
from tickwire_server.journal.file import JournalFile
from tickwire_server.processes.plan import watch_id_of

SAMPLES = Path(__file__).parents[2] / "samples"
ALE = to_message({"emulator": "ale"})


def kill_process(server):
    server.processes()[0].kill()


@pytest.mark.parametrize(
    "harm",
    [kill_process, lambda s: s.restart(signal.SIGKILL), lambda s: s.restart(signal.SIGHUP)],
    ids=["process", "supervisor", "hangup"],
)
def test_with_no_flags_clients_go_on_exactly(start_server, harm):
    server = start_server(env=TROUBLED | {"EAGER_CHECKPOINTS": "1"})
    options = {"preset": "dqn", "wire": "delta", "max_episode_ticks": 200, "batch_size": 2}
    with (
        tickwire.make_vec("ALE/Breakout-v5", 5, address=server.address, **options) as envs,
        tickwire.make("CartPole-v1", address=server.address) as never_reset,
    ):
        never_reset.decision_period = 3
        fault = threading.Timer(0.3, harm, [server])
        fault.start()
        traces = pipelined_traces(envs, 20, go_on=fault.is_alive)
        assert traces == lock_step_traces(envs, len(traces[0]))
        never_reset.reset()
        assert never_reset.step(0)[4]["ticks"] == 3
    assert server.log().count("recovered") == 2


def test_every_kind_of_change_is_replayed(start_server):
    def run(fault, **where):
        with tickwire.make_vec("CartPole-v1", 300, stack=2, decision_period_max=3, **where) as envs:
            envs.reset(seed=0)
            saved, trace = envs.snapshot(env_ids=[7]), play_batch(envs, 9)
            envs.decision_period = 2
            envs.restore(saved, env_ids=[3, 1])
            with pytest.raises(tickwire.InvalidRequest, match="snapshot"):
                envs.restore(b"no snapshot")
            envs.envs[5].unwrapped.state = np.array([0.1, 0, 0, 0])
            envs.rollout(np.ones((3, 300), int), delays=1)
            envs.reset(env_ids=[9], options={"low": 0.1, "high": 0.15})
            fault()
            return [*trace, digest(envs.observe()), *play_batch(envs, 30)]

    server = start_server()
    assert run(lambda: kill_process(server), address=server.address) == run(bool)


def test_replies_and_drawn_seeds_are_rebuilt_from_changes_and_from_checkpoints(start_server):
    server = start_server()
    with connect(server.address) as stub:
        session = {"session_id": create(stub, "Pong-v0", reset=False, num_agents=3)}
        session |= {"wire": outcome_pb2.WIRE_DELTA}
        stub.Reset(pb.ResetRequest(**session, sequence=1, agents=[1, 2]))
        reset = pb.ResetRequest(**session, sequence=2, agents=[0])
        step = pb.StepRequest(**session, sequence=3, agents=[2, 1], actions=[2, 3])
        replies = stub.Reset(reset), stub.Step(step)
    assert replies[0].HasField("drawn_seed")
    for changes in (3, 0):
        server.restart(signal.SIGKILL)
        with connect(server.address) as stub:
            assert (stub.Reset(reset), stub.Step(step)) == replies
        assert f"a checkpoint and {changes} change" in server.log()


def test_a_damaged_journal_loses_its_session_by_name_and_no_other(start_server, tmp_path):
    server = start_server("--state-dir", tmp_path)
    with connect(server.address) as stub:
        sessions = [create(stub) for _ in range(90)]
        paths = [tmp_path / f"{watch_id_of(each)}.journal" for each in sessions]
        size_before = paths[0].stat().st_size
        for each in sessions:
            stub.Step(pb.StepRequest(session_id=each, actions=[0]))
    server.end(signal.SIGKILL)
    record_bytes = paths[0].stat().st_size - size_before
    assert 30 < record_bytes < 60
    for number, path in enumerate(paths[1:], 1):
        data = bytearray(path.read_bytes())
        if number <= record_bytes:
            del data[-number:]
        else:
            data[(number - record_bytes) * 7 % len(data)] ^= 1 << number % 8
        path.write_bytes(data)
    server.restart()
    with connect(server.address) as stub:
        step = stub.Step(pb.StepRequest(session_id=sessions[0], actions=[0]))
        assert step.outcome.info.episode_ticks == [2]
        for each in sessions[1:]:
            with refused("NOT_FOUND", "was lost in a restart, because its journal"):
                stub.Observe(pb.ObserveRequest(session_id=each))
    assert len(list(tmp_path.glob("*.unloaded"))) == 89


@pytest.mark.slow
def test_the_journal_is_no_larger_after_ten_times_the_steps(start_server, tmp_path):
    def largest(steps):
        sizes = []
        for _ in range(steps):
            envs.step(np.zeros(4096, int))
            sizes += [os.stat(path).st_size for path in [journal] if os.access(path, os.R_OK)]
        return max(sizes)

    server = start_server("--state-dir", tmp_path)
    with tickwire.make_vec("CartPole-v1", 4096, address=server.address) as envs:
        envs.reset(seed=0)
        (journal,) = tmp_path.glob("*.journal")
        largest(70)
        assert largest(5000) < 1.2 * largest(500) < 5000 * 4096 / 4


@pytest.mark.slow
def test_a_session_whose_replay_kills_its_process_is_lost_and_the_others_go_on(start_server):
    server = start_server(env=TROUBLED)
    with (
        tickwire.make("Pong-ram-v0", address=server.address) as bystander,
        tickwire.make("Boxing-ram-v4", address=server.address) as deadly,
    ):
        bystander.reset(seed=0)
        expected = play(bystander, 20), play(bystander, 20)
        bystander.reset(seed=0)
        before = play(bystander, 20)
        deadly.reset()
        with pytest.raises(tickwire.SessionLost, match="journal killed the process 3 times"):
            deadly.step(0)
        assert (before, play(bystander, 20)) == expected
    assert server.log().count("exited with status 1; restarting") == 1 + 3


def test_an_allowed_environment_is_lost_with_its_process_and_says_so(start_server, tmp_path):
    server = start_server("--allow", "Acrobot-v1", "--state-dir", tmp_path)
    with tickwire.make("Acrobot-v1", address=server.address) as env:
        env.reset()
        kill_process(server)
        with pytest.raises(tickwire.SessionLost, match="Gymnasium cannot save its environment"):
            env.step(0)
    assert os.listdir(tmp_path) == ["lock"]


def test_without_recovery_the_session_is_lost_and_never_rewound(start_server, tmp_path):
    server = start_server("--no-recovery", env={"XDG_STATE_HOME": str(tmp_path)})
    with tickwire.make("CartPole-v1", address=server.address) as env:
        env.reset(seed=0)
        assert os.listdir(tmp_path) == []
        kill_process(server)
        for call in (lambda: env.step(0), env.reset, env.observe):
            with pytest.raises(tickwire.SessionLost, match="may have restarted"):
                call()


def test_a_stop_lets_the_step_in_hand_finish_and_reports_itself(start_server, tmp_path):
    def health():
        try:
            return opener.open(f"{server.web_url}/health").status
        except urllib.error.HTTPError as error:
            return error.code

    server = start_server("--web-port", 0, "--state-dir", tmp_path)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with connect(server.address) as stub:
        session_id = create(stub, "Pong-ram-v4", options=ALE)
        (worker,) = server.workers()
        worker.suspend()
        step = stub.Step.future(pb.StepRequest(session_id=session_id, actions=[0]))
        eventually(lambda: not stub.ListSessions(pb.ListSessionsRequest()).sessions[0].idle_seconds)
        assert health() == 200
        server.signal_all(signal.SIGTERM)  # as systemd does
        eventually(lambda: health() == 503)
        worker.resume()
        assert len(step.result().outcome.rewards) == 1
    assert server.process.wait(60) == 0
    (path,) = tmp_path.glob("*.journal")
    assert len(JournalFile(path).read()) == 1  # a checkpoint, with no change left to replay


def test_a_request_that_outlasts_the_stop_is_finished_by_the_next_server(start_server, tmp_path):
    server = start_server("--state-dir", tmp_path, "--stop-timeout", 0.2)
    with connect(server.address) as stub:
        session_id = create(stub, "PongNoFrameskip-v4", options=ALE)
        server.workers()[0].suspend()
        step = pb.StepRequest(session_id=session_id, sequence=1, actions=[0])
        stuck = stub.Step.future(step)
        eventually(lambda: not stub.ListSessions(pb.ListSessionsRequest()).sessions[0].idle_seconds)
        assert (server.end(), stuck.exception() is None) == (0, False)
    with connect(start_server("--state-dir", tmp_path).address) as stub:
        assert stub.Step(step).outcome.info.episode_ticks == [1]


def test_a_stop_syncs_the_journals_of_a_process_that_was_killed(
    start_server, tmp_path, monkeypatch
):
    server = start_server("--state-dir", tmp_path)
    with connect(server.address) as stub:
        stub.Step(pb.StepRequest(session_id=create(stub), actions=[0]))
    (process,) = server.processes()
    process.suspend()
    server.process.terminate()
    eventually(lambda: "stopping" in server.log())
    process.kill()
    assert server.process.wait(60) == 0
    monkeypatch.setattr(file, "_boot_id", lambda: b"the next boot id")
    (path,) = tmp_path.glob("*.journal")
    assert len(JournalFile(path).read()) == 3  # the checkpoint, the reset and the step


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
    ("harm", "cause"),
    [("cp /dev/zero {0}/filler", "No space left"), ("mount --bind -o ro {0} {0}", "Read-only")],
)
def test_a_full_or_read_only_disk_is_named_and_stops_no_session(tmp_path, harm, cause):
    def run(fault, **where):
        with tickwire.make_vec("CartPole-v1", 3000, **where) as envs:
            envs.reset(seed=0)
            trace = play_batch(envs, 2)
            fault()
            trace += [digest(envs.step(np.zeros(3000, int))[0]) for _ in range(400)]
            with tickwire.make("CartPole-v1", **where) as new:
                trace.append(digest(new.reset(seed=0)[0]))
            if where:
                kill_process(server)
                with pytest.raises(tickwire.SessionLost):
                    envs.observe()
            return trace

    def spoil_disk():
        enter = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(server.process.pid)]
        subprocess.run([*enter, *harm.format(tmp_path).split()], capture_output=True)

    mount = f'mount -t tmpfs -o size=1m small {tmp_path} && exec "$@"'
    server = Server("--state-dir", tmp_path, within=["unshare", "-rm", "sh", "-c", mount, "sh"])
    try:
        assert run(spoil_disk, address=server.address) == run(bool)
        assert f"could not be written to {tmp_path}: {cause}" in server.log()
        assert "Traceback" not in server.log()
    finally:
        server.stop()


def test_names_watch_ids_and_counts_last_over_a_restart(start_server):
    def listed():
        with connect(server.address) as stub:
            sessions = stub.ListSessions(pb.ListSessionsRequest()).sessions
        return sorted((each.name, each.watch_id, each.decisions) for each in sessions)

    server = start_server()
    games = ["CartPole-v0", "CartPole-v1"]
    with tickwire.make_vec(games, address=server.address, name="twins") as envs:
        envs.reset()
        play_batch(envs, 3)
        before = listed()
        server.restart()
        assert (len(before), listed()) == (2, before)


def test_a_state_directory_of_a_released_server_with_fronts_is_taken_over(start_server, tmp_path):
    (tmp_path / "front-1").mkdir()
    shutil.copy(SAMPLES / "state/v1-cartpole.session", tmp_path / "front-1")
    step = pb.StepRequest(session_id="23941d1a88591953d86edd567c3881b3", sequence=2, actions=[0, 1])
    with connect(start_server("--state-dir", tmp_path).address) as stub:
        assert stub.Step(step).outcome.info.episode_ticks == [2, 2]


def test_a_stored_journal_of_format_1_goes_on_as_gymnasium_does(start_server, tmp_path):
    """It has a checkpoint after 20 steps from the seed 7, and 10 steps since. Never remake it."""
    shutil.copytree(SAMPLES / "journal-v1", tmp_path / "state")
    session_id, reference = "f4b80f3df05e452e0e2f527e486e7902", dqn("Pong")
    reference.reset(seed=7)
    with connect(start_server("--state-dir", tmp_path / "state").address) as stub:
        for step in range(80):
            expected = reference.step(action := step * step // 3 % 6)[0]
            if step >= 29:  # the first is a retry, whose reply the replay rebuilds
                request = pb.StepRequest(session_id=session_id, sequence=step + 2, actions=[action])
                assert stub.Step(request).outcome.observations.data == expected.tobytes()
