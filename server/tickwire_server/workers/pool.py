"""The places where shards run: the front process, and workers that are replaced when they die."""

import asyncio
import contextlib
import logging
import os
import socket
from collections import Counter
from typing import Protocol

from tickwire_server.workers.shard import FrontScheduler
from tickwire_server.workers.watchdog import Watchdog
from tickwire_server.workers.worker import Death, Worker

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0


class Resident(Protocol):
    """What a WorkerSlot needs to know of a shard in it."""

    agents: range
    can_rebuild: bool

    def recover(self, death: Death) -> None: ...


class WorkerSlot:
    """A place for one worker, and the shards that live there whichever process fills it."""

    def __init__(self, timeout: float, runs_foreign_code: bool) -> None:
        self.core: int | None = None
        self.shards: dict[int, Resident] = {}
        self.restarts = 0
        self._timeout, self._runs_foreign_code = timeout, runs_foreign_code
        self._worker: Worker | None = None
        self._will_retry = False

    def worker(self) -> Worker | None:
        """Starts one if need be. After None, each shard will soon be told to recover."""
        if self._worker is None and not self._will_retry:
            try:
                self._worker = Worker(self._replace)
                if self.core is not None:
                    with contextlib.suppress(OSError):  # it may have just died
                        os.sched_setaffinity(self._worker.pid, {self.core})
                self._watchdog = Watchdog(self._worker, self._timeout, self._runs_foreign_code)
            except (OSError, MemoryError) as error:
                log.error("a worker could not be started: %r", error)
                self._will_retry = True
                death = Death(f"could not be started ({error!s})")
                asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._recover, death)
        return self._worker

    def remove(self, shard: int) -> None:
        if self.shards.pop(shard, None) and self._worker is not None:
            self._worker.close_shard(shard)

    def load(self) -> int:
        return sum(len(shard.agents) for shard in self.shards.values())

    def check(self, elapsed: float) -> None:
        if self._worker is not None:
            self._watchdog.check(elapsed, all(shard.can_rebuild for shard in self.shards.values()))

    def stop(self) -> None:
        if self._worker is not None:
            self._worker.stop()

    def _replace(self, death: Death) -> None:
        assert self._worker is not None
        pid, agents = self._worker.pid, sum(len(shard.agents) for shard in self.shards.values())
        log.warning("worker %d %s; rebuilding its %d agent(s)", pid, death.cause, agents)
        self.restarts += 1
        self._recover(death)

    def _recover(self, death: Death) -> None:
        self._worker, self._will_retry = None, False
        for number, shard in list(self.shards.items()):
            if number in self.shards:  # its session may have failed a moment ago
                shard.recover(death)


class Pool:
    """All of a server's places for shards. The front process has one, which its Service uses.

    Other people's environments get workers of their own, so that one which is slow to load, or
    crashes, does not hold up the built-in games.
    """

    def __init__(self, size: int, timeout: float, recovers: bool) -> None:
        self.size, self.timeout, self.recovers = size, timeout, recovers
        self.front = FrontScheduler()
        self.agents_in_front: Counter[str] = Counter()
        self._slots = {
            foreign: [WorkerSlot(timeout, foreign) for _ in range(size)]
            for foreign in (False, True)
        }
        self.slots = self._slots[False] + self._slots[True]
        self._claims: list[socket.socket] = []
        self._pin_workers()

    def _pin_workers(self) -> None:
        """Linux tends to wake two workers on one core, and a step waits for the slower.

        On two cores, pinning gains 5 % with 16 or 64 agents in lock-step.
        """
        cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
        for slot, core in zip(self._slots[False], cores * (len(cores) == self.size), strict=False):
            self._claims.append(claim := socket.socket(socket.AF_UNIX))
            with contextlib.suppress(OSError):  # another server has pinned a worker there
                claim.bind(f"\0tickwire-core-{core}")
                slot.core = core

    def least_loaded(self, count: int, foreign_code: bool) -> list[WorkerSlot]:
        return sorted(self._slots[foreign_code], key=WorkerSlot.load)[:count]

    def check(self, elapsed: float) -> None:
        for slot in self.slots:
            slot.check(elapsed)

    def stop(self) -> None:
        for slot in self.slots:
            slot.stop()
