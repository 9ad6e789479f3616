"""A session's Play stream, which outlives its connections.

Requests are kept until they are answered, and sent again on a new connection. Their sequence
numbers let the server tell a retry from a new step, so none is lost and none is repeated.

Ctrl-C may come between any two lines. So the connection is taken out of its attribute while it is
in use, and is put back only if all went well; and a reply leaves the inbox only once it has been
dealt with, by steps that are safe to repeat.
"""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tickwire._remote import keepalive, shortcut
from tickwire._remote.call import GrpcCall, explain, wait_for_any
from tickwire._remote.endpoint import Endpoint, is_on_this_machine, local_address
from tickwire._remote.http2 import CallEnded
from tickwire._remote.layout import fields
from tickwire._remote.reader import OutcomeReader
from tickwire._remote.request import Request
from tickwire._remote.statuses import error_for
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire_engine.errors import (
    InvalidRequest,
    PartlyApplied,
    ServerUnavailable,
    SessionLost,
    TickwireError,
)

_LARGEST_REQUEST = 256 * 1024 * 1024
_PATIENCE = 10.0  # seconds for a connection to open, or for a silent one to show life
_NEARBY_SECONDS, _TIMED_REQUESTS = 0.002, 4
_SECONDS_FOR_A_SNAPSHOT = 0.002  # a restore of the most CartPoles takes minutes
_SILENCE = "it sent no answer"
_ENDED = "the local server has ended; create a new one"
_HTTP_TOO_LARGE = 413
# A call that ends with one of these may do better on a new connection.
_PASSING = {Code.OK, Code.CANCELLED, Code.DEADLINE_EXCEEDED, Code.ABORTED}
_PASSING |= {Code.UNAVAILABLE}
_TAG, _FAILURE = pb.PlayResponse.TAG_FIELD_NUMBER, pb.PlayResponse.FAILURE_FIELD_NUMBER
_FIELDS = {field.name: field.number for field in pb.PlayResponse.DESCRIPTOR.fields}
_OUTCOME_FIELDS = {
    "reset": pb.ResetResponse.OUTCOME_FIELD_NUMBER,
    "step": pb.StepResponse.OUTCOME_FIELD_NUMBER,
    "rollout": pb.RolloutResponse.OUTCOME_FIELD_NUMBER,
    "restore": pb.RestoreResponse.OUTCOME_FIELD_NUMBER,
}


