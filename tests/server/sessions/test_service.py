"""Every request gets one true answer, whatever fails inside the server."""

import contextlib
import resource

from tests.servers import TROUBLED
from tests.stubs import Play, connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message
from tickwire_server.sessions.service import RPCS

MIB = 1024 * 1024
ANY_SIZE = ("grpc.max_receive_message_length", -1)


@contextlib.contextmanager
def limited(server, kind, value):
    (process,) = server.processes()
    usual = process.rlimit(kind)
    process.rlimit(kind, (value(process.memory_info().vms), usual[1]))
    yield
    process.rlimit(kind, usual)


def test_the_table_of_rpcs_is_that_of_the_protocol():
    methods = pb.DESCRIPTOR.services_by_name["SimulationService"].methods
    unary = {each.name: each.input_type for each in methods if not each.client_streaming}
    assert {rpc.method: rpc.request.DESCRIPTOR for rpc in RPCS.values() if rpc.method} == unary
    for field in pb.PlayRequest.DESCRIPTOR.oneofs_by_name["request"].fields:
        assert field.message_type == RPCS[field.name].request.DESCRIPTOR


def test_a_bug_in_the_server_is_logged_and_not_blamed_on_the_client(start_server):
    server = start_server(env=TROUBLED | {"SERVER_HAS_BUGS": "1"})
    with connect(server.address) as stub:
        session_id = create(stub)
        with refused("INTERNAL", "ValueError"):
            stub.Rollout(pb.RolloutRequest(session_id=session_id, steps=1, actions=[0]))
        stream = Play(stub)
        with refused("INTERNAL", "a bug"):
            stream.ask(attach={})
        stream.finish()
    assert server.log().count("Traceback") == 2


def test_running_out_of_memory_for_a_reply_refuses_the_step_and_keeps_the_session(start_server):
    server = start_server("--workers", 1)
    with connect(server.address, ANY_SIZE) as stub:
        options = to_message({"stack": 64})
        session = {"session_id": create(stub, "PongNoFrameskip-v4", num_agents=8, options=options)}
        with limited(server, resource.RLIMIT_AS, lambda used: used + 20 * MIB):
            with refused("RESOURCE_EXHAUSTED", "ran out of memory"):
                stub.Step(pb.StepRequest(**session, sequence=1, actions=[0] * 8))
            with refused("RESOURCE_EXHAUSTED", "ran out of memory"):
                stub.Observe(pb.ObserveRequest(**session))
            with refused("RESOURCE_EXHAUSTED", "ran out of memory"):
                create(stub, "Pong-v4", num_agents=8, options=options)
        step = stub.Step(pb.StepRequest(**session, sequence=1, agents=[0], actions=[0]))
        assert step.outcome.info.episode_ticks == [1]


def test_running_out_of_memory_to_send_a_reply_does_not_end_the_server(start_server):
    """The reply takes 49 MiB, and Play needs memory for two more copies."""
    server = start_server("--workers", 1)
    with connect(server.address, ANY_SIZE) as stub:
        session_id = create(stub, "PongNoFrameskip-v4", num_agents=8, options={"stack": 64})
        stream = Play(stub)
        stream.ask(attach={"session_id": session_id})
        with limited(server, resource.RLIMIT_AS, lambda used: used + 120 * MIB):
            failure = stream.ask(step={"session_id": session_id, "actions": [0] * 8}).failure
        assert (failure.code, "ran out of memory" in failure.message) == (10, True)
        step = stream.ask(step={"session_id": session_id, "agents": [0], "actions": [0]}).step
        assert step.outcome.info.episode_ticks == [2]
        stream.finish()


def test_running_out_of_descriptors_is_named_and_stops_no_session(start_server):
    server = start_server("--workers", 1)
    with connect(server.address) as stub:
        session_id = create(stub, "PongNoFrameskip-v4")
        with limited(server, resource.RLIMIT_NOFILE, lambda _: 3):
            with refused("RESOURCE_EXHAUSTED", "ran out of file descriptors"):
                create(stub, "Pong-v4", options=to_message({"emulator": "ale"}))
            step = stub.Step(pb.StepRequest(session_id=session_id, actions=[0]))
        assert step.outcome.info.episode_ticks == [1]
