"""A worker process: takes commands for many shards, and shares its time fairly among them."""

import contextlib
import ctypes
import mmap
import os
import signal
import socket
import sys
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from tickwire._shared.waiting import Waiter
from tickwire_server.workers import channel, commands
from tickwire_server.workers.agents import Work
from tickwire_server.workers.runner import CommandRunner, advance
from tickwire_server.workers.table import Table

# A slice this long, such as loading a ROM, is followed by as long a pause for those who are
# stepping. Their next step is not here yet, so taking turns alone would give them one per load.
_SLOW_SLICE = 0.02
_STILL_STEPPING = 0.5
_PR_SET_PDEATHSIG = 1


@dataclass(slots=True)
class _Job:
    number: int
    is_step: bool
    work: Work
    slices: int = 0
    seconds: float = 0.0  # of the processor, so that a crowded machine gets no more checkpoints
    slow: bool = False


class WorkerProcess:
    def __init__(self, link: socket.socket, files: socket.socket, pulse: mmap.mmap) -> None:
        self._link, self._files = link, files
        self._pulse = memoryview(pulse).cast("q")
        self._decoder = channel.Decoder()
        self._inbox = memoryview(bytearray(1 << 18))
        self._arrivals = Waiter(link)
        self._shards: dict[int, CommandRunner] = {}
        self._queues: dict[int, deque[_Job]] = {}  # in the order of their turns
        self._stepped_at: dict[int, float] = {}
        self._slow_work_resumes = 0.0

    def serve(self) -> None:
        """Returns when the front process has gone."""
        self._pulse[channel.BEATS] = 1
        while True:
            shard = self._whose_turn()
            if shard is not None:
                self._run_slice(shard)
            if self._queues:
                wait = 0 if shard is not None else self._slow_work_resumes - time.monotonic()
                if not self._arrivals.sleep(max(0, wait)):
                    continue
            else:
                self._arrivals.watch(None)
            if not (size := self._link.recv_into(self._inbox)):
                return
            for number, target, command in self._decoder.feed(self._inbox[:size]):
                self._accept(number, target, channel.unflatten(command))

    def _accept(self, number: int, shard: int, command: commands.Command) -> None:
        if isinstance(command, commands.Close):
            self._queues.pop(shard, None)
            self._stepped_at.pop(shard, None)
            if closing := self._shards.pop(shard, None):
                closing.close()
            return
        file = None
        if isinstance(command, commands.Open):
            file = os.fdopen(socket.recv_fds(self._files, 1, 1)[1][0], "rb")
        job = _Job(number, isinstance(command, commands.Step), self._work(shard, command, file))
        self._queues.setdefault(shard, deque()).append(job)

    def _work(self, shard: int, command: commands.Command, file: Any) -> Work:
        if isinstance(command, commands.Describe):
            return command.game.simulation.describe(*command)
        if isinstance(command, commands.Open):
            with file:
                self._shards[shard] = CommandRunner(command, Table(command.spec, file.fileno()))
        return (yield from self._shards[shard].run(command))

    def _whose_turn(self) -> int | None:
        for shard, queue in self._queues.items():
            if not queue[0].slow or time.monotonic() >= self._slow_work_resumes:
                return shard
        return None

    def _run_slice(self, shard: int) -> None:
        queue = self._queues.pop(shard)
        job, pulse = queue[0], self._pulse
        pulse[channel.BEATS] += 1
        pulse[channel.JOB], pulse[channel.SLICE] = job.number, job.slices
        began, spent = time.monotonic(), time.thread_time()
        outcome = advance(job.work)
        now = time.monotonic()
        pulse[channel.JOB] = 0
        job.slices += 1
        job.seconds += time.thread_time() - spent
        job.slow = now - began > _SLOW_SLICE
        if job.is_step and not job.slow:
            self._stepped_at[shard] = now
        elif job.slow and any(
            other != shard and now - then < _STILL_STEPPING
            for other, then in self._stepped_at.items()
        ):
            self._slow_work_resumes = now + min(now - began, _STILL_STEPPING)
        if outcome is not None:
            queue.popleft()
            self._link.sendall(channel.encode((job.number, *outcome, job.seconds)))
        if queue:
            self._queues[shard] = queue


def main() -> None:
    # A service manager signals every process, but the front one needs us to finish and to save.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    link, files, pulse = map(int, sys.argv[1:])
    if sys.platform == "linux":
        # A hung worker would never notice the socket closing.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # Waking up must not push the front process aside before it has woken the other workers.
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    worker = WorkerProcess(
        socket.socket(fileno=link),
        socket.socket(fileno=files),
        mmap.mmap(pulse, channel.PULSE_BYTES),
    )
    with contextlib.suppress(ConnectionError):
        worker.serve()
    os._exit(0)  # freeing thousands of emulators one by one would only delay the exit


if __name__ == "__main__":
    main()
