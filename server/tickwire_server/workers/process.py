"""A worker process: reads commands, runs them through its scheduler, and sends back the results."""

import contextlib
import ctypes
import errno
import logging
import mmap
import os
import select
import signal
import socket
import sys
from collections import deque
from functools import partial
from io import FileIO

from tickwire_server.refusal import as_refusal
from tickwire_server.workers import channel, commands
from tickwire_server.workers.agents import Work
from tickwire_server.workers.scheduler import Job, Scheduler
from tickwire_server.workers.table import Table

_PR_SET_PDEATHSIG = 1
_ONE_DESCRIPTOR = socket.CMSG_SPACE(4)


class WorkerLoop:
    """All that a worker process does, for as long as the front process lives."""

    def __init__(self, link: socket.socket, pulse: mmap.mmap) -> None:
        self._link = link
        self._pulse = memoryview(pulse).cast("q")
        self._inbox = memoryview(bytearray(channel.READ_BYTES))
        self._decoder = channel.Decoder()
        self._files: deque[FileIO | None] = deque()  # tables that came ahead of their commands
        self._scheduler = Scheduler()

    def serve(self) -> None:
        arrivals, scheduler, pulse = select.poll(), self._scheduler, self._pulse
        arrivals.register(self._link, select.POLLIN)
        while True:
            pulse[channel.BEATS] += 1
            if (job := scheduler.next_job()) is not None:
                pulse[channel.JOB], pulse[channel.SLICE] = job.ticket, job.slices
                if scheduler.run_slice(job):
                    self._answer(job)
                pulse[channel.JOB] = 0
                if not arrivals.poll(0):
                    continue
            if not self._receive():
                return

    def _answer(self, job: Job) -> None:
        try:
            message = channel.encode(job.ticket, (job.result, job.refusal, job.seconds))
        except Exception as error:
            message = channel.encode(job.ticket, (None, as_refusal(error), job.seconds))
        self._link.sendall(message)

    def _receive(self) -> bool:
        """Waits for a message. Returns whether the front process is still there."""
        size, ancillary, flags, _ = self._link.recvmsg_into([self._inbox], _ONE_DESCRIPTOR)
        if flags and flags & int(socket.MSG_CTRUNC):
            self._files.append(None)
        elif ancillary:
            self._files.append(FileIO(int.from_bytes(ancillary[0][2], sys.byteorder)))
        for number, message in self._decoder.feed(self._inbox[:size]):
            if isinstance(message, MemoryError):
                raise message
            shard, command = message[0], channel.unflatten(message[1])
            if command is None:
                self._scheduler.close(shard)
            elif isinstance(command, (commands.Open, commands.Rollout)):
                self._scheduler.add(shard, command, partial(_map, self._files.popleft()), number)
            else:
                job = self._scheduler.add(shard, command, None, number)
                if type(command) not in commands.CHANGES:
                    job.work = self._sending_in_pieces(number, job.work)
        return size > 0

    def _sending_in_pieces(self, number: int, work: Work) -> Work:
        result = yield from work
        if not isinstance(result, list):
            return result
        start, count = 0, 1
        while start < len(result):
            self._link.sendall(piece := channel.encode(number, result[start : start + count]))
            start += count
            count = max(1, min(2 * count, count * channel.READ_BYTES // len(piece)))
            yield
        return []


def _map(file: FileIO | None, spec: commands.SessionSpec) -> Table:
    if file is None:
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    with file:
        return Table(spec, file.fileno())


def main() -> None:
    # A service manager signals every process, but the front one needs us to finish and to save.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    link, pulse = map(int, sys.argv[1:])
    os.set_inheritable(link, False)  # an environment's child would hide this process's death
    if sys.platform == "linux":
        # A hung worker would never notice the socket closing.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # Waking up must not push the front process aside before it has woken the other workers.
        # On two cores this gains 4 % with 16 agents in lock-step.
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with contextlib.suppress(ConnectionError):
        WorkerLoop(socket.socket(fileno=link), mmap.mmap(pulse, channel.PULSE_BYTES)).serve()
    os._exit(0)  # freeing thousands of emulators one by one would only delay the exit


if __name__ == "__main__":
    main()
