"""One gRPC call as HTTP/2 frames, with no socket.

The h2 library does the handshake, the headers and the pings. The two frames that every step needs,
DATA and WINDOW_UPDATE, go around it, so that a reply lands straight in its own buffer. Through
h2, framing a step took 28 µs instead of 7 for one Atari agent, and 80 instead of 22 for 64.
"""

import struct
from collections import deque
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import numpy as np
from h2.settings import SettingCodes

from tickwire.v1.status import Code

_CONNECTION, _STREAM = 0, 1
_DATA, _SETTINGS, _GOAWAY, _WINDOW_UPDATE = 0, 4, 7, 8
_END_STREAM, _PADDED = 1, 8
_FRAME = struct.Struct(">IBI")  # the length and type together, the flags, the stream
_PREFIX = struct.Struct(">BI")  # of a gRPC message: whether it is compressed, and its length
_WITHOUT_RESERVED_BIT = 2**31 - 1
_FIRST_WINDOW, _FIRST_FRAME = 65_535, 16_384
_WINDOW, _LARGEST_FRAME = 2**30, 2**22

# For an answer with no gRPC status, from gRPC's "HTTP to gRPC Status Code Mapping".
_STATUS_OF_HTTP = {
    400: Code.INTERNAL,
    401: Code.UNAUTHENTICATED,
    403: Code.PERMISSION_DENIED,
    404: Code.UNIMPLEMENTED,
    **dict.fromkeys((429, 502, 503, 504), Code.UNAVAILABLE),
}


class CallEnded(ConnectionError):
    """Why a call is over. `status` is gRPC's, and `http_status` is set if a proxy answered."""

    def __init__(
        self, cause: str, status: int = Code.UNAVAILABLE, http_status: int | None = None
    ) -> None:
        super().__init__(cause)
        self.status, self.http_status = status, http_status


