"""The Play stream: requests in, replies out as they become ready."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_server.limits import MIB
from tickwire_server.refusal import Refusal, invalid
from tickwire_server.sessions.encoding import field
from tickwire_server.sessions.ledger import Reply
from tickwire_server.sessions.service import Service

# Past either, the stream is not read, so a client that stops reading is made to stop writing.
_MOST_UNANSWERED = 256
_MOST_UNSENT_BYTES = 8 * MIB
# The others wait their turn: their replies are large, or later requests depend on them.
_PIPELINED = frozenset({"reset", "step"})
_FIELDS = {each.name: each.number for each in pb.PlayResponse.DESCRIPTOR.fields}


def _response(tag: int, name: str, reply: Reply) -> bytes:
    """A PlayResponse, put together as bytes so that a large reply is not parsed and copied."""
    if isinstance(refusal := reply.exception(), Refusal):
        failure = pb.Failure(code=refusal.code, message=refusal.message)
        return pb.PlayResponse(tag=tag, failure=failure).SerializeToString()
    head = pb.PlayResponse(tag=tag).SerializeToString()
    return b"".join([head, *field(_FIELDS[name], [reply.result()])])


class PlayStream:
    def __init__(self, service: Service, context: grpc.aio.ServicerContext) -> None:
        self._service = service
        self._context = context
        self._session_id: str | None = None
        self._detach: Callable[[], None] | None = None
        self._unsent: deque[bytes] = deque()
        self._unsent_bytes = self._unanswered = 0
        self._has_news, self._has_room = asyncio.Event(), asyncio.Event()
        self._replaced = False

    async def serve(self) -> None:
        reader = asyncio.create_task(self._read())
        reader.add_done_callback(lambda _: self._has_news.set())
        try:
            while self._unanswered or not reader.done():
                if self._replaced:
                    reader.cancel()
                    await self._context.abort(
                        grpc.StatusCode.ABORTED, "a newer stream has taken over this session"
                    )
                if not self._unsent:
                    self._has_news.clear()
                    await self._has_news.wait()
                    continue
                response = self._unsent.popleft()
                await self._context.write(response)
                self._unsent_bytes -= len(response)
                self._unanswered -= 1
                self._has_room.set()
        except grpc.aio.InternalError:
            pass  # the client has gone
        finally:
            reader.cancel()
            if reader.done() and not reader.cancelled():
                reader.exception()
            if self._detach is not None:
                self._detach()
                self._detach = None  # or this would hold a closed session's memory until collected

    async def _read(self) -> None:
        while (data := await self._context.read()) is not grpc.aio.EOF and not self._replaced:
            tag, name, reply = self._accept(data)
            self._unanswered += 1
            if reply.done():
                self._send(tag, name, reply)
                await asyncio.sleep(0)  # asking for the next request can wait until this has gone
            else:
                reply.add_done_callback(partial(self._send, tag, name))
            if name == "create_session":
                await self._attach_when_created(reply)
            most = _MOST_UNANSWERED if name in _PIPELINED else 0
            while self._unanswered > most or self._unsent_bytes > _MOST_UNSENT_BYTES:
                self._has_room.clear()
                await self._has_room.wait()

    def _accept(self, data: bytes) -> tuple[int, str, Reply]:
        tag = 0
        try:
            try:
                request = pb.PlayRequest.FromString(data)
            except DecodeError:
                raise invalid("the message is not a PlayRequest") from None
            tag, name = request.tag, request.WhichOneof("request")
            if name is None or len(UnknownFieldSet(request)):
                raise invalid("the PlayRequest holds no request, or one that this server lacks")
            inner = getattr(request, name)
            session_id = "" if name == "create_session" else inner.session_id
            if self._session_id is None:
                if self._service.has_session(session_id):
                    self._attach(session_id)
            elif session_id != self._session_id:
                raise invalid("a Play stream serves one session; open another stream for another")
            return tag, name, self._service.call(name, inner)
        except Refusal as refusal:
            reply = Reply()
            reply.refuse(refusal)
            return tag, "", reply

    async def _attach_when_created(self, reply: Reply) -> None:
        try:
            await asyncio.wait([reply])
        except asyncio.CancelledError:  # nobody will ever learn this session's id
            reply.add_done_callback(self._close_created)
            raise
        if reply.exception() is None:
            self._attach(pb.CreateSessionResponse.FromString(reply.result()).session_id)

    def _close_created(self, reply: asyncio.Future[bytes]) -> None:
        if reply.exception() is None:
            session_id = pb.CreateSessionResponse.FromString(reply.result()).session_id
            self._service.call("close_session", pb.CloseSessionRequest(session_id=session_id))

    def _attach(self, session_id: str) -> None:
        def on_replaced() -> None:
            self._replaced = True
            self._has_news.set()

        self._detach = self._service.attach(session_id, on_replaced)
        self._session_id = session_id

    def _send(self, tag: int, name: str, reply: Reply) -> None:
        response = _response(tag, name, reply)
        self._unsent.append(response)
        self._unsent_bytes += len(response)
        self._has_news.set()
