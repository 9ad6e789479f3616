"""Opens the sockets on which a server listens."""

import contextlib
import os
import socket
import stat


def listen(host: str, port: int) -> tuple[list[socket.socket], str]:
    """Returns the sockets, and the address to give clients. Raises OSError."""
    if host.startswith("unix:"):
        return [_listen_at_path(host.removeprefix("unix:"))], host
    # The name could stand for two addresses, of which another server holds one.
    host = "127.0.0.1" if host == "localhost" else host.strip("[]")
    if host in ("0.0.0.0", "::") and socket.has_dualstack_ipv6():
        listeners = [socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)]
    else:
        listeners = []
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        for family, address in dict.fromkeys((each[0], each[4]) for each in found):
            port = listeners[0].getsockname()[1] if listeners else port
            listeners.append(socket.create_server((address[0], port, *address[2:]), family=family))
    return listeners, f"{f'[{host}]' if ':' in host else host}:{listeners[0].getsockname()[1]}"


def _listen_at_path(path: str) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(path) == 0:
            raise OSError("another server is listening there")
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISSOCK(os.stat(path).st_mode):  # left by a server that was killed
            os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    return listener
