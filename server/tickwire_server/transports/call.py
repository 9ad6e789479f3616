"""One gRPC call: from the bytes of an HTTP/2 stream to messages, and back."""

import asyncio
import struct
import zlib
from abc import ABC, abstractmethod
from collections import deque
from typing import Protocol
from urllib.parse import quote

from tickwire_server.limits import MAX_REQUEST_BYTES, MIB
from tickwire_server.refusal import Code, Refusal, as_refusal, invalid

Headers = list[tuple[str, str]]

RECEIVE_WINDOW = 4 * MIB
_PREFIX = struct.Struct(">BI")  # of a message: whether it is compressed, and its length
_RESPONSE_HEADERS = [(":status", "200"), ("content-type", "application/grpc")]
_ZLIB_FORMATS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
_UNQUOTED = "".join(map(chr, range(0x20, 0x7F))).replace("%", "")
_LONGEST_STATUS = 2000  # clients refuse trailers over 8 KiB
_MESSAGES_IN_A_TURN = 64
# Past this a call is not read, so a client that stops reading is made to stop writing.
_MOST_UNSENT_BYTES = 8 * MIB


class Handler(ABC):
    """What serves a Call, which owns it, in the front process."""

    wants_message = True
    """While it is false, messages wait. Use `Call.deliver` when it becomes true again."""

    @abstractmethod
    def on_message(self, data: bytes) -> None:
        """An exception ends the call."""

    @abstractmethod
    def on_last_message(self) -> None:
        """The client will send no more."""

    @abstractmethod
    def on_over(self) -> None:
        """The call has ended, from either side."""


class Carrier(Protocol):
    """What a Call needs of its connection."""

    def send_headers(self, stream: int, headers: Headers) -> None: ...
    def widen_window(self, stream: int, size: int) -> None: ...
    def flush(self, call: "Call") -> None: ...


class Call:
    """Splits one stream's bytes into messages for its Handler, and queues those that it sends.

    Its connection owns it, and takes `unsent` and then `trailers` as flow control allows.
    """

    def __init__(self, carrier: Carrier, stream: int, headers: dict[str, str], peer: str) -> None:
        self.stream, self.headers, self.peer = stream, headers, peer
        self.handler: Handler | None = None
        self.unsent: deque[bytes | memoryview] = deque()
        self.unsent_bytes = self.send_window = 0
        self.unacknowledged = 0  # bytes received, for which the client has been given no new room
        self.trailers: Headers | None = None
        self.client_has_finished = False
        self._carrier = carrier
        self._received = bytearray()
        self._has_responded = self._is_delivering = self._has_delivered_all = False

    def send(self, *parts: bytes) -> None:
        """One message. A large part goes to the socket without being copied."""
        if self.handler is None:
            return
        if not self._has_responded:
            self._has_responded = True
            self._carrier.send_headers(self.stream, _RESPONSE_HEADERS)
        size = sum(map(len, parts))
        self.unsent += _PREFIX.pack(0, size), *parts
        self.unsent_bytes += _PREFIX.size + size
        self._carrier.flush(self)

    def finish(self, refusal: Refusal | None = None) -> None:
        if self.trailers is not None:
            return
        trailers = [] if self._has_responded else list(_RESPONSE_HEADERS)
        trailers.append(("grpc-status", str(int(refusal.code) if refusal else 0)))
        if refusal is not None:
            message = quote(refusal.message[:_LONGEST_STATUS], _UNQUOTED, errors="replace")
            trailers += [("grpc-message", message.strip()), *refusal.metadata]
        self.end_with(trailers)

    def end_with(self, trailers: Headers) -> None:
        self.abandon(trailers)
        self._carrier.flush(self)

    def abandon(self, trailers: Headers) -> None:
        """Stops serving. What is unsent stays so."""
        handler, self.handler, self.trailers = self.handler, None, trailers
        self._received.clear()
        if handler is not None:
            handler.on_over()

    def receive(self, data: bytes | memoryview, is_last: bool) -> None:
        self.client_has_finished |= is_last
        try:
            if self.handler is not None:
                self._received += data
        except MemoryError as error:
            self.finish(as_refusal(error))
        self.deliver()

    def deliver(self) -> None:
        """Gives the handler the messages that it wants."""
        if self._is_delivering:
            return
        self._is_delivering = True
        try:
            for _ in range(_MESSAGES_IN_A_TURN):
                if not self._deliver_one():
                    return
            asyncio.get_running_loop().call_soon(self.deliver)
        except Exception as error:
            self.finish(as_refusal(error))
        finally:
            self._is_delivering = False

    def _deliver_one(self) -> bool:
        handler, received = self.handler, self._received
        if handler is None or not handler.wants_message or self.unsent_bytes > _MOST_UNSENT_BYTES:
            return False
        if len(received) >= _PREFIX.size:
            is_compressed, size = _PREFIX.unpack_from(received)
            _check_size(size)
            if len(received) >= (end := _PREFIX.size + size):
                message = bytes(memoryview(received)[_PREFIX.size : end])
                del received[:end]
                handler.on_message(self._inflate(message) if is_compressed else message)
                return True
        if not self.client_has_finished:
            if self.unacknowledged > RECEIVE_WINDOW // 4:
                self._carrier.widen_window(self.stream, self.unacknowledged)
                self.unacknowledged = 0
        elif received:
            raise invalid("the request ends in the midst of a message")
        elif not self._has_delivered_all:
            self._has_delivered_all = True
            handler.on_last_message()
        return False

    def _inflate(self, message: bytes) -> bytes:
        encoding = self.headers.get("grpc-encoding", "identity")
        if encoding not in _ZLIB_FORMATS:
            raise Refusal(
                Code.UNIMPLEMENTED,
                f"a message is compressed as {encoding[:40]!r}; use gzip, deflate or nothing",
            )
        inflater = zlib.decompressobj(_ZLIB_FORMATS[encoding])
        try:
            message = inflater.decompress(message, MAX_REQUEST_BYTES + 1)
        except zlib.error as error:
            raise invalid(f"a message is not valid {encoding}: {error}") from None
        _check_size(len(message))
        if not inflater.eof:
            raise invalid(f"a message is not valid {encoding}: it is cut short")
        return message


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise Refusal(
            Code.RESOURCE_EXHAUSTED,
            f"the request is over {MAX_REQUEST_BYTES // MIB} MiB; name fewer agents at a time",
        )
