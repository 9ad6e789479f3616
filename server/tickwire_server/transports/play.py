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
from tickwire_server.refusal import Refusal, as_refusal, invalid
from tickwire_server.sessions.encoding import HUGE, field
from tickwire_server.sessions.replies import Reply
from tickwire_server.sessions.service import RPCS, Service

# Past either, the stream is not read, so a client that stops reading is made to stop writing.
_MOST_UNANSWERED = 256
_MOST_UNSENT_BYTES = 8 * MIB
# The others wait their turn: their replies are large, or later requests depend on them.
_PIPELINED = frozenset({"reset", "step", "rollout"})
_FIELDS = {each.name: each.number for each in pb.PlayResponse.DESCRIPTOR.fields}


def _response(tag: int, name: str, answer: bytes | Refusal) -> bytes:
    """A PlayResponse, put together as bytes so that a large reply is not parsed and copied."""
    if isinstance(answer, Refusal):
        reason = pb.REASON_SERVER_FULL if answer.server_full else pb.REASON_UNSPECIFIED
        failure = pb.Failure(code=answer.code, message=answer.message, reason=reason)
        return pb.PlayResponse(tag=tag, failure=failure).SerializeToString()
    head = pb.PlayResponse(tag=tag).SerializeToString()
    return b"".join([head, *field(_FIELDS[name], [answer])])


class PlayStream:
    """One client's Play call, in the front process."""

    def __init__(self, service: Service, context: grpc.aio.ServicerContext, peer: str) -> None:
        self._service, self._context, self._peer = service, context, peer
        self._session_id: str | None = None
        self._detach: Callable[[], None] | None = None
        self._unsent: deque[tuple[int, str, bytes | Refusal]] = deque()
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
                tag, name, answer = self._unsent.popleft()
                size = len(answer) if isinstance(answer, bytes) else 0
                if size < HUGE:
                    await self._context.write(_response(tag, name, answer))
                else:
                    answer = RPCS[name].sendable(answer, copies=2)
                    await self._context.write(await asyncio.to_thread(_response, tag, name, answer))
                self._unsent_bytes -= size
                self._unanswered -= 1
                self._has_room.set()
            reader.result()
        except grpc.aio.InternalError:
            pass  # the client has gone
        except grpc.aio.AbortError:
            raise
        except Exception as error:
            await self._context.abort(grpc.StatusCode.INTERNAL, as_refusal(error).message)
        finally:
            reader.cancel()
            if self._detach is not None:
                self._detach()

    async def _read(self) -> None:
        while (data := await self._context.read()) is not grpc.aio.EOF and not self._replaced:
            tag, name, reply = self._accept(data)
            self._unanswered += 1
            reply.when_done(partial(self._send, tag, name))
            if name == "create_session":
                await self._attach_when_created(reply)
            elif reply.answer is not None:
                await asyncio.sleep(0)  # asking for the next request can wait until this has gone
            most = _MOST_UNANSWERED if name in _PIPELINED else 0
            while self._unanswered > most or self._unsent_bytes > _MOST_UNSENT_BYTES:
                self._has_room.clear()
                await self._has_room.wait()

    def _accept(self, data: bytes) -> tuple[int, str, Reply]:
        try:
            request = pb.PlayRequest.FromString(data)
        except DecodeError:
            return 0, "", Reply(invalid("the message is not a PlayRequest"))
        tag, name = request.tag, request.WhichOneof("request")
        if name is None or len(UnknownFieldSet(request)):
            cause = "the PlayRequest holds no request, or one that this server lacks"
            return tag, "", Reply(invalid(cause))
        inner = getattr(request, name)
        session_id = "" if name == "create_session" else inner.session_id
        if self._session_id is None:
            if session_id in self._service.registry.entries:
                self._attach(session_id)
        elif session_id != self._session_id:
            cause = "a Play stream serves one session; open another stream for another"
            return tag, "", Reply(invalid(cause))
        return tag, name, self._service.call(name, inner, self._peer)

    async def _attach_when_created(self, reply: Reply) -> None:
        try:
            self._attach(pb.CreateSessionResponse.FromString(await reply).session_id)
        except Refusal:
            pass  # it is on its way to the client
        except asyncio.CancelledError:
            self._service.abandon_creation(reply)
            raise

    def _attach(self, session_id: str) -> None:
        def on_replaced() -> None:
            self._replaced = True
            self._has_news.set()

        self._detach = self._service.registry.attach(session_id, on_replaced, self._peer)
        self._session_id = session_id

    def _send(self, tag: int, name: str, answer: bytes | Refusal) -> None:
        self._unsent.append((tag, name, answer))
        self._unsent_bytes += len(answer) if isinstance(answer, bytes) else 0
        self._has_news.set()
