"""The worker processes: started when first needed, and replaced when they die or hang."""

import asyncio
import logging

from tickwire_server.workers.handle import Death, WorkerHandle
from tickwire_server.workers.keeper import Keeper

log = logging.getLogger(__name__)


class Seat:
    """A place for one worker, and the shards that live there whichever process fills it."""

    def __init__(self, recovers: bool) -> None:
        self.recovers = recovers
        self.keepers: dict[int, Keeper] = {}
        self.handle: WorkerHandle | None = None
        self.restarts = 0

    def worker(self) -> WorkerHandle:
        if self.handle is None:
            self.handle = WorkerHandle(self._replace)
        return self.handle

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
        self.seats = [Seat(recovers) for _ in range(size)]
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
