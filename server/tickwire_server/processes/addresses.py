"""Choosing where each server process listens. The supervisor does it once, for every restart."""

import argparse
import contextlib
import errno
import fcntl
import os
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

# The processes of a server that was just killed may hold its address for a moment more.
_WAIT_SECONDS = 1.0
# Not TMPDIR, which may be long: a socket's path is limited to about 100 bytes.
_SOCKETS_IN, _SOCKETS_PREFIX = Path("/tmp"), "tickwire-sockets-"
_NEW_SECONDS = 60  # a folder this new may belong to a server that has not locked it yet


class CannotStart(Exception):
    """The server cannot run as it was asked to. The message is for its operator."""


def grpc_addresses(flags: argparse.Namespace, count: int, held: contextlib.ExitStack) -> list[str]:
    """HOST:PORT or unix:PATH for each process. The first is the server's own."""
    host = flags.host
    if host.startswith("unix:"):
        paths = [host + (f".{number}" if number else "") for number in range(count)]
        for each in paths:
            _check_path_is_free(each)
        return paths
    host = "127.0.0.1" if host == "localhost" else host.strip("[]")  # a name has two addresses
    name = f"[{host}]" if ":" in host else host
    addresses = []
    for number in range(count):
        port = flags.port + number if flags.port and (flags.fronts or not number) else 0
        try:
            addresses.append(f"{name}:{_reserve(host, port, held)}")
        except (OSError, OverflowError, UnicodeError):
            raise cannot_listen(f"{name}:{port}") from None
    return addresses


def private_addresses(count: int, held: contextlib.ExitStack) -> list[str]:
    """Unix sockets on which the processes call each other, in a folder for the server's user only.

    The folder stays locked while the supervisor lives, so those of killed servers can be removed.
    """
    for abandoned in _SOCKETS_IN.glob(f"{_SOCKETS_PREFIX}*"):
        with contextlib.suppress(OSError), _locked(abandoned) as status:
            if status.st_uid == os.getuid() and status.st_mtime < time.time() - _NEW_SECONDS:
                shutil.rmtree(abandoned)
    try:
        folder = held.enter_context(tempfile.TemporaryDirectory("", _SOCKETS_PREFIX, _SOCKETS_IN))
        held.enter_context(_locked(Path(folder), fcntl.LOCK_SH))
    except OSError as error:
        raise CannotStart(
            f"the server's processes need sockets in {_SOCKETS_IN} ({error}); "
            "make it writable, or run one process with --fronts 1"
        ) from error
    return [f"unix:{folder}/{number}" for number in range(count)]


@contextlib.contextmanager
def _locked(folder: Path, how: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> Iterator[os.stat_result]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield os.fstat(descriptor)
    finally:
        os.close(descriptor)


def web_ports(flags: argparse.Namespace, held: contextlib.ExitStack) -> list[int]:
    """One for the first process, or with `--fronts`, one for each."""
    if flags.web_port is None:
        if flags.web_origin or flags.web_host:
            raise CannotStart("--web-origin and --web-host need --web-port")
        return []
    wanted = [flags.web_port and flags.web_port + number for number in range(flags.fronts or 1)]
    try:
        return [_reserve(web_host(flags).strip("[]"), port, held) for port in wanted]
    except (OSError, OverflowError) as error:
        raise CannotStart(f"cannot serve --web-port {flags.web_port}: {error}") from error


def web_host(flags: argparse.Namespace) -> str:
    return "127.0.0.1" if flags.host.startswith("unix:") else str(flags.host)


def cannot_listen(address: str) -> CannotStart:
    return CannotStart(
        f"cannot listen on {address}: the port is in use, or the address is not this "
        "machine's; choose another with --port or --host"
    )


def _reserve(host: str, port: int, held: contextlib.ExitStack) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    reservation = held.enter_context(socket.socket(family))
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            reservation.bind((host, port))
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    port = reservation.getsockname()[1]
    # Linux lets our process listen beside a socket that is only bound. Keeping that socket stops
    # the kernel from giving the port to some outgoing connection during a restart.
    if sys.platform != "linux":
        reservation.close()
    return port


def _check_path_is_free(address: str) -> None:
    """gRPC would take the path from a server that is listening there."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                if probe.connect_ex(address.removeprefix("unix:")) != 0:
                    return
            except OSError as error:  # such as a path that is too long
                raise CannotStart(f"cannot listen on {address}: {error}") from None
        time.sleep(0.05)
    raise CannotStart(f"cannot listen on {address}: another server is listening there")
