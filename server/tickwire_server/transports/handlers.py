"""The handlers of gRPC calls other than Play."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

from google.protobuf.message import DecodeError

from tickwire_server.refusal import Refusal, as_refusal, invalid
from tickwire_server.sessions.replies import Reply
from tickwire_server.sessions.service import RPCS, Service
from tickwire_server.transports.call import Call, Handler

Streaming = Callable[[AsyncIterator[Any]], AsyncIterator[Any]]
"""Turns a stream of request messages into one of responses, as a grpcio servicer's method does."""


class UnaryCall(Handler):
    """Serves one call of one of the service's RPCS."""

    def __init__(self, service: Service, name: str, call: Call) -> None:
        self._service, self._name, self._call = service, name, call
        self._request: Any = None
        self._reply: Reply | None = None

    def on_message(self, data: bytes) -> None:
        if self._request is not None:
            raise invalid("the call has several request messages; only Play takes a stream")
        self._request = _parse(RPCS[self._name].request, data)

    def on_last_message(self) -> None:
        if self._request is None:
            raise invalid("the call has no request message")
        self._reply = self._service.call(self._name, self._request, self._call.peer)
        self._reply.when_done(self._answer)

    def on_over(self) -> None:
        if self._name == "create_session" and self._reply and self._reply.answer is None:
            self._service.abandon_creation(self._reply)

    def _answer(self, answer: bytes | Refusal) -> None:
        if isinstance(answer, bytes):
            self._call.send(answer)
        self._call.finish(None if isinstance(answer, bytes) else answer)


class StreamingCall(Handler):
    """Serves one call of another service, such as health, in a task of its own."""

    def __init__(self, request_type: Any, method: Streaming, call: Call) -> None:
        self._request_type, self._call = request_type, call
        self._inbox: asyncio.Queue[Any] = asyncio.Queue()
        self._task = asyncio.create_task(self._serve(method))

    def on_message(self, data: bytes) -> None:
        self.wants_message = False
        self._inbox.put_nowait(_parse(self._request_type, data))

    def on_last_message(self) -> None:
        self._inbox.put_nowait(None)

    def on_over(self) -> None:
        self._task.cancel()

    async def _serve(self, method: Streaming) -> None:
        try:
            async for response in method(self._requests()):
                self._call.send(response.SerializeToString())
        except Exception as error:
            self._call.finish(as_refusal(error))
        else:
            self._call.finish()

    async def _requests(self) -> AsyncIterator[Any]:
        while (request := await self._inbox.get()) is not None:
            yield request
            await asyncio.sleep(0)  # a client with many queued must not keep the loop to itself
            self.wants_message = True
            self._call.deliver()


def _parse(request_type: Any, data: bytes) -> Any:
    try:
        return request_type.FromString(data)
    except DecodeError:
        raise invalid(f"not a {request_type.__name__}") from None
