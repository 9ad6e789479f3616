"""Private servers: child processes that only this user can reach, and that end with this one."""

import contextlib
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from typing import Self

from tickwire_engine.errors import InvalidRequest, ServerUnavailable

_READY = "listening on "
_START_SECONDS = 120
# A Unix socket's path holds about 100 bytes, and it becomes part of an address.
_SOCKET_FOLDER = re.compile(r"[ -~]{1,70}")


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
    """A server of your own, in other processes, which your child processes can share.

    Pass `address` to `make`. The server stops at `close()`, or when this process ends. Until then
    its sessions never expire, and only the machine's memory limits them.

    Args:
        workers: how many threads step its agents; by default, one for each usable core.
        allow: other Gymnasium environments to host, as `tickwire serve --allow` takes them. Their
            modules are found wherever this process would find them.
        worker_timeout: seconds without progress after which a process counts as hung. Raise it for
            an environment whose single step can take longer.
    """

    def __init__(
        self,
        workers: int | None = None,
        allow: Sequence[str] = (),
        *,
        worker_timeout: float | None = None,
    ) -> None:
        if not hasattr(socket, "AF_UNIX"):
            raise InvalidRequest(
                "a server cannot run on this system; start `tickwire serve` on Linux, "
                "and give its address as HOST:PORT"
            )
        if workers is not None and not (isinstance(workers, int) and workers >= 1):
            raise InvalidRequest(f"workers={workers!r} must be a whole number, at least 1")
        if worker_timeout is not None and not (
            isinstance(worker_timeout, int | float) and 0.1 <= worker_timeout <= 10**6
        ):
            raise InvalidRequest(
                f"worker_timeout={worker_timeout!r} must be seconds, from 0.1 to 1,000,000"
            )
        flags = [f"--allow={each}" for each in ([allow] if isinstance(allow, str) else allow)]
        variables = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))} if flags else {}
        flags += [] if workers is None else [f"--workers={workers}"]
        flags += [] if worker_timeout is None else [f"--worker-timeout={worker_timeout}"]
        fits = _SOCKET_FOLDER.fullmatch(tempfile.gettempdir())
        folder = tempfile.mkdtemp(prefix="tickwire-", dir=None if fits else "/tmp")  # mode 0700
        try:
            flags += ["--private", f"--host=unix:{folder}/socket"]
            self._process, address = start_attached(flags, **variables)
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


def server_at(address: str) -> LocalServer | None:
    return _running.get(address) if isinstance(address, str) else None


def _forget_parents_servers() -> None:
    for process in list(_children):
        _close_pipes(process)  # or the server would wait for this child to end too
        process.returncode = 0  # it is not this process's to wait for
    _children.clear()
    _running.clear()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_forget_parents_servers)
