"""A relay on loopback that behaves like a network link, and counts the bytes from the server."""

import contextlib
import multiprocessing
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

# Ethernet carries 1,448 bytes of a TCP stream in 1,538 bytes on the wire.
_WIRE_BYTES_PER_BYTE = 1538 / 1448


@contextlib.contextmanager
def relay(
    address: str, round_trip: float, bits_per_second: float
) -> Iterator[tuple[str, Callable[[], int]]]:
    """Yields the relay's address, and a function that counts the server's bytes so far."""
    spawn = multiprocessing.get_context("spawn")
    count = spawn.RawValue("q", 0)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = (listener, address, round_trip / 2, bits_per_second, count)
        process = spawn.Process(target=_run, args=arguments, daemon=True)
        process.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}", lambda: int(count.value)
        finally:
            process.kill()
            process.join()


class _Direction:
    """The bytes that wait to go one way, in the relay's own process."""

    def __init__(self, to: socket.socket, from_server: bool) -> None:
        self.to, self.from_server = to, from_server
        self.queue: deque[tuple[float, bytes]] = deque()
        self.free_at = 0.0


def _run(listener: socket.socket, address: str, delay: float, bits: float, count: Any) -> None:
    host, _, port = address.rpartition(":")
    directions: dict[socket.socket, _Direction] = {}
    while True:
        due = [each.queue[0][0] for each in directions.values() if each.queue]
        wait = max(0.0, min(due) - time.monotonic()) if due else None
        for source in select.select([listener, *directions], [], [], wait)[0]:
            if source is listener:
                client, server = listener.accept()[0], socket.create_connection((host, int(port)))
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                directions |= {client: _Direction(server, False), server: _Direction(client, True)}
            elif (direction := directions.get(source)) is not None:
                data = b""
                with contextlib.suppress(ConnectionError):
                    data = source.recv(65536)
                if not data:
                    for end in (source, direction.to):
                        del directions[end]
                        end.close()
                    continue
                count.value += len(data) * direction.from_server
                sending = len(data) * _WIRE_BYTES_PER_BYTE * 8 / bits
                direction.free_at = max(direction.free_at, time.monotonic()) + sending
                direction.queue.append((direction.free_at + delay, data))
        for direction in directions.values():
            while direction.queue and direction.queue[0][0] <= time.monotonic():
                with contextlib.suppress(ConnectionError):
                    direction.to.sendall(direction.queue.popleft()[1])
