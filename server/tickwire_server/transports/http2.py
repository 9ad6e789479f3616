"""One client's HTTP/2 connection, which carries gRPC calls.

It runs on the event loop, where grpcio's server would wake threads nine times for each step: an
empty round trip costs grpcio 125 µs of processor time, and this about 20. The h2 library does the
handshake, the headers and the pings. DATA and WINDOW_UPDATE go around it, as in the client.
"""

import asyncio
import contextlib
import logging
import struct
from collections.abc import Callable
from typing import Any

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.settings import SettingCodes, Settings

from tickwire_server.limits import MIB
from tickwire_server.transports.call import RECEIVE_WINDOW, Call, Headers

log = logging.getLogger(__name__)

_PREFACE_BYTES = 24
_FRAME = struct.Struct(">IBI")  # the length and type together, the flags, the stream
_DATA, _GOAWAY, _WINDOW_UPDATE = 0, 7, 8
_END_STREAM, _PADDED = 1, 8
_CONNECTION = 0  # in place of a stream's number
_FIRST_WINDOW, _FIRST_FRAME_SIZE, _LARGEST_WINDOW = 65_535, 16_384, 2**31 - 1
_SETTINGS = {
    SettingCodes.INITIAL_WINDOW_SIZE: RECEIVE_WINDOW,
    SettingCodes.MAX_CONCURRENT_STREAMS: 4096,
    SettingCodes.MAX_HEADER_LIST_SIZE: 65_536,
}
_WRITE_BYTES = MIB  # handed to the socket at a time, so that other calls' replies can slip in
_MOST_BUFFERED_BYTES = 16 * MIB  # only a client that sends pings and reads nothing gets here


