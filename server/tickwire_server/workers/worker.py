"""The front process's end of one worker process."""

import array
import asyncio
import contextlib
import itertools
import mmap
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil

from tickwire_server.refusal import Refusal, as_refusal
from tickwire_server.workers import channel
from tickwire_server.workers.commands import Command
from tickwire_server.workers.shared_memory import SharedTable, shared_file

OnResult = Callable[[Any, Refusal | None, float], None]
"""Gets a command's result, its refusal if any, and the seconds that it took."""

_ENVIRONMENT = {
    # The workers fill the cores, so a library's own threads would only get in the way.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}


class Death(NamedTuple):
    """How a worker ended, for the shards that lived in it."""

    cause: str  # completes "its worker ..."
    has_started: bool = False
    shard: int | None = None  # the one that it was working on, if that may be to blame
    place: tuple[type, int] | None = None  # the kind of command, and the slice
    is_hopeless: bool = False  # it has had all the time that it will get


class _Sent(NamedTuple):
    """A command that the worker has not answered yet."""

    shard: int
    kind: type
    on_result: OnResult
    pieces: list[Any]  # of its result, if that is a list


class Worker:
    """Starts a worker process, sends it commands and reads its results. A WorkerSlot owns it."""

    def __init__(self, on_death: Callable[[Death], None]) -> None:
        """Raises OSError if the process cannot be started."""
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as on_error:
            self._link, their_link = socket.socketpair()
            on_error.enter_context(self._link)
            theirs.enter_context(their_link)
            theirs.callback(os.close, pulse := shared_file(channel.PULSE_BYTES))
            self._pulse = memoryview(mmap.mmap(pulse, channel.PULSE_BYTES)).cast("q")
            passed = (their_link.fileno(), pulse)
            environment = {k: v for k, v in os.environ.items() if k != "TICKWIRE_TOKEN"}
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "tickwire_server.workers.process", *map(str, passed)],
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                pass_fds=passed,
                env=_ENVIRONMENT | environment,
            )
            on_error.pop_all()
        self.pid = self._process.pid
        self._on_death = on_death
        self._sent: dict[int, _Sent] = {}
        self._numbers = itertools.count(1)
        self._unsent: deque[tuple[bytes | memoryview, SharedTable | None]] = deque()
        self._inbox = memoryview(bytearray(channel.READ_BYTES))
        self._decoder = channel.Decoder()
        self._verdict: Death | None = None
        self._link.setblocking(False)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._link.fileno(), self._read)

    def submit(
        self, shard: int, command: Command, table: SharedTable | None, on_result: OnResult
    ) -> None:
        number = next(self._numbers)
        self._write(channel.encode(number, (shard, channel.flatten(command))), table)
        self._sent[number] = _Sent(shard, type(command), on_result, [])

    def close_shard(self, shard: int) -> None:
        self._sent = {number: sent for number, sent in self._sent.items() if sent.shard != shard}
        self._write(channel.encode(0, (shard, None)), None)

    @property
    def beats(self) -> int:
        """Rises as the worker makes progress. It is 0 until the worker has started."""
        return self._pulse[channel.BEATS]

    @property
    def has_work(self) -> bool:
        return bool(self._sent)

    @property
    def running(self) -> type | None:
        """The kind of command that it is in the midst of."""
        sent = self._sent.get(self._pulse[channel.JOB])
        return sent.kind if sent else None

    def usage(self) -> tuple[str, float]:
        """Its status as psutil names it, and its seconds of processor time."""
        process = psutil.Process(self.pid)
        return process.status(), sum(process.cpu_times()[:2])

    def kill(self, cause: str, *, blames_job: bool, is_hopeless: bool = False) -> None:
        death = self._death(cause)._replace(is_hopeless=is_hopeless)
        self._verdict = death if blames_job else Death(cause, has_started=True)
        self._process.kill()

    def stop(self) -> int:
        """Ends the process and tells no shard. Returns its status."""
        if self._link.fileno() >= 0:
            self._loop.remove_reader(self._link.fileno())
            self._loop.remove_writer(self._link.fileno())
        self._link.close()
        self._process.kill()
        return self._process.wait()

    def _write(self, data: bytes, table: SharedTable | None) -> None:
        self._unsent.append((data, table))
        if len(self._unsent) == 1 and not self._flush():
            self._loop.add_writer(self._link.fileno(), self._go_on_writing)

    def _go_on_writing(self) -> None:
        if self._flush():
            self._loop.remove_writer(self._link.fileno())

    def _flush(self) -> bool:
        """Whether everything has gone."""
        while self._unsent:
            data, table = self._unsent[0]
            try:
                if table is None:
                    size = self._link.send(data)
                else:
                    descriptor = array.array("i", [table.descriptor])
                    rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptor)
                    size = self._link.sendmsg([data], [rights])
            except BlockingIOError:
                return False
            except OSError:  # `_read` will see its end, and its shards will send all this again
                self._process.kill()
                self._unsent.clear()
                break
            if size < len(data):
                self._unsent[0] = memoryview(data)[size:], None
                return False
            self._unsent.popleft()
        return True

    def _read(self) -> None:
        try:
            size = self._link.recv_into(self._inbox)
        except BlockingIOError:
            return
        except OSError:
            size = 0
        # A worker that dies with a command unread leaves an error on the socket. uvloop then calls
        # this only once more, and that call may read a last answer instead of the end.
        has_ended = not size or self._link.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) != 0
        for number, message in self._decoder.feed(self._inbox[:size]):
            if (sent := self._sent.get(number)) is None:
                continue
            if isinstance(message, list):
                sent.pieces.extend(message)
                continue
            del self._sent[number]
            if isinstance(message, MemoryError):
                sent.pieces.clear()
                message = None, as_refusal(message), 0.0
            result, refusal, seconds = message
            sent.on_result(sent.pieces or result, refusal, seconds)
        if has_ended:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(0.2)  # let it report its own status
            status = self.stop()
            ending = f"died of signal {-status}" if status < 0 else f"exited with status {status}"
            self._on_death(self._verdict or self._death(ending))

    def _death(self, cause: str) -> Death:
        if (sent := self._sent.get(self._pulse[channel.JOB])) is None:
            return Death(cause, has_started=self.beats > 0)
        return Death(cause, True, sent.shard, (sent.kind, self._pulse[channel.SLICE]))
