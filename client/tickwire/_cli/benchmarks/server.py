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
    front: psutil.Process

    def memory(self) -> int:
        """Bytes that the server's processes hold, with shared pages counted once."""
        sizes = (process.memory_full_info() for process in (self.front, *self.front.children()))
        return sum(getattr(size, "pss", size.uss) for size in sizes)

    def cpu_seconds(self) -> tuple[float, float]:
        """Of the front process, and of all the workers."""
        workers = sum(sum(worker.cpu_times()[:2]) for worker in self.front.children())
        return sum(self.front.cpu_times()[:2]), workers


@contextlib.contextmanager
def measured_server(workers: int, *flags: str) -> Iterator[MeasuredServer]:
    process, address = start_attached(["--port=0", f"--workers={workers}", *flags])
    try:
        yield MeasuredServer(address, psutil.Process(process.pid))
    finally:
        stop_attached(process)
