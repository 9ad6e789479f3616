import os
import subprocess
import sys
import time

import pytest

from tests.servers import TROUBLED, eventually
from tests.stubs import connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message

ALE = to_message({"emulator": "ale"})  # it runs in a worker


def test_suspending_the_whole_server_in_mid_step_is_only_a_pause(start_server):
    flags = ["--workers", 1, "--worker-timeout", 1.2, "--session-ttl", 1.8, "--no-recovery"]
    server = start_server(*flags, env=TROUBLED)
    with connect(server.address) as stub:
        session_id = create(stub, "Bowling-v4", options=ALE)
        unattended = create(stub)
        step = stub.Step.future(pb.StepRequest(session_id=session_id, actions=[0]))
        time.sleep(0.1)
        processes = server.family()
        for process in processes:
            process.suspend()
        time.sleep(2.5)
        for process in processes:
            process.resume()
        assert step.exception() is None
        assert stub.Step(pb.StepRequest(session_id=unattended, actions=[0])).outcome.rewards == [1]
    assert "hung" not in server.log()


def test_a_worker_that_is_short_of_a_core_is_not_hung(start_server):
    server = start_server("--workers", 1, "--worker-timeout", 0.2, env=TROUBLED)
    with connect(server.address) as stub:
        session_id = create(stub, "Skiing-v4", options=ALE)
        rival = subprocess.Popen([sys.executable, "-c", "while True: pass"])
        try:
            (worker,) = server.workers()
            for pid in (rival.pid, worker.pid):
                os.sched_setaffinity(pid, {min(os.sched_getaffinity(0))})
            worker.nice(19)
            step = stub.Step.future(pb.StepRequest(session_id=session_id, actions=[0]))
            time.sleep(1)
        finally:
            rival.kill()
            rival.wait()
        assert step.exception() is None
    assert "hung" not in server.log()


def test_a_suspended_worker_is_waited_for_if_its_agents_cannot_be_rebuilt(start_server):
    server = start_server("--allow", "Acrobot-v1", "--worker-timeout", 0.3)
    with connect(server.address) as stub:
        session_id = create(stub, "Acrobot-v1")
        (worker,) = server.workers()
        worker.suspend()
        step = stub.Step.future(pb.StepRequest(session_id=session_id, actions=[0]))
        time.sleep(1)
        worker.resume()
        assert step.result().outcome.rewards == [-1]


def test_a_worker_that_starts_slowly_gives_a_session(start_server):
    slow = TROUBLED | {"WORKER_START_SECONDS": "1.5"}
    server = start_server("--workers", 1, "--worker-timeout", 0.3, env=slow)
    with connect(server.address) as stub:
        create(stub, "Pong-v4", options=ALE)
    assert "WARNING" not in server.log()


@pytest.mark.parametrize("patience", [0.05, 15])
def test_a_worker_that_never_starts_is_named_and_does_not_hold_up_the_stop(start_server, patience):
    never = TROUBLED | {"WORKER_START_SECONDS": "999"}
    server = start_server("--workers", 1, "--worker-timeout", patience, env=never)
    with connect(server.address) as stub:
        request = pb.CreateSessionRequest(env_id="Pong-v4", options=ALE)
        creation = stub.CreateSession.future(request)
        eventually(server.workers)
        if patience < 1:
            with refused("INTERNAL", "was still loading after 2 s (--worker-timeout"):
                creation.result()
        assert server.end() == 0
        if patience > 1:
            with refused("UNAVAILABLE", "stopping"):
                creation.result()
