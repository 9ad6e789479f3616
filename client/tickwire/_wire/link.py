"""A Play stream that outlives its connections.

Requests are kept until they are answered, and sent again on a new connection. Their sequence
numbers let the server tell a retry from a new step, so none is lost and none is repeated.
"""

import os
import select
import ssl
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

from tickwire._errors import InvalidRequest, ServerUnavailable, SessionLost, TickwireError
from tickwire._wire.endpoint import Endpoint, is_on_this_machine
from tickwire._wire.stream import Stream
from tickwire.v1 import simulation_service_pb2 as pb

# gRPC's status codes.
_NOT_FOUND, _ABORTED, _OUT_OF_RANGE, _UNIMPLEMENTED, _UNAVAILABLE = 5, 10, 11, 12, 14
_INVALID_ARGUMENT, _RESOURCE_EXHAUSTED, _FAILED_PRECONDITION, _UNAUTHENTICATED = 3, 8, 9, 16
_REFUSALS = {_INVALID_ARGUMENT, _RESOURCE_EXHAUSTED, _FAILED_PRECONDITION, _UNAUTHENTICATED}

_LARGEST_REQUEST = 256 * 1024 * 1024
_PATIENCE = 10.0  # seconds for a connection to open, or for a silent one to show life
_TENDING_SECONDS = 1.0
_NEARBY_SECONDS = 0.002


def error_for(code: int, message: str) -> TickwireError:
    if code in _REFUSALS or code == _ABORTED:
        return InvalidRequest(message)
    return SessionLost(message) if code in (_NOT_FOUND, _OUT_OF_RANGE) else TickwireError(message)


def unreachable(endpoint: Endpoint, error: OSError) -> TickwireError:
    """What to raise when a server has never answered."""
    status = getattr(error, "status", None)
    if status is not None and status in _REFUSALS:
        return InvalidRequest(str(error))
    if isinstance(error, ConnectionRefusedError | FileNotFoundError):
        remedy = "start one with `tickwire serve`, or leave out the address for a private one"
    elif isinstance(error, ssl.SSLCertVerificationError):
        remedy = "pass the certificate that vouches for it as tls=PATH"
    elif status == _UNIMPLEMENTED:
        remedy = "it speaks gRPC, but it is not Tickwire"
    else:
        remedy = f"check the address, and whether it wants tls={endpoint.tls is None}"
    return ServerUnavailable(f"cannot reach a server at {endpoint.address} ({error}); {remedy}")


class Call:
    """One request, and in time its response."""

    __slots__ = ("body", "is_sent", "name", "numbered", "request", "response")

    def __init__(self, name: str, *, numbered: bool = False) -> None:
        self.name, self.numbered = name, numbered
        self.request = pb.PlayRequest()
        self.body: Any = getattr(self.request, name)
        self.is_sent = False
        self.response: pb.PlayResponse | None = None

    def result(self) -> Any:
        assert self.response is not None
        if self.response.HasField("failure"):
            raise error_for(self.response.failure.code, self.response.failure.message)
        return getattr(self.response, self.name)


