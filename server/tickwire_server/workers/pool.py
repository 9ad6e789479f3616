"""The worker processes: started when first needed, and replaced when they die or hang."""

import asyncio
import logging
import os

from tickwire_server.workers.handle import Death, WorkerHandle
from tickwire_server.workers.keeper import Keeper

log = logging.getLogger(__name__)

_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


class Seat:
    """A place for one worker, and the shards that live there whichever process fills it."""

    def __init__(self, recovers: bool, core: int | None) -> None:
        self._core = core
        self.recovers = recovers
        self.keepers: dict[int, Keeper] = {}
        self.handle: WorkerHandle | None = None
        self.restarts = 0

    def worker(self) -> WorkerHandle:
        if self.handle is None:
            self.handle = WorkerHandle(self._replace)
            self.choose_core()
        return self.handle

    def choose_core(self) -> None:
        """Keep to one core while a session needs them all.

        Linux tends to wake two workers on the same core, and a step waits for the slower one.
        """
        if self.handle is not None and self._core is not None:
            needed = any(keeper.uses_every_worker for keeper in self.keepers.values())
            self.handle.pin({self._core} if needed else set(_CORES))

    def load(self) -> int:
        return sum(keeper.agents for keeper in self.keepers.values())

    def _replace(self, death: Death) -> None:
        assert self.handle is not None
        log.warning(
            "worker %d %s; rebuilding its %d agent(s)",
            self.handle.process.pid,
            death.cause,
            self.load(),
        )
        self.handle = None
        self.restarts += 1
        for keeper in list(self.keepers.values()):
            if keeper.number in self.keepers:  # its session may have failed a moment ago
                keeper.recover(death)


class Pool:
    def __init__(self, size: int, timeout: float, recovers: bool) -> None:
        cores = _CORES if len(_CORES) == size else [None] * size
        self.seats = [Seat(recovers, core) for core in cores]
        self.agents_in_front = 0
        self._watchdog = asyncio.get_running_loop().create_task(self._watch(timeout))

    def least_loaded(self, count: int) -> list[Seat]:
        return sorted(self.seats, key=Seat.load)[:count]

    def stop(self) -> None:
        self._watchdog.cancel()
        for seat in self.seats:
            if seat.handle is not None:
                seat.handle.stop()

    async def _watch(self, timeout: float) -> None:
        while True:
            await asyncio.sleep(min(1.0, timeout / 4))
            for seat in self.seats:
                if seat.handle is not None:
                    seat.handle.kill_if_hung(timeout)
