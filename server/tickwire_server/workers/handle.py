"""The front process's hold on one worker process."""

import asyncio
import contextlib
import itertools
import mmap
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from tickwire_server.refusal import Refusal
from tickwire_server.workers import channel, commands
from tickwire_server.workers.table import shared_file

OnResult = Callable[[Any, Refusal | None, float], None]
"""Gets a command's result, its refusal if any, and the seconds that it took."""

_START_SECONDS = 10.0
_ENVIRONMENT = {
    # The workers fill the cores, so a library's own threads would only get in the way.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}


class Death(NamedTuple):
    cause: str
    shard: int | None  # the one that it was working on
    place: tuple[str, int] | None  # where in that work
    could_not_start: bool


class WorkerHandle(asyncio.Protocol):
    def __init__(self, on_death: Callable[[Death], None]) -> None:
        self._on_death: Callable[[Death], None] | None = on_death
        link, their_link = socket.socketpair()
        self._files, their_files = socket.socketpair()
        self._files.setblocking(False)
        pulse = shared_file(channel.PULSE_BYTES)
        self._pulse = memoryview(mmap.mmap(pulse, channel.PULSE_BYTES)).cast("q")
        theirs = (their_link.detach(), their_files.detach(), pulse)
        environment = {k: v for k, v in os.environ.items() if k != "TICKWIRE_TOKEN"}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tickwire_server.workers.process", *map(str, theirs)],
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            pass_fds=theirs,
            env=_ENVIRONMENT | environment,
        )
        for descriptor in theirs:
            os.close(descriptor)
        self._jobs: dict[int, tuple[int, str, OnResult]] = {}
        self._numbers = itertools.count(1)
        self._decoder = channel.Decoder()
        self._unsent: list[bytes] = []
        self._write: Callable[[bytes], None] = self._unsent.append
        self._beats, self._beat_at, self._hung = 0, time.monotonic(), False
        loop = asyncio.get_running_loop()
        self._connecting = loop.create_task(loop.create_unix_connection(lambda: self, sock=link))

    def submit(self, shard: int, command: commands.Command, on_result: OnResult) -> None:
        number = next(self._numbers)
        self._jobs[number] = shard, type(command).__name__, on_result
        self._write(channel.encode((number, shard, channel.flatten(command))))

    def share_file(self, descriptor: int) -> None:
        """Hand over the table for the Open that comes next."""
        try:
            socket.send_fds(self._files, [b"."], [descriptor])
        except OSError:  # it is dead, or has read nothing for hundreds of sessions
            self.process.kill()

    def pin(self, cores: set[int]) -> None:
        with contextlib.suppress(OSError):  # it may have just died
            if sys.platform == "linux":
                os.sched_setaffinity(self.process.pid, cores)

    def close_shard(self, shard: int) -> None:
        self._jobs = {number: job for number, job in self._jobs.items() if job[0] != shard}
        self._write(channel.encode((0, shard, commands.Close())))

    def kill_if_hung(self, timeout: float) -> None:
        beats, now = self._pulse[channel.BEATS], time.monotonic()
        if beats != self._beats or not self._jobs:
            self._beats, self._beat_at = beats, now
        elif now - self._beat_at > timeout + (0 if beats else _START_SECONDS):
            self._hung = True
            self.process.kill()

    def stop(self) -> None:
        self._on_death = None
        self.process.kill()
        self.process.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        write: Callable[[bytes], None] = transport.write  # type: ignore[attr-defined]

        def write_unless_dead(data: bytes) -> None:
            if not transport.is_closing():
                write(data)

        self._write = write_unless_dead
        self._write(b"".join(self._unsent))
        self._unsent.clear()

    def data_received(self, data: bytes) -> None:
        for number, result, refusal, seconds in self._decoder.feed(data):
            if job := self._jobs.pop(number, None):
                job[2](result, refusal, seconds)

    def connection_lost(self, exc: Exception | None) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(0.2)  # let it report its own status
        self.process.kill()
        status = self.process.wait()
        self._files.close()
        if self._on_death is None:
            return
        ending = f"died of signal {-status}" if status < 0 else f"exited with status {status}"
        job = self._jobs.get(self._pulse[channel.JOB])
        self._on_death(
            Death(
                cause="hung" if self._hung else ending,
                shard=job[0] if job else None,
                place=(job[1], self._pulse[channel.SLICE]) if job else None,
                could_not_start=status > 0 and not self._pulse[channel.BEATS],
            )
        )
