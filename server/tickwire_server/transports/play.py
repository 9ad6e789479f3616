"""The Play stream: requests in, replies out as they become ready."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1 import varint
from tickwire.v1.status import Code
from tickwire_server.limits import MIB
from tickwire_server.processes.plan import journal_id_of
from tickwire_server.refusal import Refusal, as_refusal, invalid
from tickwire_server.sessions.encoding import HUGE, head
from tickwire_server.sessions.registry import Caller
from tickwire_server.sessions.replies import Answer
from tickwire_server.sessions.service import RPCS, Service
from tickwire_server.transports.peers import GrpcPeers

STATUS = {status.value[0]: status for status in grpc.StatusCode}

# Past either, the stream is not read, so a client that stops reading is made to stop writing.
_MOST_UNANSWERED = 256
_MOST_UNSENT_BYTES = 8 * MIB
# The others wait their turn: their replies are large, or later requests depend on them.
_PIPELINED = frozenset({"reset", "step", "rollout"})
_FIELDS = {each.name: each.number for each in pb.PlayResponse.DESCRIPTOR.fields}
_TAG = varint.encode(_FIELDS["tag"] << 3)  # the key of that field


def _response(tag: int, name: str, answer: Answer) -> bytes:
    """A PlayResponse, put together as bytes so that a large reply is not parsed and copied."""
    if isinstance(answer, Refusal):
        reason = pb.REASON_SERVER_FULL if answer.server_full else pb.REASON_UNSPECIFIED
        failure = pb.Failure(code=answer.code, message=answer.message, reason=reason)
        return pb.PlayResponse(tag=tag, failure=failure).SerializeToString()
    return b"".join((_TAG, varint.encode(tag), head(_FIELDS[name], len(answer)), answer))


class PlayStream:
    """One client's Play call. If its session is in another process, it is relayed there whole."""

    def __init__(
        self, service: Service, others: GrpcPeers, context: grpc.aio.ServicerContext, caller: Caller
    ) -> None:
        self._service, self._others, self._context = service, others, context
        self._caller = caller._replace(attach=self._attach)
        self._session_id: str | None = None
        self._detach: Callable[[], None] | None = None
        self._unsent: deque[tuple[int, str, Answer]] = deque()
        self._unsent_bytes = self._unanswered = 0
        self._has_news, self._has_capacity = asyncio.Event(), asyncio.Event()
        self._replaced = self._is_seat = False

    async def serve(self) -> None:
        reader = asyncio.create_task(self._read())
        reader.add_done_callback(lambda _: self._has_news.set())
        try:
            while self._unanswered or not reader.done():
                if self._replaced:
                    raise Refusal(Code.ABORTED, "a newer stream has taken over this session")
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
                self._has_capacity.set()
            if elsewhere := reader.result():
                await self._others.relay(*elsewhere, self._context, self._caller.peer)
        except grpc.aio.InternalError:
            pass  # the client has gone
        except Exception as error:
            if self._service.is_stopping and isinstance(error, grpc.aio.BaseError):
                return  # the port has closed beneath this stream
            reader.cancel()
            refusal = as_refusal(error)
            await self._context.abort(STATUS[refusal.code], refusal.message)
        finally:
            reader.cancel()
            if self._detach is not None:
                self._detach()

    async def _read(self) -> tuple[int, bytes] | None:
        """Returns at the stream's end, or with a request for another process, and that process."""
        while (data := await self._context.read()) is not grpc.aio.EOF and not self._replaced:
            tag, name, request = self._parse(data)
            if self._session_id is None and name:
                if (process := self._process_for(name, request)) != self._service.number:
                    return process, data
                if getattr(request, "session_id", "") in self._service.registry.entries:
                    self._attach(request.session_id)
            self._unanswered += 1
            if isinstance(request, Refusal):
                self._send(tag, name, request)
            else:
                reply = partial(self._send, tag, name)
                task = self._service.submit(name, request, self._caller, reply)
                if name == "create_session":
                    await task  # so it is cancelled if the client, who alone would know it, leaves
                # A short step runs in the loop's next pass, and its reply is written in the one
                # after. Asking grpcio for the next request any sooner would delay that reply.
                await asyncio.sleep(0)
                if task.done():
                    await asyncio.sleep(0)
                elif self._has_backlog():
                    await asyncio.wait([task])
            # A seat's step may wait for other players, and must not hold up a look or a close.
            most = _MOST_UNANSWERED if name in _PIPELINED else int(self._is_seat)
            while self._unanswered > most or self._unsent_bytes > _MOST_UNSENT_BYTES:
                self._has_capacity.clear()
                await self._has_capacity.wait()
        return None

    def _parse(self, data: bytes) -> tuple[int, str, Any]:
        """The tag, the request's name and the request; or the tag, no name and a Refusal."""
        try:
            message = pb.PlayRequest.FromString(data)
        except DecodeError:
            return 0, "", invalid("the message is not a PlayRequest")
        tag, name = message.tag, message.WhichOneof("request")
        if name is None or len(UnknownFieldSet(message)):
            return tag, "", invalid("the PlayRequest holds no request, or one this server lacks")
        request = getattr(message, name)
        if self._session_id not in (None, getattr(request, "session_id", "")):
            cause = "a Play stream serves one session; open another stream for another"
            return tag, "", invalid(cause)
        return tag, name, request

    def _has_backlog(self) -> bool:
        """Whether a request is waiting for its agents. Those behind it could only pile up."""
        entry = self._service.registry.entries.get(self._session_id or "")
        return entry is not None and entry.session.turns.has_backlog

    def _process_for(self, name: str, request: Any) -> int:
        if name == "create_session" and self._caller.is_forwarded and not request.world:
            return self._service.number
        return self._service.placement.process_for(name, request, self._service.registry)

    def _attach(self, session_id: str) -> None:
        def on_replaced() -> None:
            self._replaced = True
            self._has_news.set()

        self._detach = self._service.registry.attach(session_id, on_replaced, self._caller.peer)
        self._session_id, self._is_seat = session_id, journal_id_of(session_id) is not None

    def _send(self, tag: int, name: str, answer: Answer) -> None:
        self._unsent.append((tag, name, answer))
        self._unsent_bytes += len(answer) if isinstance(answer, bytes) else 0
        self._has_news.set()
