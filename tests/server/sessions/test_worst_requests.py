"""The worst requests inside the limits, on a server whose memory is capped."""

import concurrent.futures
import multiprocessing
import resource
import threading
from pathlib import Path

import grpc
import numpy as np
import pytest

import tickwire
from tests.servers import Server
from tests.stubs import connect
from tickwire.v1 import outcome_pb2
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message

pytestmark = pytest.mark.slow

TIMEOUT = 240  # four times the Python client's default, for a busy machine
GIB = 1024**3
MOST_RESTORED = 32_768  # the Python client's timeout grows with a restore of more
HUGE = {"screen_size": 512, "stack": 64, "stack_over": "ticks", "decision_period": 1000}
NEVER_DECIDES = {"decision_step": 999, "max_episode_ticks": 900}
WORST = {
    "largest observations": ("Pong-v4", 5, HUGE),
    "never decides": ("Pong-v4", 1, HUGE | NEVER_DECIDES),
    "longest single step": ("Pong-v4", 1, HUGE | {"noop_max": 1000, "fire_reset": True}),
    "most consoles": ("Breakout-v4", 2048 - 3, {"decision_period": 20}),
    "slow emulator": ("Pong-v4", 8, {"emulator": "ale", "decision_period": 1000}),
    "most carts": ("CartPole-v1", 262_143, {"decision_period": 100, "tick_rewards": True}),
    "deepest carts": ("CartPole-v1", 8191, {"decision_period": 1000, "stack": 64}),
}


@pytest.fixture(scope="module")
def server():
    server = Server("--workers", 2, "--max-memory-mib", 3072, "--allow-ale-snapshots")
    server.processes()[0].rlimit(resource.RLIMIT_DATA, (3 * GIB, 3 * GIB))  # what its flag allows
    yield server
    server.stop()


def longest_wait(server, envs, finished):
    """In seconds for which one of the server's processes was at work, so load adds nothing."""

    def seconds_worked():
        return np.array([int(file.read_text().split()[0]) / 1e9 for file in main_threads])

    pids = [process.pid for process in server.processes()]
    main_threads, longest = [Path(f"/proc/{pid}/schedstat") for pid in pids], 0
    while not finished.wait(0.05):
        before = seconds_worked()
        envs.step([0] * envs.num_envs)
        longest = max(longest, *(seconds_worked() - before))
    return longest


def ask(call, request):
    """The response, or None after a refusal that names the limit or the option to change."""
    try:
        return call(request, timeout=TIMEOUT)
    except grpc.RpcError as error:
        assert error.code().name in ("RESOURCE_EXHAUSTED", "ABORTED"), error
        assert "limit" in error.details() or "decision_step" in error.details()
        return None


def make_every_request(stub, env_id, agents, options):
    creation = pb.CreateSessionRequest(
        env_id=env_id,
        num_agents=agents,
        options=to_message(options),
        autoreset=pb.AUTORESET_NEXT_STEP,
        tensors=True,
    )
    session = {"session_id": stub.CreateSession(creation, timeout=TIMEOUT).session_id}
    try:
        if ask(stub.Reset, pb.ResetRequest(**session, seed=0)) is None:
            return
        for wire in (outcome_pb2.WIRE_FULL, outcome_pb2.WIRE_DELTA):
            assert ask(stub.Step, pb.StepRequest(**session, actions=[0] * agents, wire=wire))
        for steps in (2, 10_000):
            first = {"agents": [0], "steps": steps, "actions": [0] * steps}
            ask(stub.Rollout, pb.RolloutRequest(**session, **first))
        assert ask(stub.Observe, pb.ObserveRequest(**session))
        ask(stub.Render, pb.RenderRequest(**session))
        some = {**session, "agents": range(min(agents, MOST_RESTORED))}
        if saved := ask(stub.Snapshot, pb.SnapshotRequest(**some)):
            assert ask(stub.Restore, pb.RestoreRequest(**some, snapshots=saved.snapshots))
    finally:
        stub.CloseSession(pb.CloseSessionRequest(**session))


def be_the_worst_client(address, case):
    with connect(address, ("grpc.max_receive_message_length", -1)) as stub:
        make_every_request(stub, *WORST[case])


@pytest.mark.parametrize("case", WORST)
def test_each_is_served_or_refused_in_time_and_nobody_else_waits_a_second(server, case):
    finished = threading.Event()
    with (
        tickwire.make_vec("CartPole-v1", 1, address=server.address) as alone,
        tickwire.make_vec("Pong-ram-v4", 3, address=server.address) as on_threads,
        concurrent.futures.ThreadPoolExecutor() as threads,
        # In this process, its large messages would hold up the others' threads.
        concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other,
    ):
        alone.reset(), on_threads.reset()
        waits = [
            threads.submit(longest_wait, server, each, finished) for each in (alone, on_threads)
        ]
        try:
            other.submit(be_the_worst_client, server.address, case).result()
        finally:
            finished.set()
        assert max(each.result() for each in waits) < 1
    assert "restarting" not in server.log()
