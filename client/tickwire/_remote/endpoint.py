"""Where a server is, and how to open a socket to it."""

import ipaddress
import os
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tickwire_engine.errors import InvalidRequest

Tls = bool | str | os.PathLike[str] | ssl.SSLContext

_GRPC_DEFAULT_PORT = 443


@dataclass(frozen=True)
class Endpoint:
    """A server's address, with the checked settings for reaching it. Each session has one."""

    address: str
    timeout: float
    token: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None
    # Only for a server that this process started: whether it has ended.
    has_ended: Callable[[], bool] | None = None
    # For a shortcut: the IP address and port to connect to, in place of those in `address`.
    via: tuple[str, int] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.address, str):
            raise InvalidRequest(f"address={self.address!r} must be text, as in '127.0.0.1:50051'")
        if self.unix_path is None:
            self.host_and_port()
        elif not hasattr(socket, "AF_UNIX"):
            raise InvalidRequest("this system has no Unix sockets; give the address as HOST:PORT")
        if not (isinstance(self.timeout, int | float) and 0 < self.timeout <= 10**6):
            raise InvalidRequest(f"timeout={self.timeout!r} must be seconds, from 0 to 1,000,000")
        token = self.token
        if token is not None and not (
            isinstance(token, str) and token.isascii() and token.isprintable()
        ):
            raise InvalidRequest("the token must be one line of ASCII text")

    @property
    def unix_path(self) -> str | None:
        scheme, _, path = self.address.partition(":")
        return {"unix": path, "unix-abstract": f"\0{path}"}.get(scheme)

    @property
    def machine(self) -> str:
        return "" if self.unix_path is not None else self.host_and_port()[0]

    @property
    def authority(self) -> str:
        """What a proxy in front of the server sees as the host's name."""
        if self.unix_path is not None:
            return "localhost"
        host, port = self.host_and_port()
        return f"[{host}]:{port}" if ":" in host else f"{host.encode('idna').decode()}:{port}"

    def host_and_port(self) -> tuple[str, int]:
        """From HOST:PORT, or from gRPC's forms dns:///HOST:PORT, ipv4:… and ipv6:…."""
        target, default_port = self.address.strip(), None
        scheme, _, rest = target.partition(":")
        if scheme in ("dns", "ipv4", "ipv6") and not rest.isdigit():  # a host may be called "dns"
            target, default_port = rest.removeprefix("///"), _GRPC_DEFAULT_PORT
            if scheme == "dns" and target.startswith("//"):
                raise InvalidRequest(
                    f"address={self.address!r} names a DNS server, and only the system's is used; "
                    "write dns:///HOST:PORT, with three slashes"
                )
        try:
            parts = urlsplit(f"//{target}")
            port = default_port if parts.port is None else parts.port
            if parts.hostname and port and not parts.path and parts.hostname.encode("idna"):
                return parts.hostname, port
        except ValueError:
            pass
        raise InvalidRequest(
            f"address={self.address!r} is not HOST:PORT; write it as in '127.0.0.1:50051', "
            "and give several servers as a list"
        )

    def connect(self, timeout: float) -> socket.socket:
        """A socket that does not block."""
        if (path := self.unix_path) is not None:
            host, connection = "localhost", socket.socket(socket.AF_UNIX)
        else:
            host, port = self.host_and_port()
            connection = socket.create_connection(self.via or (host, port), timeout)
        try:
            connection.settimeout(timeout)
            if path is not None:
                connection.connect(path)
            else:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
    if connection.family not in (socket.AF_INET, socket.AF_INET6):
        return True
    peer = connection.getpeername()[0]
    return peer == connection.getsockname()[0] or ipaddress.ip_address(peer).is_loopback


def local_address(connection: socket.socket) -> str | None:
    """Our end, as a server would write it. A Unix socket has none."""
    if connection.family not in (socket.AF_INET, socket.AF_INET6):
        return None
    host, port = connection.getsockname()[:2]
    return f"[{host}]:{port}" if connection.family == socket.AF_INET6 else f"{host}:{port}"
