"""One gRPC call on a connection of its own.

grpcio's client is not used, because its threads and shared state crash or hang forked children, and
because it hands every streamed message to a second thread. Here there is only a socket.
"""

import contextlib
import select
import socket
import ssl
import time
from collections.abc import Sequence

from google.protobuf.message import Message

from tickwire._remote.endpoint import Endpoint
from tickwire._remote.http2 import CallEnded, Framer
from tickwire._remote.statuses import error_for
from tickwire._remote.waiting import Waiter
from tickwire.v1.status import Code
from tickwire_engine.errors import ServerUnavailable, TickwireError

_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_INBOX_BYTES = 2**16
_HTTP_REMEDIES = {
    401: "pass the token that it wants as token=",
    403: "check the token, and who the proxy lets through",
    404: "check the address, and that the proxy passes gRPC on to Tickwire",
    413: "the request is too large for it; raise its limit (client_max_body_size in nginx)",
}


class GrpcCall:
    """A socket and its HTTP/2 state, in the client's process.

    Every method may raise OSError, after which the call is of no more use.
    """

    def __init__(self, endpoint: Endpoint, method: str, timeout: float) -> None:
        self._framer = Framer(_headers(endpoint, method))
        self.messages = self._framer.messages
        self.socket = endpoint.connect(timeout)
        self.heard_at = time.monotonic()
        self.messages_sent = 0
        self._inbox = memoryview(bytearray(_INBOX_BYTES))
        self._waiter = Waiter(self.socket) if hasattr(select, "poll") else None

    @property
    def is_answering(self) -> bool:
        return self._framer.is_answering

    def send(self, message: bytes, *, last: bool = False) -> None:
        """Never blocks. What does not fit goes out during later calls of `exchange`."""
        self.messages_sent += 1
        self._framer.send(message, last)
        self._flush()

    def ping(self) -> None:
        self._framer.ping()
        self._flush()

    def exchange(self, seconds: float, eager: bool = False) -> None:
        """Wait that long for the socket, take in what has come, and send what is due.

        If `eager`, it spins while replies have been coming quickly.
        """
        framer = self._framer
        if framer.ending is not None:
            raise framer.ending
        # In mid-message it sleeps: a spinner gives way to busy workers, and a sleeper goes first.
        if eager and self._waiter and not (framer.unsent or framer.is_in_mid_message):
            is_ready = self._waiter.wait(seconds)
        else:
            is_ready = wait_for_any((self,), seconds)
        if is_ready:
            try:
                self._take_in()
                self._flush()
            except OSError as error:  # messages that came first are still good
                self._framer.end(str(error))

    def close(self) -> None:
        self.socket.close()  # with no goodbye, as a forked child must leave the connection alone

    def _take_in(self) -> None:
        while True:
            gap = self._framer.gap()
            try:
                size = self.socket.recv_into(gap or self._inbox)
            except _WOULD_BLOCK:
                return
            if not size:
                raise ConnectionError("it closed the connection")
            self.heard_at = time.monotonic()
            if gap:
                self._framer.fill_gap(size)
            else:
                self._framer.receive(self._inbox[:size])
            # TLS may hold bytes that it has already taken from the socket, where no poll sees them.
            if not (isinstance(self.socket, ssl.SSLSocket) and self.socket.pending()):
                return

    def _flush(self) -> None:
        if unsent := self._framer.unsent:
            try:
                del unsent[: self.socket.send(unsent)]
            except _WOULD_BLOCK:
                return


def wait_for_any(calls: Sequence[GrpcCall], seconds: float) -> bool:
    """Whether, within that time, one of them can read, or send its pending bytes."""
    if not hasattr(select, "poll"):  # Windows; elsewhere, select() fails on high descriptors
        owing: list[socket.socket] = [call.socket for call in calls if call._framer.unsent]
        return any(select.select([call.socket for call in calls], owing, [], seconds))
    poll = select.poll()
    for call in calls:
        poll.register(call.socket, select.POLLIN | (select.POLLOUT if call._framer.unsent else 0))
    return bool(poll.poll(seconds * 1000))


def call_once(endpoint: Endpoint, method: str, request: Message) -> bytes:
    """A unary RPC. Returns the response's bytes."""
    deadline = time.monotonic() + endpoint.timeout
    try:
        with contextlib.closing(GrpcCall(endpoint, method, endpoint.timeout)) as call:
            call.send(request.SerializeToString(), last=True)
            while not call.messages:
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError(f"no answer within {endpoint.timeout:g} s")
                call.exchange(left)
    except OSError as error:
        raise explain(endpoint, error) from error
    return bytes(call.messages[0])


def explain(endpoint: Endpoint, error: OSError) -> TickwireError:
    """The error for a call that ended without a reply, with its remedy."""
    remedy = f"check the address, and whether it wants tls={endpoint.tls is None}"
    if isinstance(error, CallEnded):
        if error.http_status is not None:
            remedy = _HTTP_REMEDIES.get(error.http_status, "check that Tickwire runs behind it")
            cause = f"a proxy or web server at {endpoint.address} answered HTTP {error.http_status}"
            return error_for(error.status, f"{cause}; {remedy}")
        if error.status == Code.UNIMPLEMENTED:
            remedy = "it speaks gRPC, but it is not Tickwire, or is an older version"
        elif error.status not in (Code.OK, Code.UNAVAILABLE):
            return error_for(error.status, str(error))
    elif isinstance(error, ConnectionRefusedError | FileNotFoundError):
        remedy = "start one with `tickwire serve`, or leave out the address to play in this process"
    elif isinstance(error, ssl.SSLCertVerificationError):
        remedy = "pass the certificate that vouches for it as tls=PATH"
    return ServerUnavailable(f"cannot reach a server at {endpoint.address} ({error}); {remedy}")


def _headers(endpoint: Endpoint, method: str) -> list[tuple[str, str]]:
    headers = [
        (":method", "POST"),
        (":scheme", "http" if endpoint.tls is None else "https"),
        (":path", f"/tickwire.v1.SimulationService/{method}"),
        (":authority", endpoint.authority),
        ("content-type", "application/grpc"),
        ("grpc-accept-encoding", "identity"),
        ("te", "trailers"),
    ]
    if endpoint.token:
        headers.append(("authorization", f"Bearer {endpoint.token}"))
    return headers
