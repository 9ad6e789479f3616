import re
import signal
import threading
from pathlib import Path

import pytest

import tickwire
from tests.reference import digest, play_batch
from tests.servers import IN_A_WORKER, TROUBLED, eventually, is_alive
from tests.stubs import connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message


@pytest.mark.parametrize(
    ("env_id", "agents", "options", "steps"),
    [
        ("Breakout-v0", 4, {"preset": "dqn", "decision_period_max": 40, "wire": "delta"}, 60),
        pytest.param(
            "CartPole-v1", 9000, {"stack": 2, "decision_period_max": 3}, 40, marks=pytest.mark.slow
        ),
    ],
)
def test_clients_see_only_a_pause_when_workers_die_or_hang(
    address, start_server, env_id, agents, options, steps
):
    def run(where, faults):
        with tickwire.make_vec(env_id, agents, address=where, **options) as envs:
            envs.reset(seed=0)
            snapshots, trace = envs.snapshot()[0], []
            for turn, fault in enumerate(faults):
                trace += play_batch(envs, steps, turn)
                if turn == 1:
                    trace.append(digest(*envs.restore(snapshots)))
                if turn == 2:
                    envs.decision_period = 5
                fault()
            return trace + play_batch(envs, 10)

    eager = {"PYTHONPATH": str(Path(__file__).parent / "eager"), "TICKWIRE_LOG_LEVEL": "debug"}
    server = start_server("--workers", 2, "--worker-timeout", 2, env=eager)
    faults = [
        lambda: server.workers()[0].kill(),
        lambda: threading.Timer(0.02, server.workers()[1].kill).start(),
        lambda: server.workers()[0].suspend(),
        lambda: [worker.send_signal(signal.SIGSEGV) for worker in server.workers()],
    ]
    assert run(server.address, faults) == run(address, [bool] * len(faults))
    assert "hung" in server.log()
    assert re.search("a checkpoint and [1-9]", server.log())
    assert server.log().count("rebuilding") >= 5


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ("Boxing", "exited with status 1 each time"),
        ("Freeway", "hung"),
        pytest.param("Enduro", "hung", marks=pytest.mark.slow),
        ("Tennis", "ZeroDivision"),
    ],
)
def test_an_agent_that_always_kills_its_worker_fails_only_its_own_session(
    start_server, game, cause
):
    address = start_server("--workers", 1, "--worker-timeout", 0.5, env=TROUBLED).address
    with tickwire.make_vec("Pong-ram-v0", IN_A_WORKER, address=address) as bystander:
        bystander.reset(seed=0)
        expected = play_batch(bystander, 20), play_batch(bystander, 20)
        bystander.reset(seed=0)
        before = play_batch(bystander, 20)
        with tickwire.make_vec(f"{game}-ram-v4", IN_A_WORKER, address=address) as envs:
            envs.reset()
            for _ in range(2):
                with pytest.raises(tickwire.SessionLost, match=cause):
                    envs.step([0] * IN_A_WORKER)
        assert (before, play_batch(bystander, 20)) == expected


def test_a_picture_that_always_kills_its_worker_fails_only_that_request(start_server):
    with connect(start_server("--workers", 1, env=TROUBLED).address) as stub:
        session_id = create(stub, "AlienNoFrameskip-v4", num_agents=IN_A_WORKER)
        with refused("INTERNAL", "exited with status 1 each time"):
            stub.Render(pb.RenderRequest(session_id=session_id))
        step = pb.StepRequest(session_id=session_id, actions=[0] * IN_A_WORKER)
        assert stub.Step(step).outcome.info.episode_ticks[0] == 1


def test_a_killed_server_takes_even_its_stopped_workers_with_it(start_server):
    server = start_server("--workers", 2)
    with tickwire.make_vec("ALE/Pong-v5", IN_A_WORKER, address=server.address, timeout=5) as envs:
        envs.reset()
        workers = server.workers()
        workers[0].suspend()
        server.end(signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, workers)))


@pytest.mark.parametrize("burden", ["creation", "step"])
def test_a_small_session_is_not_stuck_behind_a_large_one(start_server, burden):
    address = start_server("--workers", 1).address
    with (
        tickwire.make_vec("Pong-ram-v4", IN_A_WORKER, address=address) as small,
        connect(address) as stub,
    ):
        small.reset(seed=0)
        if burden == "creation":
            slow = to_message({"emulator": "ale"})
            request = pb.CreateSessionRequest(env_id="Pong-v4", num_agents=16, options=slow)
            large = stub.CreateSession.future(request)
        else:
            session_id = create(stub, "Pong-ram-v4", num_agents=24)
            large = stub.Step.future(
                pb.StepRequest(session_id=session_id, actions=[0] * 24, periods=[1000])
            )
        overtaken = 0
        while not large.done():
            overtaken += len(play_batch(small, 1))
        assert large.exception() is None
    assert overtaken >= 10
