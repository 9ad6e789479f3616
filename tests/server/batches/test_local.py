import pytest

import tickwire
from tests.reference import play_batch
from tests.stubs import connect, create
from tickwire.v1 import simulation_service_pb2 as pb


@pytest.mark.parametrize("agents", [1, 3])
def test_a_small_session_is_not_stuck_behind_a_large_one(address, agents):
    with (
        tickwire.make_vec("Pong-ram-v4", agents, address=address) as small,
        connect(address) as stub,
    ):
        small.reset(seed=0)
        session = {"session_id": create(stub, "Pong-ram-v4", num_agents=128)}
        large = stub.Step.future(pb.StepRequest(**session, actions=[0] * 128, periods=[500]))
        overtaken = 0
        while not large.done():
            overtaken += len(play_batch(small, 1))
        assert large.exception() is None
        stub.CloseSession(pb.CloseSessionRequest(**session))
    assert overtaken >= 8
