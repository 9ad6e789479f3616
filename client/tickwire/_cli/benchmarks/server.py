"""A server to measure, with a view of its processes."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import psutil

from tickwire._remote.local_server import start_attached, stop_attached

MIB = 1024 * 1024


@dataclass(frozen=True)
class MeasuredServer:
    """A server that a row of the benchmark has started, and stops."""

    address: str
    supervisor: psutil.Process

    def memory(self) -> int:
        """Bytes that the server's processes hold, with shared pages counted once."""
        sizes = (process.memory_full_info() for process in self._family())
        return sum(getattr(size, "pss", size.uss) for size in sizes)

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._family())

    def _family(self) -> list[psutil.Process]:
        return [self.supervisor, *self.supervisor.children(recursive=True)]


@contextlib.contextmanager
def measured_server(workers: int, *flags: str) -> Iterator[MeasuredServer]:
    process, address = start_attached(["--port=0", f"--workers={workers}", *flags])
    try:
        yield MeasuredServer(address, psutil.Process(process.pid))
    finally:
        stop_attached(process)
