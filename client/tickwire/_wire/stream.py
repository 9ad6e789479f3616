"""One gRPC call on a connection of its own.

grpcio's client is not used, because its threads and shared state crash or hang forked children, and
because it hands every streamed message to a second thread. Here there is only a socket.
"""

import select
import ssl
import time

from tickwire._shared.waiting import Waiter
from tickwire._wire.endpoint import Endpoint
from tickwire._wire.http2 import LARGEST_FRAME, Framer

_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Stream:
    """Every method may raise OSError, after which the stream is of no more use."""

    def __init__(self, endpoint: Endpoint, method: str, timeout: float) -> None:
        self.socket = endpoint.connect(timeout)
        self._framer = Framer(_headers(endpoint, method))
        self.messages = self._framer.messages
        self.heard_at = time.monotonic()
        self._waiter = Waiter(self.socket)
        self._inbox = memoryview(bytearray(LARGEST_FRAME))

    @property
    def is_answering(self) -> bool:
        return self._framer.is_answering

    def send(self, message: bytes, *, last: bool = False) -> None:
        """Never blocks. What does not fit goes out during later calls of `exchange`."""
        self._framer.send(message, last)
        self._flush()

    def ping(self) -> None:
        if self._framer.ending is None:
            self._framer.ping()
            self._flush()

    def round_trip_seconds(self, at_most: float) -> float:
        began = time.monotonic()
        self.ping()
        while self._framer.unanswered_pings and (left := began + at_most - time.monotonic()) > 0:
            self.exchange(left)
        return time.monotonic() - began

    def exchange(self, timeout: float, eager: bool = False) -> None:
        """Wait that long for the socket, take in what has come, and send what is due."""
        if self._framer.ending is not None:
            raise self._framer.ending
        # A watcher gives way to busy workers, while a sleeper is woken at once. That counts when a
        # large message comes a bufferful at a time.
        eager = eager and not self._framer.is_in_mid_message
        if self._framer.unsent:
            either = select.poll()
            either.register(self.socket, select.POLLIN | select.POLLOUT)
            either.poll(timeout * 1000)
        elif not (self._waiter.watch if eager else self._waiter.sleep)(timeout):
            return
        try:
            self._take_in()
            self._flush()
        except OSError as error:  # messages that came first are still good
            self._framer.end(str(error))

    def close(self) -> None:
        self.socket.close()  # with no goodbye, as a forked child must leave the connection alone

    def _take_in(self) -> None:
        try:
            size = self.socket.recv_into(self._inbox)
        except _WOULD_BLOCK:
            return
        if not size:
            raise ConnectionError("it closed the connection")
        self.heard_at = time.monotonic()
        self._framer.receive(self._inbox[:size])

    def _flush(self) -> None:
        if unsent := self._framer.unsent:
            try:
                del unsent[: self.socket.send(unsent)]
            except _WOULD_BLOCK:
                return


def _headers(endpoint: Endpoint, method: str) -> list[tuple[str, str]]:
    is_unix = endpoint.address.startswith("unix:")
    headers = [
        (":method", "POST"),
        (":scheme", "http" if endpoint.tls is None else "https"),
        (":path", f"/tickwire.v1.SimulationService/{method}"),
        (":authority", "localhost" if is_unix else endpoint.address.strip()),
        ("content-type", "application/grpc"),
        ("te", "trailers"),
    ]
    if endpoint.token:
        headers.append(("authorization", f"Bearer {endpoint.token}"))
    return headers
