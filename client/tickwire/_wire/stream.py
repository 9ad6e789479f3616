"""One gRPC call on a connection of its own, spoken through the h2 library.

grpcio's client is not used, because its threads and shared state crash or hang forked children, and
because it hands every streamed message to a second thread. Here there is only a socket.
"""

import select
import ssl
import struct
import time
from collections import deque
from urllib.parse import unquote

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.settings import SettingCodes

from tickwire._wire.endpoint import Endpoint
from tickwire.v1.waiting import Waiter

_STREAM = 1
_PREFIX = struct.Struct(">BI")
_FIRST_WINDOW = 65_535
_WINDOW = 2**30
_LARGEST_FRAME = 2**18  # small enough to stay in the cache while h2 copies it
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class StreamEnded(ConnectionError):
    """`status` is gRPC's, if the server gave one."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class Stream:
    """Every method may raise OSError, after which the stream is of no more use."""

    def __init__(self, endpoint: Endpoint, method: str, timeout: float) -> None:
        self.socket = endpoint.connect(timeout)
        self.messages: deque[bytes | memoryview] = deque()
        self.heard_at = time.monotonic()
        self.is_answering = False  # the peer has shown that it speaks HTTP/2
        self._waiter = Waiter(self.socket)
        self._inbox = memoryview(bytearray(_LARGEST_FRAME))
        self._incoming = bytearray()
        self._outgoing: deque[memoryview] = deque()
        self._unsent = bytearray()
        self._unacknowledged = self._pings = 0
        self._finishing = False
        self._ending: StreamEnded | None = None

        self._h2 = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="utf-8"))
        self._h2.initiate_connection()
        self._h2.update_settings(
            {SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW, SettingCodes.MAX_FRAME_SIZE: _LARGEST_FRAME}
        )
        # h2 would go by the old size for frames that arrive together with the acknowledgement.
        self._h2.max_inbound_frame_size = _LARGEST_FRAME
        self._h2.increment_flow_control_window(_WINDOW - _FIRST_WINDOW)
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
        self._h2.send_headers(_STREAM, headers)

    def send(self, message: bytes, *, last: bool = False) -> None:
        """Never blocks. What does not fit goes out during later calls of `exchange`."""
        self._outgoing.append(memoryview(_PREFIX.pack(0, len(message)) + message))
        self._finishing = last
        self._flush()

    def ping(self) -> None:
        self._pings += 1
        self._h2.ping(bytes(8))
        self._flush()

    def round_trip_seconds(self, at_most: float) -> float:
        began = time.monotonic()
        self.ping()
        while self._pings and (left := began + at_most - time.monotonic()) > 0:
            self.exchange(left)
        return time.monotonic() - began

    def exchange(self, timeout: float, eager: bool = False) -> None:
        """Wait that long for the socket, take in what has come, and send what is due."""
        if self._ending is not None:
            raise self._ending
        if self._unsent:
            either = select.poll()
            either.register(self.socket, select.POLLIN | select.POLLOUT)
            either.poll(timeout * 1000)
        elif not (self._waiter.watch if eager else self._waiter.sleep)(timeout):
            return
        try:
            self._take_in()
            self._flush()
        except OSError as error:  # messages that came first are still good
            self._ending = self._ending or StreamEnded(str(error))
        except h2.exceptions.H2Error as error:
            self._ending = self._ending or StreamEnded(f"it does not speak gRPC: {error}")

    def close(self) -> None:
        self.socket.close()  # with no goodbye, as a forked child must leave the connection alone

    def _take_in(self) -> None:
        try:
            size = self.socket.recv_into(self._inbox)
        except _WOULD_BLOCK:
            return
        if not size:
            raise StreamEnded("it closed the connection")
        self.heard_at = time.monotonic()
        for event in self._h2.receive_data(self._inbox[:size]):
            if isinstance(event, h2.events.DataReceived):
                self._unacknowledged += event.flow_controlled_length
                self._split_messages(event.data)
            else:
                self._note(event)
        if self._unacknowledged > _WINDOW // 4 and self._ending is None:
            for stream in (None, _STREAM):
                self._h2.increment_flow_control_window(self._unacknowledged, stream)
            self._unacknowledged = 0

    def _split_messages(self, data: bytes) -> None:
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
        elif isinstance(event, h2.events.PingAckReceived):
            self._pings -= 1
        elif isinstance(event, h2.events.ResponseReceived | h2.events.TrailersReceived):
            headers = {str(name): str(value) for name, value in event.headers}
            if (status := headers.get("grpc-status", "")).isdigit():
                cause = unquote(headers.get("grpc-message", "it ended the stream"))
                self._ending = StreamEnded(cause, int(status))
        elif isinstance(
            event, h2.events.StreamEnded | h2.events.StreamReset | h2.events.ConnectionTerminated
        ):
            self._ending = self._ending or StreamEnded("it ended the stream")

    def _flush(self) -> None:
        connection, outgoing = self._h2, self._outgoing
        while outgoing and self._ending is None:
            room = connection.local_flow_control_window(_STREAM)
            if (room := min(room, connection.max_outbound_frame_size)) <= 0:
                break
            data = outgoing.popleft()
            if len(data) > room:
                outgoing.appendleft(data[room:])
            connection.send_data(_STREAM, data[:room], self._finishing and not outgoing)
        self._unsent += connection.data_to_send()
        if self._unsent:
            try:
                del self._unsent[: self.socket.send(self._unsent)]
            except _WOULD_BLOCK:
                return
