"""Passing requests on to the server's other processes, over their private sockets."""

import asyncio
import contextlib
from typing import Any

import grpc

from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal

SERVICE, PEER_HEADER = "tickwire.Private", "tickwire-peer"
# A process ends its calls with this trailer. Any status without it means that the connection broke,
# which grpcio reports as UNAVAILABLE, CANCELLED or INTERNAL, depending on the moment.
ANSWERED = ("tickwire-answered", "1")
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
]
# A call waits this long for a process that is starting again.
_PATIENCE_SECONDS = 20
_RESTARTING = "a process of the server is restarting; repeat the request"


class GrpcPeers:
    """A channel to each process, made when it is first needed."""

    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses
        self._channels: dict[int, grpc.aio.Channel] = {}

    async def call(self, process: int, name: str, request: Any, peer: str = "") -> bytes:
        """Raises a Refusal if that is the other process's answer, or if it is gone."""
        method: Any = (await self._channel(process)).unary_unary(f"/{SERVICE}/{name}")
        try:
            answer: bytes = await method(request.SerializeToString(), metadata=_metadata(peer))
        except grpc.aio.AioRpcError as error:
            raise _refusal(error) from None
        return answer

    async def relay(
        self, process: int, first: bytes, client: grpc.aio.ServicerContext, peer: str
    ) -> None:
        """Carries the rest of a Play stream both ways, unread. Raises a Refusal as `call` does."""
        method: Any = (await self._channel(process)).stream_stream(f"/{SERVICE}/Play")
        stream = method(metadata=_metadata(peer))

        async def pass_requests() -> None:
            # If the stream fails, reading it reports why.
            with contextlib.suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
                data = first
                while data is not grpc.aio.EOF:
                    await stream.write(data)
                    data = await client.read()
                await stream.done_writing()

        requests = asyncio.create_task(pass_requests())
        try:
            while (reply := await stream.read()) is not grpc.aio.EOF:
                await client.write(reply)
        except grpc.aio.AioRpcError as error:
            raise _refusal(error) from None
        finally:
            requests.cancel()
            stream.cancel()

    async def _channel(self, process: int) -> grpc.aio.Channel:
        if process not in self._channels:
            self._channels[process] = grpc.aio.insecure_channel(self._addresses[process], _OPTIONS)
        channel = self._channels[process]
        if channel.get_state() != grpc.ChannelConnectivity.READY:
            try:
                await asyncio.wait_for(channel.channel_ready(), _PATIENCE_SECONDS)
            except TimeoutError:
                raise Refusal(Code.UNAVAILABLE, _RESTARTING) from None
        return channel


def _metadata(peer: str) -> list[tuple[str, str]]:
    return [(PEER_HEADER, peer)]


def _refusal(error: grpc.aio.AioRpcError) -> Refusal:
    trailers = dict(tuple(error.trailing_metadata() or ()))
    if ANSWERED[0] not in trailers:
        return Refusal(Code.UNAVAILABLE, _RESTARTING)
    is_full = "tickwire-reason" in trailers
    return Refusal(Code(error.code().value[0]), error.details() or "", is_full)