class Link:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.session_id = ""
        self._lock = threading.Lock()
        self._stream: Stream | None = None
        self._unanswered: dict[int, Call] = {}
        self._tag = self._sequence = 0
        self._used_at = self._pinged_at = self._retry_at = self._backoff = 0.0
        self._trouble = "it sent no answer"
        self._has_answered = self._is_over = False
        _tend(self)

    def send(self, call: Call) -> None:
        """Never blocks for long, and a second call does nothing."""
        with self._lock:
            if call.is_sent:
                return
            call.request.tag = tag = self._tag = self._tag + 1
            if call.numbered:
                call.body.sequence = self._sequence + 1
            data = call.request.SerializeToString()
            if len(data) > _LARGEST_REQUEST:
                raise InvalidRequest("the request is over 256 MiB; name fewer agents at a time")
            stream, self._stream = self._stream, None  # if interrupted from here on, start afresh
            self._unanswered[tag] = call
            self._sequence += call.numbered
            call.is_sent = True
            self._used_at = time.monotonic()
            if stream is None:
                self._exchange(0)
                return
            try:
                stream.send(data)
                self._stream = stream
            except OSError as error:
                self._drop(stream, error)

    def wait(self, call: Call, extra_seconds: float = 0.0) -> Any:
        """Send the call if need be, and return its response."""
        if not call.is_sent:
            self.send(call)
        deadline = time.monotonic() + self.endpoint.timeout + extra_seconds
        while call.response is None:
            if (left := deadline - time.monotonic()) <= 0:
                raise self.timed_out()
            self.advance(left, call)
        return call.result()

    def advance(self, seconds: float, awaited: Call | None = None) -> None:
        with self._lock:
            if awaited is None or awaited.response is None:
                # A pipeline's workers are busy meanwhile, and need the core more.
                self._exchange(min(seconds, 1.0), eager=awaited is not None)
            self._used_at = time.monotonic()

    def timed_out(self) -> ServerUnavailable:
        return ServerUnavailable(
            f"the server at {self.endpoint.address} did not answer within "
            f"{self.endpoint.timeout:g} s ({self._trouble}); repeat the call to wait longer, "
            "or pass a longer timeout"
        )

    def is_nearby(self) -> bool:
        """On this machine, and not the near end of a tunnel to another."""
        with self._lock:
            stream, self._stream = self._stream, None
            try:
                nearby = stream is not None and is_on_this_machine(stream.socket)
                if stream is not None and nearby:
                    trips = (stream.round_trip_seconds(0.1) for _ in range(3))
                    nearby = any(seconds < _NEARBY_SECONDS for seconds in trips)
            except OSError:
                return False
            self._stream = stream
            return nearby

    def close(self, seconds: float) -> None:
        """Close the session if the server answers in time. Otherwise it expires there."""
        if self._is_over or not self._lock.acquire(timeout=seconds):
            self._is_over = True
            return
        try:
            self._is_over = True
            deadline = time.monotonic() + seconds
            self._unanswered.clear()
            if self.session_id:
                self._close_session(deadline)
        except OSError:
            pass
        finally:
            self._let_go()
            self._lock.release()

    def _close_session(self, deadline: float) -> None:
        call = Call("close_session")
        call.body.session_id = self.session_id
        self._stream = self._stream or Stream(self.endpoint, "Play", deadline - time.monotonic())
        self._stream.send(call.request.SerializeToString(), last=True)
        while (left := deadline - time.monotonic()) > 0:
            self._stream.exchange(left)  # until it raises, as the server ends the stream

    def _exchange(self, seconds: float, eager: bool = False) -> None:
        stream, self._stream = self._stream, None
        try:
            if stream is None and (stream := self._reconnect(seconds)) is None:
                return
            stream.exchange(seconds, eager)
            self._has_answered |= stream.is_answering
            while stream.messages:
                self._take(pb.PlayResponse.FromString(stream.messages.popleft()))  # type: ignore[arg-type]
            if self._unanswered:
                self._check_for_life(stream)
            self._stream = stream
        except OSError as error:
            self._drop(stream, error)
        except BaseException:
            if stream is not None:
                stream.close()
            raise

    def _reconnect(self, seconds: float) -> Stream | None:
        if (pause := self._retry_at - time.monotonic()) > 0:
            time.sleep(min(pause, seconds))
            return None
        stream = Stream(self.endpoint, "Play", min(_PATIENCE, self.endpoint.timeout))
        requests = [call.request for call in self._unanswered.values()]
        try:
            for request in requests or [pb.PlayRequest(attach={"session_id": self.session_id})]:
                stream.send(request.SerializeToString())
        except BaseException:
            stream.close()
            raise
        return stream

    def _take(self, response: pb.PlayResponse) -> None:
        code = response.failure.code
        if code == _UNAVAILABLE:
            raise ConnectionError(response.failure.message)
        self._backoff, self._trouble = 0.0, "it sent no answer"
        if (call := self._unanswered.get(response.tag)) is None:
            return
        later = []
        if call.numbered and code and code != _ABORTED:
            # A refused request leaves its number free, so those behind it each move up by one.
            later = [c for tag, c in self._unanswered.items() if tag > response.tag and c.numbered]
            for waiting in later:
                waiting.body.sequence -= 1
            self._sequence -= 1
        call.response = response
        del self._unanswered[response.tag]
        if later:
            raise ConnectionError("requests have to be sent again")

    def _check_for_life(self, stream: Stream) -> None:
        """A connection that was cut without a word stays silent, even to a ping."""
        now, patience = time.monotonic(), min(_PATIENCE, self.endpoint.timeout / 4)
        if self._pinged_at > stream.heard_at:
            if now - self._pinged_at > patience:
                raise TimeoutError("the connection fell silent")
        elif now - stream.heard_at > patience:
            self._pinged_at = now
            stream.ping()

    def _drop(self, stream: Stream | None, error: OSError) -> None:
        if stream is not None:
            stream.close()
        self._trouble = str(error)
        self._retry_at = time.monotonic() + self._backoff
        self._backoff = min(0.5, 2 * self._backoff + 0.01)
        if self.endpoint.is_gone():
            raise SessionLost("the local server has ended; make a new environment") from error
        if not self._has_answered or getattr(error, "status", 0) in (
            _UNAUTHENTICATED,
            _UNIMPLEMENTED,
        ):
            raise unreachable(self.endpoint, error) from error

    def _keep_attached(self) -> None:
        """Answer the server's pings, and reconnect, while the caller is busy with other things."""
        idle = time.monotonic() - self._used_at > _TENDING_SECONDS / 2
        if idle and self.session_id and self._lock.acquire(blocking=False):
            try:
                if self._is_over:
                    self._let_go()
                else:
                    self._exchange(0)
            except TickwireError:
                pass  # the caller's next call meets the same trouble, and reports it
            finally:
                self._lock.release()

    def _let_go(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()


def advance_any(links: Sequence[Link], seconds: float) -> None:
    """Wait until something happens on any of the links."""
    if len(links) == 1:
        links[0].advance(seconds)
        return
    poll = select.poll()
    for link in links:
        if (stream := link._stream) is not None and (descriptor := stream.socket.fileno()) >= 0:
            poll.register(descriptor, select.POLLIN)
    poll.poll(min(seconds, 0.02) * 1000)
    for link in links:
        link.advance(0)


_links: weakref.WeakSet[Link] = weakref.WeakSet()
_links_lock = threading.Lock()
_tender: threading.Thread | None = None


def _tend(link: Link) -> None:
    global _tender
    with _links_lock:
        _links.add(link)
        if _tender is None:
            _tender = threading.Thread(target=_tend_links, name="tickwire-keepalive", daemon=True)
            _tender.start()


def _tend_links() -> None:
    while True:
        time.sleep(_TENDING_SECONDS)
        with _links_lock:
            links = list(_links)
        while links:
            links.pop()._keep_attached()


def _forget_parents_links() -> None:
    """A child's copy of a socket would keep the parent's session attached after its death."""
    global _tender, _links_lock
    for link in list(_links):
        link._is_over = True
        link._let_go()
    _links.clear()
    _tender, _links_lock = None, threading.Lock()


os.register_at_fork(after_in_child=_forget_parents_links)
