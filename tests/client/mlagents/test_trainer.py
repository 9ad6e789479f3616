"""How the bridge ends, before a stand-in for the trainer that fails on purpose."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tickwire._cli.main import main
from tickwire.mlagents import _protocol_pb2 as protocol
from tickwire.mlagents import _trainer


def bridge_status(address, good_calls, then):
    """Answers `good_calls` calls with a reset, and the later ones with `then(server, context)`."""
    calls = []

    def exchange(request, context):
        calls.append(request)
        status = 200 if len(calls) <= good_calls else then(server, context)
        reply = protocol.Exchange(header=protocol.Header(status=status))
        reply.from_trainer.order.command = protocol.Order.RESET
        return reply.SerializeToString()

    handler = grpc.method_handlers_generic_handler(
        "communicator_objects.UnityToExternalProto",
        {"Exchange": grpc.unary_unary_rpc_method_handler(exchange)},
    )
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        return main(["mlagents", "CartPole-v1", f"--mlagents-port={port}", f"--address={address}"])
    finally:
        server.stop(0).wait()


@pytest.mark.parametrize("good_calls", [0, 3], ids=["handshake", "later"])
@pytest.mark.parametrize(
    "code", ["UNKNOWN", "INTERNAL", "UNIMPLEMENTED", "RESOURCE_EXHAUSTED", "UNAVAILABLE"]
)
def test_an_rpc_error_is_reported_as_what_it_is(address, capsys, monkeypatch, good_calls, code):
    monkeypatch.setattr(_trainer, "_CLOSING_SECONDS", 0.2)

    def fail(server, context):
        context.abort(grpc.StatusCode[code], "out of order")

    assert bridge_status(address, good_calls, fail) == 1
    assert f"failed with {code} (out of order)" in capsys.readouterr().err


def test_an_unknown_status_is_no_clean_exit(address, capsys):
    assert bridge_status(address, 3, lambda *_: 500) == 1
    assert "answered with status 500" in capsys.readouterr().err


@pytest.mark.parametrize(
    "ending", [lambda *_: 400, lambda server, _: server.stop(0) and 200], ids=["said", "stopped"]
)
def test_a_trainer_that_shuts_down_is_a_clean_exit(address, ending):
    assert bridge_status(address, 3, ending) == 0
