"""One gRPC call as HTTP/2 frames, with no socket.

The h2 library does the handshake, the headers and the pings. The two frames that every step needs,
DATA and WINDOW_UPDATE, go around it: it copies each payload three times, and took a quarter of the
client's time.
"""

import struct
from collections import deque
from urllib.parse import unquote

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.settings import SettingCodes

LARGEST_FRAME = 2**18

_CONNECTION, _STREAM = 0, 1
_DATA, _WINDOW_UPDATE = 0, 8
_END_STREAM, _PADDED = 1, 8
_FRAME = struct.Struct(">IBI")  # the length and type together, the flags, the stream
_PREFIX = struct.Struct(">BI")  # of a gRPC message: whether it is compressed, and its length
_WITHOUT_RESERVED_BIT = 2**31 - 1
_FIRST_WINDOW, _FIRST_FRAME = 65_535, 16_384
_WINDOW = 2**30


class StreamEnded(ConnectionError):
    """`status` is gRPC's, if the server gave one."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class Framer:
    """Give it what the socket received, and send what it leaves in `unsent`."""

    def __init__(self, headers: list[tuple[str, str]]) -> None:
        self.messages: deque[memoryview] = deque()
        self.ending: StreamEnded | None = None
        self.is_answering = False  # the peer has shown that it speaks HTTP/2
        self.unanswered_pings = 0
        self._partial_frame = b""
        self._data_to_come = self._unacknowledged = 0
        self._incoming = bytearray()
        self._outgoing: deque[memoryview] = deque()
        self._finishing = False
        self._windows = {_CONNECTION: _FIRST_WINDOW, _STREAM: _FIRST_WINDOW}
        self._their_first_window, self._their_largest_frame = _FIRST_WINDOW, _FIRST_FRAME

        self._h2 = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="utf-8"))
        self._h2.initiate_connection()
        self._h2.update_settings(
            {SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW, SettingCodes.MAX_FRAME_SIZE: LARGEST_FRAME}
        )
        # h2 would go by the old size for frames that arrive together with the acknowledgement.
        self._h2.max_inbound_frame_size = LARGEST_FRAME
        self._h2.send_headers(_STREAM, headers)
        self.unsent = bytearray(self._h2.data_to_send())
        self._widen(_CONNECTION, _WINDOW - _FIRST_WINDOW)

    @property
    def is_in_mid_message(self) -> bool:
        return bool(self._incoming)

    def send(self, message: bytes, last: bool) -> None:
        self._outgoing.append(memoryview(_PREFIX.pack(0, len(message)) + message))
        self._finishing = last
        self._frame_outgoing()

    def ping(self) -> None:
        self.unanswered_pings += 1
        self._h2.ping(bytes(8))
        self.unsent += self._h2.data_to_send()

    def receive(self, data: memoryview) -> None:
        if self._partial_frame:
            data = memoryview(self._partial_frame + data)
        try:
            self._partial_frame = bytes(self._take_frames(data))
        except h2.exceptions.H2Error as error:
            self.end(f"it does not speak gRPC: {error}")
        if self._unacknowledged > _WINDOW // 4:
            for stream in self._windows:
                self._widen(stream, self._unacknowledged)
            self._unacknowledged = 0
        self._frame_outgoing()

    def end(self, cause: str) -> None:
        self.ending = self.ending or StreamEnded(cause)

    def _take_frames(self, data: memoryview) -> memoryview:
        """Returns what is left over."""
        while data:
            if self._data_to_come:
                piece, data = data[: self._data_to_come], data[self._data_to_come :]
                self._data_to_come -= len(piece)
                self._split_messages(piece)
                continue
            if len(data) < _FRAME.size:
                break
            length_and_kind, flags, stream = _FRAME.unpack_from(data)
            length, kind = divmod(length_and_kind, 256)
            if length > LARGEST_FRAME:
                raise h2.exceptions.FrameTooLargeError("what it sent is not HTTP/2")
            if kind == _DATA and not flags:
                self._unacknowledged += length
                self._data_to_come, data = length, data[_FRAME.size :]
            elif len(data) >= (end := _FRAME.size + length):
                self._take_frame(kind, flags, stream & _WITHOUT_RESERVED_BIT, data[:end])
                data = data[end:]
            else:
                break
        return data

    def _take_frame(self, kind: int, flags: int, stream: int, frame: memoryview) -> None:
        payload = frame[_FRAME.size :]
        if kind == _WINDOW_UPDATE and stream in self._windows:
            self._windows[stream] += int.from_bytes(payload) & _WITHOUT_RESERVED_BIT
        elif kind == _DATA:
            self._unacknowledged += len(payload)
            if flags & _PADDED and payload:
                payload = payload[1 : len(payload) - payload[0]]
            self._split_messages(payload)
            if flags & _END_STREAM:
                self.end("it ended the stream")
        else:
            for event in self._h2.receive_data(frame):
                self._note(event)
            self.unsent += self._h2.data_to_send()

    def _split_messages(self, data: memoryview) -> None:
        self._incoming += data
        while len(incoming := self._incoming) >= _PREFIX.size:
            end = _PREFIX.size + _PREFIX.unpack_from(incoming)[1]
            if len(incoming) < end:
                return
            self._incoming = incoming[end:]
            self.messages.append(memoryview(incoming)[_PREFIX.size : end])

    def _note(self, event: h2.events.Event) -> None:
        if isinstance(event, h2.events.RemoteSettingsChanged):
            self.is_answering = True
            first_window = self._h2.remote_settings.initial_window_size
            self._windows[_STREAM] += first_window - self._their_first_window
            self._their_first_window = first_window
            self._their_largest_frame = self._h2.remote_settings.max_frame_size
        elif isinstance(event, h2.events.PingAckReceived):
            self.unanswered_pings -= 1
        elif isinstance(event, h2.events.ResponseReceived | h2.events.TrailersReceived):
            headers = {str(name): str(value) for name, value in event.headers}
            if (status := headers.get("grpc-status", "")).isdigit():
                cause = unquote(headers.get("grpc-message", "it ended the stream"))
                self.ending = StreamEnded(cause, int(status))
        elif isinstance(
            event, h2.events.StreamEnded | h2.events.StreamReset | h2.events.ConnectionTerminated
        ):
            self.end("it ended the stream")

    def _frame_outgoing(self) -> None:
        outgoing, windows = self._outgoing, self._windows
        while outgoing and self.ending is None:
            if (room := min(*windows.values(), self._their_largest_frame)) <= 0:
                break
            data = outgoing.popleft()
            if len(data) > room:
                outgoing.appendleft(data[room:])
                data = data[:room]
            flags = _END_STREAM if self._finishing and not outgoing else 0
            self.unsent += _FRAME.pack(len(data) << 8 | _DATA, flags, _STREAM)
            self.unsent += data
            for stream in windows:
                windows[stream] -= len(data)

    def _widen(self, stream: int, size: int) -> None:
        self.unsent += _FRAME.pack(4 << 8 | _WINDOW_UPDATE, 0, stream) + size.to_bytes(4)
