"""A batch in the server process, whose work shares the event loop fairly with everything else."""

import asyncio
import time
from collections.abc import Awaitable
from typing import Any

from tickwire_engine.batch import Batch
from tickwire_engine.spec import BatchSpec
from tickwire_engine.threads import Threads, Work
from tickwire_server.batches import checkpoints

_TURN_SECONDS = 0.001
# Another client's step needs several passes of the loop. After a turn that could not be cut short,
# a pause lets it have them all, and not wait behind one long turn for each.
_LONG_TURN_SECONDS, _PAUSE_SECONDS = 0.05, 0.005


class Scheduler:
    """Runs the engine's work on the event loop, in turns of about a millisecond.

    New work starts at once. Work that needs more turns waits in line for each, and only one of
    those is given in each pass of the loop. So a short step waits for a few turns at most, however
    many large batches are busy. The pool's threads go on with their jobs all the while.
    """

    def __init__(self, threads: int) -> None:
        self.threads = Threads(threads)
        self._line = asyncio.Lock()

    async def run(self, work: Work[Any]) -> Any:
        now = time.perf_counter()
        turn_ends, job, tasks = now + _TURN_SECONDS, None, 1
        try:
            while True:
                if job is None or job.work(tasks):
                    job, tasks = next(work), 1
                elif time.perf_counter() - now < _TURN_SECONDS / 4:
                    tasks *= 2  # a task may take microseconds or milliseconds
                if (now := time.perf_counter()) > turn_ends:
                    async with self._line:
                        is_long = now - turn_ends > _LONG_TURN_SECONDS
                        await asyncio.sleep(_PAUSE_SECONDS if is_long else 0)
                    now = time.perf_counter()
                    turn_ends = now + _TURN_SECONDS
        except StopIteration as stop:
            return stop.value
        except asyncio.CancelledError:
            if job is not None:
                job.wait()  # the caller may be about to free what the threads are using
            raise


class LocalBatch:
    """What a session uses of the engine. `ForeignBatch` has the same methods."""

    checks_at_start = True
    """Whether `start` raises every refusal itself, so that the next request need not wait."""

    def __init__(self, spec: BatchSpec, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._batch = Batch(spec, scheduler.threads)
        self.timing: Any = self._batch.timing

    async def open(self) -> None:
        await self._scheduler.run(self._batch.open())

    def start(self, command: Any) -> Awaitable[Any]:
        return self._scheduler.run(checkpoints.start(self._batch, command))

    def close(self) -> None:
        """Call it only when no command is under way."""
        self._batch.close()
