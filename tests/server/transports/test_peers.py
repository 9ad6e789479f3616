import asyncio

import grpc
import pytest

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal
from tickwire_server.transports import peers


@pytest.mark.parametrize(
    ("trailers", "code"), [((peers.ANSWERED,), Code.INTERNAL), ((), Code.UNAVAILABLE)]
)
def test_a_status_that_the_other_process_did_not_send_asks_for_a_retry(trailers, code):
    """grpcio reports a write to a process that has just been killed as INTERNAL."""

    async def fail(_, context):
        await context.abort(grpc.StatusCode.INTERNAL, "an error", trailers)

    async def call():
        handlers = {"step": grpc.unary_unary_rpc_method_handler(fail)}
        server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler(peers.SERVICE, handlers)]
        )
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        await server.start()
        with pytest.raises(Refusal) as caught:
            await peers.GrpcPeers([address]).call(0, "step", pb.StepRequest())
        await server.stop(None)
        return caught.value.code

    assert asyncio.run(call()) == code
