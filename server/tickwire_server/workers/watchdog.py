"""Tells a worker that hangs from one that is loading, suspended or short of a core."""

import psutil

from tickwire_server.workers import commands
from tickwire_server.workers.worker import Worker

LOADING_PATIENCE = 40
"""How many times the usual timeout a worker gets to start, or to make an environment."""

_WAITING_ITS_TURN = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
_SUSPENDED = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)


class Watchdog:
    """Counts, in the front process, the time that one worker has had since it last made progress.

    A worker that wants a core is charged only for the processor time that it gets.
    """

    def __init__(self, worker: Worker, timeout: float, runs_foreign_code: bool) -> None:
        self._worker, self._timeout = worker, timeout
        self._runs_foreign_code = runs_foreign_code
        self._beats = 0
        self._stalled = 0.0
        self._processor_seconds: float | None = None

    def check(self, elapsed: float, can_rebuild_all: bool) -> None:
        """Kills the worker if it hangs. `elapsed` is how long the front process has run since."""
        worker = self._worker
        if worker.beats != self._beats or not worker.has_work:
            self._beats, self._stalled, self._processor_seconds = worker.beats, 0.0, None
            return
        try:
            status, used = worker.usage()
        except (psutil.Error, OSError):  # it has just died, or we have no descriptor to ask with
            return
        before, self._processor_seconds = self._processor_seconds, used
        if status in _SUSPENDED and not can_rebuild_all:
            return  # waiting loses nothing
        if status in _WAITING_ITS_TURN:
            elapsed = min(elapsed, 0.0 if before is None else used - before)
        self._stalled += elapsed
        if self._stalled <= self._timeout:
            return
        if status in _SUSPENDED:
            worker.kill("hung, as it was suspended", blames_job=False)
        elif not self._is_loading():
            worker.kill("hung", blames_job=True)
        elif self._stalled > (patience := LOADING_PATIENCE * self._timeout):
            cause = f"was still loading after {patience:g} s (--worker-timeout allows more)"
            worker.kill(cause, blames_job=True, is_hopeless=True)

    def _is_loading(self) -> bool:
        running = self._worker.running
        if self._runs_foreign_code:  # which may load things at its first reset or picture
            return running not in (commands.Step, commands.Rollout)
        return not self._worker.beats or running is commands.Open
