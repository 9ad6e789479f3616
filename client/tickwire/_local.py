"""Private servers: child processes that only this user can reach, and that end with this one."""

import contextlib
import os
import select
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import Self

from tickwire._errors import InvalidRequest, ServerUnavailable

_READY = "listening on "
_START_SECONDS = 120
_LONGEST_SOCKET_FOLDER = 70  # a Unix socket's path has room for about 100 bytes


def server_command(*flags: str) -> list[str]:
    # -P keeps a stray `random.py` in the working folder from shadowing the real one.
    return [sys.executable, "-P", "-m", "tickwire_server", *flags]


def start_attached(flags: Sequence[str], **variables: str) -> tuple[subprocess.Popen[str], str]:
    """Start a server that ends with this process. Returns it and its address."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TICKWIRE_")}
    process = subprocess.Popen(
        server_command("--attached", "--log-level=warning", *flags),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment | variables,
        text=True,
        start_new_session=True,  # Ctrl-C is for the parent, which may want to go on
    )
    assert process.stdout is not None
    _children.add(process)
    try:
        poll = select.poll()
        poll.register(process.stdout, select.POLLIN)
        line = process.stdout.readline().strip() if poll.poll(_START_SECONDS * 1000) else ""
        if line.startswith(_READY):
            return process, line.removeprefix(_READY)
        if line:
            raise InvalidRequest(line)
        raise ServerUnavailable("the local server did not start; `tickwire serve` will show why")
    except BaseException:
        stop_attached(process)
        raise


def stop_attached(process: subprocess.Popen[str]) -> None:
    _close_pipes(process)
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class LocalServer:
    """A server of your own, for when the one that `make` starts will not do.

    `workers` defaults to the usable cores. `allow` takes what `tickwire serve --allow` takes.
    Pass `address` to `make`. The server stops at `close()`, or when this process ends.
    """

    def __init__(self, workers: int | None = None, allow: Sequence[str] = ()) -> None:
        if workers is not None and not (isinstance(workers, int) and workers >= 1):
            raise InvalidRequest(f"workers={workers!r} must be a whole number, at least 1")
        flags = [f"--allow={each}" for each in ([allow] if isinstance(allow, str) else allow)]
        flags += [] if workers is None else [f"--workers={workers}"]
        fits = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SOCKET_FOLDER
        folder = tempfile.mkdtemp(prefix="tickwire-", dir=None if fits else "/tmp")  # mode 0700
        try:
            self._process, address = start_attached([f"--host=unix:{folder}/socket", *flags])
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self.address: str = address
        self._stop = weakref.finalize(self, _stop, self._process, folder, os.getpid())
        _running[address] = self

    def close(self) -> None:
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _has_ended(self) -> bool:
        return self._process.poll() is not None


def _stop(process: subprocess.Popen[str], folder: str, owner: int) -> None:
    if os.getpid() == owner:
        stop_attached(process)
        shutil.rmtree(folder, ignore_errors=True)


def _close_pipes(process: subprocess.Popen[str]) -> None:
    for pipe in (process.stdin, process.stdout):
        if pipe is not None:
            with contextlib.suppress(OSError):
                pipe.close()


_children: weakref.WeakSet[subprocess.Popen[str]] = weakref.WeakSet()
_running: weakref.WeakValueDictionary[str, LocalServer] = weakref.WeakValueDictionary()
_shared: LocalServer | None = None
_shared_lock = threading.Lock()


def shared_server() -> LocalServer:
    """The one server that all of this process's environments without an address use."""
    global _shared
    with _shared_lock:
        if _shared is None or _shared._has_ended():
            _shared = LocalServer()
        return _shared


def server_at(address: str) -> LocalServer | None:
    return _running.get(address) if isinstance(address, str) else None


def _forget_parents_servers() -> None:
    global _shared, _shared_lock
    for process in list(_children):
        _close_pipes(process)  # or the server would wait for this child to end too
        process.returncode = 0  # it is not this process's to wait for
    _children.clear()
    _running.clear()
    _shared, _shared_lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_forget_parents_servers)
