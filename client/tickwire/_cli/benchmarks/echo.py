"""An empty gRPC round trip: grpcio's asyncio server on uvloop, as ours is, echoing on a stream."""

import contextlib
import multiprocessing
import queue
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import grpc
import uvloop

from tickwire._cli.benchmarks.race import Lap, laps_of
from tickwire._remote.call import GrpcCall
from tickwire._remote.endpoint import Endpoint

_SERVICE = "tickwire.v1.SimulationService"
_MESSAGE = bytes(16)


@contextlib.contextmanager
def echo_server() -> Iterator[str]:
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    with tempfile.TemporaryDirectory(prefix="tickwire-") as folder:
        address = f"unix:{folder}/socket"
        process = spawn.Process(target=_serve, args=(address, theirs), daemon=True)
        process.start()
        theirs.close()
        try:
            ours.recv()
            yield address
        finally:
            process.kill()
            process.join()


@contextlib.contextmanager
def with_grpcio(address: str) -> Iterator[Lap]:
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    with grpc.insecure_channel(address) as channel:
        play: Any = channel.stream_stream(f"/{_SERVICE}/Play")
        replies = play(iter(requests.get, None))
        yield laps_of(lambda: requests.put(_MESSAGE) or next(replies), 1)  # type: ignore[func-returns-value]
        requests.put(None)


@contextlib.contextmanager
def with_our_transport(address: str) -> Iterator[Lap]:
    with contextlib.closing(GrpcCall(Endpoint(address, 10), "Play", 10)) as stream:

        def round_trip() -> None:
            stream.send(_MESSAGE)
            while not stream.messages:
                stream.exchange(1, eager=True)
            stream.messages.clear()

        yield laps_of(round_trip, 1)


def _serve(address: str, ready: Connection) -> None:
    async def play(_: object, context: Any) -> None:
        while (message := await context.read()) is not grpc.aio.EOF:
            await context.write(message)

    async def serve() -> None:
        handlers: Any = {"Play": grpc.stream_stream_rpc_method_handler(play)}
        server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler(_SERVICE, handlers)]
        )
        server.add_insecure_port(address)
        await server.start()
        ready.send(True)
        await server.wait_for_termination()

    uvloop.run(serve())
