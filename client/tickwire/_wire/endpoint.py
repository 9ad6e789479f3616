"""Where a server is, and how to open a socket to it."""

import ipaddress
import os
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tickwire._errors import InvalidRequest

Tls = bool | str | os.PathLike[str] | ssl.SSLContext


@dataclass(frozen=True)
class Endpoint:
    address: str
    timeout: float
    token: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None
    is_gone: Callable[[], bool] = bool  # true once reconnecting is known to be pointless

    def __post_init__(self) -> None:
        if not isinstance(self.address, str):
            raise InvalidRequest(f"address={self.address!r} must be text, as in '127.0.0.1:50051'")
        if not self.address.startswith("unix:"):
            self.host_and_port()
        if not (isinstance(self.timeout, int | float) and 0 < self.timeout <= 10**6):
            raise InvalidRequest(f"timeout={self.timeout!r} must be seconds, from 0 to 1,000,000")
        token = self.token
        if token is not None and not (
            isinstance(token, str) and token.isascii() and token.isprintable()
        ):
            raise InvalidRequest("the token must be one line of ASCII text")

    def host_and_port(self) -> tuple[str, int]:
        try:
            parts = urlsplit(f"//{self.address.strip()}")
            if parts.hostname and parts.port and not parts.path:
                return parts.hostname, parts.port
        except ValueError:
            pass
        raise InvalidRequest(
            f"address={self.address!r} is not HOST:PORT; write it as in '127.0.0.1:50051', "
            "and give several servers as a list"
        )

    def connect(self, timeout: float) -> socket.socket:
        if self.address.startswith("unix:"):
            host, connection = "localhost", socket.socket(socket.AF_UNIX)
        else:
            host, port = self.host_and_port()
            connection = socket.create_connection((host, port), timeout)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            connection.settimeout(timeout)
            if connection.family == socket.AF_UNIX:
                connection.connect(self.address.removeprefix("unix:"))
            if self.tls is not None:
                connection = self.tls.wrap_socket(connection, server_hostname=host)
        except BaseException:
            connection.close()
            raise
        connection.setblocking(False)
        return connection


def tls_context(tls: Tls) -> ssl.SSLContext | None:
    """True trusts the system's authorities, and a path trusts the certificates in that file."""
    if not tls:
        return None
    if not isinstance(tls, ssl.SSLContext):
        try:
            tls = ssl.create_default_context(cafile=None if tls is True else os.fspath(tls))
        except (OSError, TypeError) as error:
            raise InvalidRequest(
                f"tls={tls!r} is neither True nor a file of PEM certificates: {error}"
            ) from error
    tls.set_alpn_protocols(["h2"])
    return tls


def is_on_this_machine(connection: socket.socket) -> bool:
    if connection.family == socket.AF_UNIX:
        return True
    peer = connection.getpeername()[0]
    return peer == connection.getsockname()[0] or ipaddress.ip_address(peer).is_loopback
