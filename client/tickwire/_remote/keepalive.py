"""One thread that keeps this process's sessions attached while their owners do other things."""

import os
import threading
import time
import weakref
from typing import Protocol

INTERVAL = 1.0  # seconds


class Tended(Protocol):
    """What the thread asks of a session's stream."""

    def keep_attached(self) -> None: ...

    def disown(self, owner: int) -> None: ...


_streams: weakref.WeakSet[Tended] = weakref.WeakSet()
_lock = threading.Lock()
_owner: int | None = None  # the process that the thread runs in, once it does


def tend(stream: Tended) -> None:
    global _owner
    with _lock:
        _streams.add(stream)
        if _owner is None:
            _owner = os.getpid()
            threading.Thread(target=_tend_all, name="tickwire-keepalive", daemon=True).start()


def _tend_all() -> None:
    while True:
        time.sleep(INTERVAL)
        with _lock:
            streams = list(_streams)
        while streams:  # popped, so that none is kept from being collected
            streams.pop().keep_attached()


def _forget_parents_streams() -> None:
    """A child's copy of a socket would keep the parent's session attached after its death."""
    global _owner, _lock
    for stream in list(_streams):
        stream.disown(_owner or os.getppid())
    _streams.clear()
    _owner, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_forget_parents_streams)
