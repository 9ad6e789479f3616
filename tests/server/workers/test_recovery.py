import re
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import tickwire
from tests.reference import digest, play, play_batch
from tests.servers import eventually, is_alive
from tests.stubs import connect, create
from tickwire.v1 import simulation_service_pb2 as pb


@pytest.mark.parametrize(
    ("env_id", "agents", "options", "steps"),
    [
        ("Breakout-v0", 4, {"preset": "dqn", "decision_period_max": 40, "wire": "delta"}, 60),
        ("CartPole-v1", 9000, {"stack": 2, "decision_period_max": 3}, 40),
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
    [("Boxing", "exited with status 1 each time"), ("Freeway", "hung"), ("Tennis", "ZeroDivision")],
)
def test_an_agent_that_always_kills_its_worker_fails_only_its_own_session(
    start_server, game, cause
):
    poison = {"PYTHONPATH": str(Path(__file__).parent / "poison")}
    address = start_server("--workers", 1, "--worker-timeout", 1.5, env=poison).address
    with tickwire.make("Pong-ram-v0", address=address) as bystander:
        bystander.reset(seed=0)
        expected = play(bystander, 20), play(bystander, 20)
        bystander.reset(seed=0)
        before = play(bystander, 20)
        with tickwire.make(f"{game}-ram-v4", address=address) as env:
            env.reset()
            for _ in range(2):
                with pytest.raises(tickwire.SessionLost, match=cause):
                    env.step(0)
        assert (before, play(bystander, 20)) == expected


def test_a_killed_server_takes_even_its_stopped_workers_with_it(start_server):
    server = start_server("--workers", 2)
    with tickwire.make_vec("ALE/Pong-v5", 2, address=server.address, timeout=5) as envs:
        envs.reset()
        workers = server.workers()
        workers[0].suspend()
        server.end(signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, workers)))


@pytest.mark.parametrize("burden", ["creation", "step"])
def test_a_small_session_is_not_stuck_behind_a_large_one(start_server, burden):
    address = start_server("--workers", 1).address
    with tickwire.make("Pong-ram-v4", address=address) as small, connect(address) as stub:
        small.reset(seed=0)
        if burden == "creation":
            large = stub.CreateSession.future(
                pb.CreateSessionRequest(env_id="Pong-v4", num_agents=12)
            )
        else:
            session_id = create(stub, "Pong-ram-v4", num_agents=12)
            actions = np.zeros(12, int).tolist()
            large = stub.Step.future(
                pb.StepRequest(session_id=session_id, actions=actions, periods=[1000])
            )
        overtaken = 0
        while not large.done():
            overtaken += len(play(small, 1))
        assert large.exception() is None
    assert overtaken >= 10
