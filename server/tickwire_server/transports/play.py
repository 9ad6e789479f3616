"""The Play stream: requests in, replies out as they become ready."""

from collections.abc import Callable
from functools import partial

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_server.refusal import Code, Refusal, invalid
from tickwire_server.sessions.encoding import field_head, varint
from tickwire_server.sessions.replies import Reply
from tickwire_server.sessions.service import Service
from tickwire_server.transports.call import Call, Handler

_MOST_UNANSWERED = 256
# The others wait their turn: their replies are large, or later requests depend on them.
_PIPELINED = frozenset({"reset", "step", "rollout"})
_FIELDS = {each.name: each.number for each in pb.PlayResponse.DESCRIPTOR.fields}
_TAG_KEY = varint(pb.PlayResponse.TAG_FIELD_NUMBER << 3)


class PlayStream(Handler):
    """Serves one Play call, and keeps its session attached for as long as it lasts."""

    def __init__(self, service: Service, call: Call) -> None:
        self._service, self._call = service, call
        self._session_id: str | None = None
        self._detach: Callable[[], None] | None = None
        self._creation: Reply | None = None
        self._unanswered, self._most_unanswered = 0, 0
        self._is_ending = False

    def on_message(self, data: bytes) -> None:
        tag, name, reply = self._accept(data)
        self._unanswered += 1
        self._most_unanswered = _MOST_UNANSWERED if name in _PIPELINED else 0
        self.wants_message = self._unanswered <= self._most_unanswered
        if name == "create_session":
            self._creation = reply
            reply.when_done(self._attach_created)
        reply.when_done(partial(self._answer, tag, name))

    def on_last_message(self) -> None:
        self._is_ending = True
        if not self._unanswered:
            self._call.finish()

    def on_over(self) -> None:
        creation, self._creation = self._creation, None
        if creation is not None:
            self._service.abandon_creation(creation)
        if self._detach is not None:
            self._detach()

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
            self._attach(session_id)
        elif session_id != self._session_id:
            cause = "a Play stream serves one session; open another stream for another"
            return tag, "", Reply(invalid(cause))
        return tag, name, self._service.call(name, inner, self._call.peer)

    def _answer(self, tag: int, name: str, answer: bytes | Refusal) -> None:
        if isinstance(answer, bytes):  # a PlayResponse, without parsing and copying the reply
            self._call.send(_TAG_KEY + varint(tag) + field_head(_FIELDS[name], len(answer)), answer)
        else:
            reason = pb.REASON_SERVER_FULL if answer.server_full else pb.REASON_UNSPECIFIED
            failure = pb.Failure(code=answer.code, message=answer.message, reason=reason)
            self._call.send(pb.PlayResponse(tag=tag, failure=failure).SerializeToString())
        self._unanswered -= 1
        if self._is_ending:
            self.on_last_message()
        elif not self.wants_message and self._unanswered <= self._most_unanswered:
            self.wants_message = True
            self._call.deliver()

    def _attach_created(self, answer: bytes | Refusal) -> None:
        if self._creation is not None and isinstance(answer, bytes):
            self._attach(pb.CreateSessionResponse.FromString(answer).session_id)
        self._creation = None

    def _attach(self, session_id: str) -> None:
        registry, call = self._service.registry, self._call
        if session_id in registry.entries:
            taken_over = Refusal(Code.ABORTED, "a newer stream has taken over this session")
            self._detach = registry.attach(session_id, partial(call.finish, taken_over), call.peer)
            self._session_id = session_id