class SessionStream:
    """The client's end of one session on one server.

    Its owner's thread and the keepalive thread take turns under one lock.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.session_id = ""
        self.unusable: TickwireError | None = None  # once it is closed, or in a forked child
        self.explain_wait: Callable[[], str] = str  # for a seat, names the awaited players
        self.explain_loss: Callable[[str], SessionLost] = SessionLost
        self.agents_on_server = np.zeros(0, int)  # of this session, and of the batch's others
        self.loss: str | None = None  # the cause, once a request has found the session gone
        self._lock = threading.RLock()  # a signal handler may call close() in mid-step
        self._call: GrpcCall | None = None
        self._inbox: deque[memoryview] = deque()
        self._unanswered: dict[int, Request] = {}  # by tag, in the order of sending
        self._tag = self._sequence = 0
        self._patience = min(_PATIENCE, endpoint.timeout / 4)
        self._used_at = self._pinged_at = self._retry_at = self._backoff = 0.0
        self._trouble = _SILENCE
        self._has_been_reached = self._call_has_replied = self._has_had_shortcut = False
        self._rows_with_stale_stacks: set[int] = set()
        self._shortcut: pb.Shortcut | None = None  # one that the server has just named
        keepalive.tend(self)

    def read_outcomes(self, session: pb.CreateSessionResponse, wire: int) -> None:
        """From now on, ask for outcomes in this form, and decode them."""
        self._wire, self._rows = wire, np.arange(session.num_agents)
        self._reader = OutcomeReader(session, wire)

    def send(self, request: Request) -> None:
        """Never blocks for long, and a second call does nothing."""
        with self._lock:
            if request.is_sent:
                return
            if self._inbox:  # left by an interruption; a refusal in it may free a number
                self._exchange(0)
            tag = self._tag = self._tag + 1
            data = self._complete(request, tag)
            if len(data) > _LARGEST_REQUEST:
                request.answer = InvalidRequest("the request is over 256 MiB; name fewer agents")
                request.is_sent = True
                return
            call, self._call = self._call, None
            last = self._sequence + request.is_numbered
            self._unanswered[tag], self._sequence, request.is_sent = request, last, True
            self._used_at = time.monotonic()
            if call is None:
                self._exchange(0)
                return
            try:
                call.send(data)
                self._call = call
            except OSError as error:
                self._drop(call, error)

    def wait(self, request: Request, extra_seconds: float = 0.0) -> None:
        """Send the request if need be, and wait until it has an answer."""
        if not request.is_sent:
            self.send(request)
        if request.kind == "restore":
            extra_seconds += _SECONDS_FOR_A_SNAPSHOT * len(request.body.snapshots)
        left = self.endpoint.timeout + extra_seconds
        while request.answer is None:
            if left <= 0:
                raise self.timed_out()
            left -= self._advance(min(left, self._patience, 1.0), request)

    def timed_out(self) -> ServerUnavailable:
        seconds = f"{self.endpoint.timeout:g} s"
        if awaited := self.explain_wait():
            cause = f"after {seconds}, the world still waits for {awaited}"
        else:
            address = self.endpoint.address
            cause = f"the server at {address} did not answer within {seconds} ({self._trouble})"
        return ServerUnavailable(
            f"{cause}; repeat the call to wait longer, or pass a longer timeout",
            self.agents_on_server.tolist(),
        )

    def is_nearby(self) -> bool:
        """On this machine, and not behind the near end of a tunnel or proxy to another."""
        if self.endpoint.has_ended is not None:
            return True
        own_address = None
        with self._lock, contextlib.suppress(OSError):
            if self._call is not None:
                if not is_on_this_machine(self._call.socket):
                    return False
                own_address = local_address(self._call.socket)
        for _ in range(_TIMED_REQUESTS):  # not pings, which a proxy answers by itself
            began = time.perf_counter()
            self.wait(request := Request("attach"))
            # Time alone would take a busy server for a distant one.
            is_direct = isinstance(request.answer, tuple) and request.result.peer == own_address
            if is_direct or time.perf_counter() - began < _NEARBY_SECONDS:
                return True
        return False

    def close(self, seconds: float) -> None:
        """Close the session if the server answers in time. Otherwise it expires there."""
        if self.unusable:
            return
        self.unusable = InvalidRequest("this environment is closed; make a new one")
        if not self._lock.acquire(timeout=seconds):
            return
        try:
            self._close_session(time.monotonic() + seconds)
        except (OSError, TickwireError):
            pass
        finally:
            self._disconnect()
            self._lock.release()

    def keep_attached(self) -> None:
        """Answer pings, send some, and reconnect, while the owner is busy with other things."""
        is_idle = time.monotonic() - self._used_at > keepalive.INTERVAL / 2
        if is_idle and self.session_id and self._lock.acquire(blocking=False):
            try:
                if self.unusable:
                    self._disconnect()
                else:
                    self._exchange(0)
            except (TickwireError, MemoryError):
                pass  # the owner's next call meets the same trouble, and reports it
            finally:
                self._lock.release()

    def disown(self, owner: int) -> None:
        """In a forked child, which must leave the session alone."""
        self.unusable = TickwireError(
            f"this environment belongs to process {owner}; a forked child has to make its own"
        )
        self._disconnect()

    def _complete(self, request: Request, tag: int) -> bytes:
        body, request.message.tag = request.body, tag
        if self.session_id:
            body.session_id = self.session_id
        if request.is_numbered:
            body.sequence = self._sequence + 1
            if request.kind in _OUTCOME_FIELDS:
                body.wire = self._wire
            if self._rows_with_stale_stacks and request.kind in ("step", "rollout"):
                body.replace_stacks = True
        return request.message.SerializeToString()

    def _advance(self, seconds: float, awaited: Request | None = None) -> float:
        """Wait that long for news. Returns the seconds that count against the timeout."""
        began = time.monotonic()
        with self._lock:
            is_connected = self._call is not None
            if awaited is None or awaited.answer is None:
                # A pipeline's server is busy meanwhile, and needs the core more than a spinner.
                self._exchange(seconds, eager=awaited is not None)
            self._used_at = time.monotonic()
        # If a wait overran, this process was suspended, which is no fault of the server's.
        spent = self._used_at - began
        return min(spent, seconds if is_connected else seconds + self._connecting_seconds())

    def _exchange(self, seconds: float, eager: bool = False) -> None:
        call, self._call = self._call, None
        try:
            if call is None:
                self._take_replies(None)
                if (call := self._reconnect(seconds)) is None:
                    return
            call.exchange(seconds, eager)
            if call.messages:
                self._inbox.extend(call.messages)
                call.messages.clear()
                self._take_replies(call)
                if self._shortcut is not None:
                    call = self._take_shortcut(call, self._shortcut)
            elif self._has_been_reached or call.is_answering:
                self._check_for_life(call)
            self._call = call
        except OSError as error:
            self._drop(call, error)
        except BaseException:
            if call is not None:
                call.close()
            raise

    def _reconnect(self, seconds: float) -> GrpcCall | None:
        if (pause := self._retry_at - time.monotonic()) > 0:
            time.sleep(min(pause, seconds))
            return None
        call = GrpcCall(self.endpoint, "Play", self._connecting_seconds())
        self._call_has_replied = False
        messages = [request.message for request in self._unanswered.values()]
        if self._has_had_shortcut or not messages:  # its reply names the shortcut again
            messages.insert(0, pb.PlayRequest(attach={"session_id": self.session_id}))
        try:
            for message in messages:
                call.send(message.SerializeToString())
        except BaseException:
            call.close()
            raise
        return call

    def _take_shortcut(self, call: GrpcCall, offer: pb.Shortcut) -> GrpcCall:
        """Move to the server process that holds the session, or else keep this connection."""
        self._shortcut = None
        if (direct := shortcut.follow(self.endpoint, call, offer, self.session_id)) is None:
            return call
        call.close()
        self._has_had_shortcut = True
        for request in self._unanswered.values():
            direct.send(request.message.SerializeToString())
        return direct

    def _connecting_seconds(self) -> float:
        return min(_PATIENCE, self.endpoint.timeout)

    def _take_replies(self, call: GrpcCall | None) -> None:
        while self._inbox:
            try:
                self._take_reply(self._inbox[0], call)
            except ConnectionError:
                self._inbox.clear()  # whatever they answered is asked again
                raise
            self._inbox.popleft()

    def _take_reply(self, data: memoryview, call: GrpcCall | None) -> None:
        try:
            parts = dict(fields(data, slice(0, len(data))))
            failure = _FAILURE in parts and pb.Failure.FromString(bytes(data[parts[_FAILURE]]))
        except (ValueError, LookupError, DecodeError) as error:
            raise CallEnded("what it sent is not a PlayResponse", Code.INTERNAL) from error
        if failure and failure.code == Code.UNAVAILABLE:
            raise ConnectionError(failure.message)
        self._backoff, self._trouble = 0.0, _SILENCE
        self._has_been_reached = self._call_has_replied = True
        if _FIELDS["attach"] in parts or _FIELDS["create_session"] in parts:
            self._shortcut = shortcut.offered_in(data)
        if (request := self._unanswered.get(tag := parts.get(_TAG, 0))) is None:
            return
        if failure:
            is_full = failure.reason == pb.REASON_SERVER_FULL
            self._fail(tag, error_for(failure.code, failure.message, is_full=is_full), call)
            return
        try:
            if request.answer is None:
                request.answer_with(*self._decode(tag, request, data, parts))
        except (ValueError, LookupError, TypeError, AttributeError, DecodeError) as error:
            self._note_stale_stacks(request)
            request.answer = TickwireError(f"the server sent a reply that makes no sense: {error}")
        del self._unanswered[tag]

    def _decode(
        self, tag: int, request: Request, data: memoryview, parts: dict[int, Any]
    ) -> tuple[Any, Any]:
        kind, steps, body = request.kind, 1, None
        span = parts[_FIELDS[kind]]
        if kind not in ("step", "rollout"):
            body = getattr(pb.PlayResponse.FromString(bytes(data)), kind)
            if kind == "create_session":
                self.session_id = body.session_id
            if not (request.is_numbered and kind in _OUTCOME_FIELDS):
                return body, None
        inner = dict(fields(data, span))
        if kind == "rollout":
            steps = inner[pb.RolloutResponse.STEPS_FIELD_NUMBER]
        outcome = self._reader.read(tag, data[inner[_OUTCOME_FIELDS[kind]]], request.rows, steps)
        if self._rows_with_stale_stacks:
            self._rows_with_stale_stacks.difference_update(self._rows[request.rows].tolist())
        return body, outcome

    def _fail(self, tag: int, error: TickwireError, call: GrpcCall | None) -> None:
        request = self._unanswered[tag]
        unanswered = {key: each for key, each in self._unanswered.items() if key != tag}
        later = []
        if isinstance(error, SessionLost):
            self.loss, error = str(error), self.explain_loss(str(error))
        if isinstance(error, PartlyApplied):
            self._note_stale_stacks(request)
        elif request.is_numbered:
            # A refused request leaves its number free, so those behind it each move up by one. The
            # server refuses them for the gap; under new tags, those refusals are ignored.
            behind = [key for key, each in unanswered.items() if key > tag and each.is_numbered]
            later = [unanswered.pop(key) for key in behind]
            self._sequence = request.body.sequence - 1
            for each in later:
                each.body.sequence = self._sequence = self._sequence + 1
                each.message.tag = self._tag = self._tag + 1
                unanswered[self._tag] = each
        request.answer, self._unanswered = error, unanswered
        if call is not None:
            for each in later:
                call.send(each.message.SerializeToString())

    def _note_stale_stacks(self, request: Request) -> None:
        """Its agents moved without our seeing it, so their next outcome needs whole stacks."""
        if request.is_numbered:
            self._rows_with_stale_stacks.update(self._rows[request.rows].tolist())

    def _check_for_life(self, call: GrpcCall) -> None:
        """A connection that was cut without a word stays silent, even to a ping."""
        now = time.monotonic()
        if self._pinged_at > call.heard_at:
            if now - self._pinged_at > self._patience:
                raise TimeoutError("the connection fell silent")
        elif now - call.heard_at > (self._patience if self._unanswered else _PATIENCE):
            self._pinged_at = now
            call.ping()

    def _drop(self, call: GrpcCall | None, error: OSError) -> None:
        """Give up a connection. Raises unless another one may do better."""
        if call is not None:
            call.close()
            self._has_been_reached |= call.is_answering
        self._trouble = str(error)
        self._retry_at = time.monotonic() + self._backoff
        self._backoff = min(0.5, 2 * self._backoff + 0.01)
        if self.endpoint.has_ended is not None and self.endpoint.has_ended():
            while self._unanswered:
                self._fail(next(reversed(self._unanswered)), SessionLost(_ENDED), None)
            return
        ended = error if isinstance(error, CallEnded) else CallEnded(str(error))
        if not self.session_id and (ended.http_status or not self._has_been_reached):
            raise explain(self.endpoint, error) from error
        if call is None or self._call_has_replied or ended.status in _PASSING:
            return
        # A new connection was turned away before its first reply.
        refusal = explain(self.endpoint, error)
        if ended.http_status == _HTTP_TOO_LARGE or ended.status == Code.RESOURCE_EXHAUSTED:
            if call.messages_sent == len(self._unanswered) == 1:  # or it may be their sum
                self._fail(next(iter(self._unanswered)), refusal, None)
            return
        if isinstance(refusal, InvalidRequest) and any(
            request.is_numbered for request in self._unanswered.values()
        ):
            refusal = PartlyApplied(
                f"{refusal}. The last call may have reached the server before that; "
                "repeat it to get its result"
            )
        raise refusal from error

    def _close_session(self, deadline: float) -> None:
        while not self.session_id:  # the reply that names it may be on its way
            if not (self._call and self._unanswered and (left := deadline - time.monotonic()) > 0):
                return
            self._exchange(left)
        request = pb.PlayRequest(close_session={"session_id": self.session_id})
        self._call = self._call or GrpcCall(self.endpoint, "Play", deadline - time.monotonic())
        self._call.send(request.SerializeToString(), last=True)
        while (left := deadline - time.monotonic()) > 0:
            self._call.exchange(left)  # until it raises, as the server ends the stream

    def _disconnect(self) -> None:
        call, self._call = self._call, None
        if call is not None:
            call.close()


def advance_any(streams: Sequence[SessionStream], seconds: float) -> float:
    """Wait for news on any of them. Returns the seconds that count against the timeout."""
    if len(streams) == 1:
        return streams[0]._advance(min(seconds, streams[0]._patience, 1.0))
    began, seconds = time.monotonic(), min(seconds, 0.02)
    # The keepalive thread may close a socket meanwhile. The short wait makes that harmless.
    with contextlib.suppress(OSError, ValueError):
        wait_for_any([call for each in streams if (call := each._call) is not None], seconds)
    waited = min(time.monotonic() - began, seconds)
    return waited + sum(stream._advance(0) for stream in streams)
