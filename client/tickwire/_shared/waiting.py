"""Waiting for a socket whose next message is usually about to arrive."""

import os
import select
import socket
import time

_LONGEST_WATCH = 0.002


class Waiter:
    """While messages come quickly, it watches for the next one instead of going to sleep.

    A core that has slept wakes with cold caches, which costs more than such a wait. Anything else
    that wants the core gets it first, and once waits grow long, the watching stops.
    """

    def __init__(self, source: socket.socket) -> None:
        self._poller = select.poll()
        self._poller.register(source, select.POLLIN)
        self._usual_wait = 0.0

    def sleep(self, seconds: float | None) -> bool:
        """Whether there is something to read within that time."""
        return bool(self._poller.poll(None if seconds is None else seconds * 1000))

    def watch(self, seconds: float | None) -> bool:
        """The same, for when a prompt message is likely."""
        poll, began = self._poller.poll, time.monotonic()
        if poll(0):
            return True
        ready = False
        if self._usual_wait < _LONGEST_WATCH:
            while not (ready := bool(poll(0))) and time.monotonic() - began < _LONGEST_WATCH:
                os.sched_yield()
        ready = ready or self.sleep(seconds)
        waited = min(time.monotonic() - began, 2 * _LONGEST_WATCH)
        self._usual_wait += (waited - self._usual_wait) / 8
        return ready
