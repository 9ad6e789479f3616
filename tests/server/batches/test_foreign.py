"""Code that is not ours runs in child processes. Here it is ale-py, with troubles added."""

import signal
import threading

import pytest

import tickwire
from tests.reference import digest, play, play_batch
from tests.servers import TROUBLED
from tests.stubs import connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message

ALE = to_message({"emulator": "ale"})


@pytest.mark.slow
def test_clients_see_only_a_pause_when_workers_die_or_hang(start_server):
    def run(faults, **where):
        options = {"preset": "dqn", "decision_period_max": 9, "wire": "delta"}
        with tickwire.make_vec("Breakout-v0", 2, **where, **options) as envs:
            envs.reset(seed=0)
            snapshots, trace = envs.snapshot()[0], []
            for turn, fault in enumerate(faults):
                trace += play_batch(envs, 15, turn)
                if turn == 1:
                    trace.append(digest(*envs.restore(snapshots)))
                    envs.decision_period = 5
                fault()
            return trace + play_batch(envs, 10)

    server = start_server("--workers", 1, "--worker-timeout", 1, "--allow-ale-snapshots")
    faults = [
        lambda: threading.Timer(0.01, server.workers()[0].kill).start(),
        lambda: server.workers()[0].suspend(),
        lambda: server.workers()[0].send_signal(signal.SIGSEGV),
    ]
    assert run(faults, address=server.address, emulator="ale") == run([bool] * len(faults))
    assert "hung" in server.log()
    assert "restarting" not in server.log()


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        pytest.param("Boxing", "exited with status 1 each time", marks=pytest.mark.slow),
        pytest.param("Enduro", "hung", marks=pytest.mark.slow),
        ("Tennis", "ZeroDivision"),
    ],
)
def test_an_agent_that_always_kills_its_worker_fails_only_its_own_session(
    start_server, game, cause
):
    address = start_server("--workers", 1, "--worker-timeout", 0.5, env=TROUBLED).address
    with tickwire.make("Pong-ram-v0", address=address, emulator="ale") as bystander:
        bystander.reset(seed=0)
        expected = play(bystander, 20), play(bystander, 20)
        bystander.reset(seed=0)
        before = play(bystander, 20)
        with tickwire.make(f"{game}-ram-v4", address=address, emulator="ale") as env:
            env.reset()
            for _ in range(2):
                with pytest.raises(tickwire.SessionLost, match=cause):
                    env.step(0)
        assert (before, play(bystander, 20)) == expected


@pytest.mark.slow
def test_a_picture_that_always_kills_its_worker_fails_only_that_request(start_server):
    with connect(start_server("--workers", 1, env=TROUBLED).address) as stub:
        session_id = create(stub, "AlienNoFrameskip-v4", options=ALE)
        with refused("INTERNAL", "exited with status 1 each time"):
            stub.Render(pb.RenderRequest(session_id=session_id))
        step = pb.StepRequest(session_id=session_id, actions=[0])
        assert stub.Step(step).outcome.info.episode_ticks[0] == 1


def test_a_clients_snapshot_reaches_ale_py_only_if_the_operator_allows_it(start_server, address):
    with tickwire.make("Pong-ram-v4", address=start_server().address, emulator="ale") as env:
        env.reset(seed=0)
        snapshot = env.snapshot()
        with pytest.raises(tickwire.InvalidRequest, match="--allow-ale-snapshots"):
            env.restore(snapshot)
        with pytest.raises(tickwire.InvalidRequest, match="--allow-ale-snapshots"):
            env.restore_state(env.clone_state())
        expected = play(env, 5)
    with tickwire.make("Pong-ram-v4", address=address, emulator="ale") as env:
        env.restore(snapshot)
        assert play(env, 5) == expected


def test_a_batch_of_an_allowed_environment_uses_a_worker_for_each_thread(start_server):
    server = start_server("--workers", 2, "--allow", "Acrobot-v1")
    with tickwire.make_vec(
        "Acrobot-v1", 3, address=server.address, decision_period=[1, 2, 3]
    ) as envs:
        envs.reset(seed=0)
        assert envs.step([0, 1, 2])[1].tolist() == [-1, -2, -3]
        assert len(server.workers()) == 2