class Framer:
    """The HTTP/2 state of one `GrpcCall`.

    Give it what the socket received, send what it leaves in `unsent`, and take its `messages`.
    """

    def __init__(self, headers: list[tuple[str, str]]) -> None:
        self.messages: deque[memoryview] = deque()
        self.ending: CallEnded | None = None
        self.is_answering = False  # the peer has shown that it speaks HTTP/2
        self._partial_frame = self._partial_prefix = b""
        self._message = self._unfilled = memoryview(b"")  # the one arriving, and its missing end
        self._data_to_come = self._unacknowledged = 0
        self._outgoing: deque[memoryview] = deque()
        self._finishing = False
        self._windows = [_FIRST_WINDOW, _FIRST_WINDOW]  # of the connection, and of the stream
        self._their_first_window, self._their_largest_frame = _FIRST_WINDOW, _FIRST_FRAME

        self._h2 = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding=None))
        self._h2.initiate_connection()
        self._h2.update_settings(
            {SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW, SettingCodes.MAX_FRAME_SIZE: _LARGEST_FRAME}
        )
        # h2 would go by the old size for frames that arrive together with the acknowledgement.
        self._h2.max_inbound_frame_size = _LARGEST_FRAME
        self._h2.send_headers(_STREAM, headers)
        self.unsent = bytearray(self._h2.data_to_send())
        self._widen(_CONNECTION, _WINDOW - _FIRST_WINDOW)

    @property
    def is_in_mid_message(self) -> bool:
        return bool(self._unfilled)

    def send(self, message: bytes, last: bool) -> None:
        self._outgoing.append(memoryview(_PREFIX.pack(0, len(message)) + message))
        self._finishing = last
        self._frame_outgoing()

    def ping(self) -> None:
        if self.ending is None:
            self._h2.ping(bytes(8))
            self.unsent += self._h2.data_to_send()

    def receive(self, data: memoryview) -> None:
        if self._partial_frame:
            data = memoryview(self._partial_frame + data)
        try:
            self._partial_frame = bytes(self._take_frames(data))
        except h2.exceptions.H2Error as error:
            self.end(f"it does not speak gRPC: {error}")
        if self._outgoing:
            self._frame_outgoing()

    def gap(self) -> memoryview | None:
        """Where the next bytes belong, if many in a row are known to be part of one message.

        The socket can then write there itself. Follow that with `fill_gap`, not with `receive`.
        """
        if self._data_to_come > _FIRST_FRAME and len(self._unfilled) > _FIRST_FRAME:
            return self._unfilled[: self._data_to_come]
        return None

    def fill_gap(self, size: int) -> None:
        self._data_to_come -= size
        self._note_filled(size)

    def end(
        self, cause: str, status: int = Code.UNAVAILABLE, http_status: int | None = None
    ) -> None:
        self.ending = self.ending or CallEnded(cause, status, http_status)

    def _take_frames(self, data: memoryview) -> memoryview:
        """Returns what is left over."""
        while data and self.ending is None:
            if self._data_to_come:
                piece, data = data[: self._data_to_come], data[self._data_to_come :]
                self._data_to_come -= len(piece)
                self._split_messages(piece)
                continue
            if len(data) < _FRAME.size:
                break
            length_and_kind, flags, stream = _FRAME.unpack_from(data)
            length, kind = divmod(length_and_kind, 256)
            if length > _LARGEST_FRAME or not (self.is_answering or kind == _SETTINGS):
                first_line = bytes(data[:60]).splitlines()[0]  # of HTTP/1, it has the status
                raise h2.exceptions.ProtocolError(f"it sent {first_line!r}, which is not HTTP/2")
            if kind == _DATA and not flags:
                self._acknowledge(length)
                self._data_to_come, data = length, data[_FRAME.size :]
            elif len(data) >= (end := _FRAME.size + length):
                self._take_frame(kind, flags, stream & _WITHOUT_RESERVED_BIT, data[:end])
                data = data[end:]
            else:
                break
        return data

    def _take_frame(self, kind: int, flags: int, stream: int, frame: memoryview) -> None:
        payload = frame[_FRAME.size :]
        if kind == _WINDOW_UPDATE and stream <= _STREAM:
            self._windows[stream] += int.from_bytes(payload) & _WITHOUT_RESERVED_BIT
        elif kind == _DATA:
            self._acknowledge(len(payload))
            if flags & _PADDED and payload:
                payload = payload[1 : len(payload) - payload[0]]
            self._split_messages(payload)
            if flags & _END_STREAM:
                self.end("it ended the stream")
        elif kind == _GOAWAY:
            # A stream that was accepted goes on (RFC 9113, 6.8), where h2 would close everything.
            last_accepted = int.from_bytes(payload[:4]) & _WITHOUT_RESERVED_BIT
            if last_accepted < _STREAM or any(payload[4:8]):
                self.end("it closed the connection")
        else:
            for event in self._h2.receive_data(frame):
                self._note(event)
            self.unsent += self._h2.data_to_send()

    def _split_messages(self, data: memoryview) -> None:
        while data:
            if not self._unfilled:
                missing = _PREFIX.size - len(self._partial_prefix)
                prefix, data = self._partial_prefix + data[:missing], data[missing:]
                if len(prefix) < _PREFIX.size:
                    self._partial_prefix = prefix
                    return
                self._partial_prefix = b""
                is_compressed, size = _PREFIX.unpack(prefix)
                if is_compressed:
                    self.end("it compressed a message, which was not asked for", Code.INTERNAL)
                    return
                self._message = self._unfilled = np.empty(size, np.uint8).data
            size = min(len(data), len(self._unfilled))
            self._unfilled[:size], data = data[:size], data[size:]
            self._note_filled(size)

    def _note_filled(self, size: int) -> None:
        self._unfilled = self._unfilled[size:]
        if not self._unfilled:
            self.messages.append(self._message)
            self._message = self._unfilled = memoryview(b"")

    def _note(self, event: h2.events.Event) -> None:
        if isinstance(event, h2.events.RemoteSettingsChanged):
            self.is_answering = True
            first_window = self._h2.remote_settings.initial_window_size
            self._windows[_STREAM] += first_window - self._their_first_window
            self._their_first_window = first_window
            self._their_largest_frame = self._h2.remote_settings.max_frame_size
        elif isinstance(event, h2.events.ResponseReceived | h2.events.TrailersReceived):
            self._note_headers(event.headers)
        elif isinstance(event, h2.events.StreamEnded | h2.events.StreamReset):
            self.end("it ended the stream")

    def _note_headers(self, pairs: Iterable[Any]) -> None:
        headers = {name: value.decode(errors="replace") for name, value in pairs}
        status, http = headers.get(b"grpc-status", ""), headers.get(b":status", "")
        if status.isdecimal():
            self.end(unquote(headers.get(b"grpc-message", "it ended the stream")), int(status))
        elif http.isdecimal() and (
            http != "200" or not headers.get(b"content-type", "").startswith("application/grpc")
        ):
            code = _STATUS_OF_HTTP.get(int(http), Code.UNKNOWN)
            self.end(f"it answered HTTP {http}, not gRPC", code, int(http))

    def _frame_outgoing(self) -> None:
        outgoing, windows = self._outgoing, self._windows
        while outgoing and self.ending is None:
            if (window := min(*windows, self._their_largest_frame)) <= 0:
                break
            data = outgoing.popleft()
            if len(data) > window:
                outgoing.appendleft(data[window:])
                data = data[:window]
            flags = _END_STREAM if self._finishing and not outgoing else 0
            self.unsent += _FRAME.pack(len(data) << 8 | _DATA, flags, _STREAM)
            self.unsent += data
            windows[_CONNECTION] -= len(data)
            windows[_STREAM] -= len(data)

    def _acknowledge(self, size: int) -> None:
        self._unacknowledged += size
        if self._unacknowledged > _WINDOW // 4:
            self._widen(_CONNECTION, self._unacknowledged)
            self._widen(_STREAM, self._unacknowledged)
            self._unacknowledged = 0

    def _widen(self, stream: int, size: int) -> None:
        self.unsent += _FRAME.pack(4 << 8 | _WINDOW_UPDATE, 0, stream) + size.to_bytes(4)
