"""Waiting for a socket whose next message is usually about to arrive."""

import os
import select
import socket
import time

_LONGEST_WATCH = 0.002
# A look that took this long has lost the core to other work, such as the server's workers.
_LONGEST_LOOK = 0.0004
_SLEEPS_WHEN_CROWDED = 32


class Waiter:
    """Watches for the next reply instead of going to sleep. A `GrpcCall` owns it.

    A core that has slept wakes with cold caches, so watching makes one agent a fifth faster. It
    stops when waits grow long. It also stops when the core is wanted for other work, where it would
    make 8 agents on two cores a fifth slower.
    """

    def __init__(self, source: socket.socket) -> None:
        self._poller = select.poll()
        self._poller.register(source, select.POLLIN)
        self._usual_wait = 0.0
        self._sleeps_left = 0

    def wait(self, seconds: float) -> bool:
        """Whether there is something to read within that time."""
        poll, began = self._poller.poll, time.monotonic()
        if poll(0):
            return True
        if self._sleeps_left:
            self._sleeps_left -= 1
        elif self._usual_wait < _LONGEST_WATCH:
            self._watch(began)
        ready = bool(poll(seconds * 1000))
        waited = min(time.monotonic() - began, 2 * _LONGEST_WATCH)
        self._usual_wait += (waited - self._usual_wait) / 8
        return ready

    def _watch(self, began: float) -> None:
        now = began
        while now - began < _LONGEST_WATCH and not self._poller.poll(0):
            os.sched_yield()
            before, now = now, time.monotonic()
            if now - before > _LONGEST_LOOK:
                self._sleeps_left = _SLEEPS_WHEN_CROWDED
                return