class Http2Connection(asyncio.Protocol):
    """Frames, flow control and keepalive, in the front process. The GrpcPort owns it.

    `accept` gives each new call a handler, or ends it.
    """

    def __init__(
        self, accept: Callable[[Call], None], keepalive: float, open_ones: "set[Http2Connection]"
    ) -> None:
        self._accept, self._keepalive, self._open_ones = accept, keepalive, open_ones
        self._h2 = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        self._h2.local_settings = Settings(client=False, initial_values=_SETTINGS)
        self._calls: dict[int, Call] = {}
        self._waiting: dict[int, Call] = {}  # those with something that could not be sent yet
        self._leftover, self._preface_bytes = b"", _PREFACE_BYTES
        self._send_window = self._first_send_window = _FIRST_WINDOW
        self._frame_size = _FIRST_FRAME_SIZE
        self._unacknowledged = 0
        self._can_write = self._shows_life = True

    @property
    def has_unsent(self) -> bool:
        return bool(self._waiting)

    def close(self) -> None:
        """What the socket has been given still goes out."""
        with contextlib.suppress(h2.exceptions.ProtocolError):
            self._h2.close_connection()
        self._write_h2()
        self._transport.close()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self._open_ones.add(self)
        transport.set_write_buffer_limits(_WRITE_BYTES)
        self._peer = _peer_name(transport.get_extra_info("peername"))
        self._timer = asyncio.get_running_loop().call_later(self._keepalive, self._check_for_life)
        self._h2.initiate_connection()
        self._write_h2()
        self.widen_window(_CONNECTION, _LARGEST_WINDOW - _FIRST_WINDOW)

    def connection_lost(self, exc: Exception | None) -> None:
        self._open_ones.discard(self)
        self._timer.cancel()
        for stream in list(self._calls):
            self._forget(stream)

    def pause_writing(self) -> None:
        self._can_write = False

    def resume_writing(self) -> None:
        self._can_write = self._shows_life = True
        asyncio.get_running_loop().call_soon(self._flush_waiting)

    def data_received(self, data: bytes) -> None:
        self._shows_life = True
        try:
            self._leftover = self._take_frames(self._leftover + data)
        except h2.exceptions.ProtocolError as error:
            log.debug("%s does not keep to HTTP/2: %s", self._peer, error)
            self._write_h2()
            self._transport.close()

    def send_headers(self, stream: int, headers: Headers) -> None:
        if not self._transport.is_closing():
            self._h2.send_headers(stream, headers)
            self._write_h2()

    def widen_window(self, stream: int, size: int) -> None:
        self._write(_FRAME.pack(4 << 8 | _WINDOW_UPDATE, 0, stream) + size.to_bytes(4))

    def flush(self, call: Call) -> None:
        """Sends what flow control allows of a call's messages, and then its trailers."""
        if self._transport.is_closing():
            return
        self._waiting.pop(call.stream, None)  # to the back of the queue
        while call.unsent and self._can_write and (frames := self._data_frames(call)):
            self._transport.writelines(frames)
        if call.unsent:
            self._waiting[call.stream] = call
        elif call.trailers is not None and self._calls.pop(call.stream, None):
            self._h2.send_headers(call.stream, call.trailers, end_stream=True)
            self._write_h2()
            # This frees the stream in h2, which sees no DATA, and so never the client's end.
            with contextlib.suppress(h2.exceptions.StreamClosedError):
                self._h2.reset_stream(call.stream)
            reset = self._h2.data_to_send()
            if not call.client_has_finished:
                self._write(reset)

    def _data_frames(self, call: Call) -> list[bytes | memoryview]:
        size = min(call.unsent_bytes, call.send_window, self._send_window, _WRITE_BYTES)
        frames: list[bytes | memoryview] = []
        for start in range(0, size, self._frame_size):
            room = min(self._frame_size, size - start)
            frames.append(_FRAME.pack(room << 8 | _DATA, 0, call.stream))
            call.unsent_bytes -= room
            call.send_window -= room
            self._send_window -= room
            while call.unsent and len(call.unsent[0]) <= room:
                frames.append(part := call.unsent.popleft())
                room -= len(part)
            if room:
                part = memoryview(call.unsent[0])
                frames.append(part[:room])
                call.unsent[0] = part[room:]
        return frames

    def _flush_waiting(self) -> None:
        for call in list(self._waiting.values()):
            self.flush(call)
            call.deliver()

    def _take_frames(self, data: bytes) -> bytes:
        """Returns what is left over."""
        start = min(self._preface_bytes, len(data))
        if start:
            self._preface_bytes -= start
            self._h2.receive_data(data[:start])
        while len(data) - start >= _FRAME.size and not self._transport.is_closing():
            length_and_kind, flags, stream = _FRAME.unpack_from(data, start)
            length, kind = divmod(length_and_kind, 256)
            if length > _FIRST_FRAME_SIZE:
                raise h2.exceptions.FrameTooLargeError(f"a frame has {length} bytes")
            if (end := start + _FRAME.size + length) > len(data):
                break
            stream &= _LARGEST_WINDOW  # the top bit is reserved
            if kind == _DATA:
                self._take_data(stream, flags, data[end - length : end])
            elif kind == _WINDOW_UPDATE:
                self._take_window(stream, int.from_bytes(data[end - length : end][:4]))
            elif kind != _GOAWAY:  # h2 would refuse to finish the calls in hand
                self._take_other(data[start:end])
            start = end
        return data[start:]

    def _take_data(self, stream: int, flags: int, payload: bytes) -> None:
        self._unacknowledged += len(payload)
        if self._unacknowledged > _LARGEST_WINDOW // 2:
            self.widen_window(_CONNECTION, self._unacknowledged)
            self._unacknowledged = 0
        if (call := self._calls.get(stream)) is None:
            return  # it was on its way when the call ended
        call.unacknowledged += len(payload)
        if call.unacknowledged > RECEIVE_WINDOW:
            raise h2.exceptions.FlowControlError("it sent more than its window")
        if flags & _PADDED and payload:
            payload = payload[1 : max(1, len(payload) - payload[0])]
        call.receive(payload, bool(flags & _END_STREAM))

    def _take_window(self, stream: int, size: int) -> None:
        if stream == _CONNECTION:
            self._send_window += size & _LARGEST_WINDOW
        elif call := self._calls.get(stream):
            call.send_window += size & _LARGEST_WINDOW
        self._flush_waiting()

    def _take_other(self, frame: bytes) -> None:
        events: list[Any] = self._h2.receive_data(frame)
        self._write_h2()
        if self._transport.get_write_buffer_size() > _MOST_BUFFERED_BYTES:
            self._transport.abort()
        for event in events:
            if isinstance(event, h2.events.RequestReceived):
                self._open(event.stream_id, event.headers)
            elif isinstance(event, h2.events.StreamEnded) and event.stream_id in self._calls:
                self._calls[event.stream_id].receive(b"", is_last=True)
            elif isinstance(event, h2.events.StreamReset):
                self._forget(event.stream_id)
            elif isinstance(event, h2.events.RemoteSettingsChanged):
                self._take_settings(self._h2.remote_settings)

    def _take_settings(self, settings: Settings) -> None:
        for call in self._calls.values():
            call.send_window += settings.initial_window_size - self._first_send_window
        self._first_send_window = settings.initial_window_size
        self._frame_size = settings.max_frame_size
        self._flush_waiting()

    def _open(self, stream: int, headers: Any) -> None:
        texts = {name.decode("latin-1"): value.decode("latin-1") for name, value in headers}
        call = self._calls[stream] = Call(self, stream, texts, self._peer)
        call.send_window = self._first_send_window
        self._accept(call)

    def _forget(self, stream: int) -> None:
        self._waiting.pop(stream, None)
        if call := self._calls.pop(stream, None):
            call.unsent.clear()
            call.abandon([])

    def _check_for_life(self) -> None:
        if not self._shows_life or self._transport.is_closing():
            self._transport.abort()
            return
        self._shows_life = False
        self._h2.ping(bytes(8))
        self._write_h2()
        self._timer = asyncio.get_running_loop().call_later(self._keepalive, self._check_for_life)

    def _write_h2(self) -> None:
        self._write(self._h2.data_to_send())

    def _write(self, data: bytes) -> None:
        if data and not self._transport.is_closing():
            self._transport.write(data)


def _peer_name(address: Any) -> str:
    if not isinstance(address, tuple):
        return "unix"
    host = address[0].removeprefix("::ffff:")
    return f"[{host}]:{address[1]}" if ":" in host else f"{host}:{address[1]}"
