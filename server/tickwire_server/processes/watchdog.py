"""Tells a process that hangs from one that is loading, suspended or waiting for a core."""

import psutil

LOADING_PATIENCE = 40
"""How many times the usual timeout a process gets to start, or to make an environment."""

STILL_LOADING = "was still loading"

_RUNNABLE = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
_SUSPENDED = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)


class Watchdog:
    """Counts the time that a process has had since it last made progress.

    While the process wants a core, only the processor time that it gets is counted.
    """

    def __init__(self, pid: int, timeout: float) -> None:
        self.interval = min(1.0, timeout / 4)
        self._pid, self._timeout = pid, timeout
        self._stalled = 0.0
        self._processor_seconds: float | None = None

    def note_progress(self) -> None:
        self._stalled, self._processor_seconds = 0.0, None

    def verdict(self, *, is_loading: bool, can_recover: bool) -> str | None:
        """Call this after each `interval` with no progress. It returns a reason to kill, if any.

        Counting calls, and not the clock, leaves out time for which the caller was suspended too.
        """
        try:
            process = psutil.Process(self._pid)
            status, used = process.status(), sum(process.cpu_times()[:2])
        except (psutil.Error, OSError):  # it has just died, or we have no descriptor to ask with
            return None
        before, self._processor_seconds = self._processor_seconds, used
        if status in _SUSPENDED and not can_recover:
            return None  # killing it would lose sessions, and waiting loses nothing
        if status not in _RUNNABLE:
            self._stalled += self.interval
        elif before is not None:
            self._stalled += min(self.interval, used - before)
        if self._stalled <= self._timeout:
            return None
        if status in _SUSPENDED:
            return "hung, as it was suspended"
        if not is_loading:
            return "hung"
        if self._stalled > (patience := LOADING_PATIENCE * self._timeout):
            return f"{STILL_LOADING} after {patience:g} s (--worker-timeout allows more)"
        return None
