"""What a shard is, and the kind that lives in the front process."""

import asyncio
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from tickwire_server.refusal import Refusal
from tickwire_server.workers.commands import Command
from tickwire_server.workers.scheduler import Scheduler
from tickwire_server.workers.table import Table

OnDone = Callable[[Any, Refusal | None], None]
"""Gets a command's result, or the reason why there is none."""

_TURN_SECONDS = 0.002
_numbers = itertools.count(1)


class Shard(ABC):
    """Some of a session's agents that live in one process, as the front process addresses them."""

    def __init__(self, agents: range) -> None:
        self.number = next(_numbers)
        self.agents = agents

    @abstractmethod
    def submit(self, command: Command, on_done: OnDone, table: Table | None = None) -> None:
        """Commands run in order, and each calls back exactly once, perhaps before this returns.

        An Open and a Rollout come with the table that they write to.
        """

    @abstractmethod
    def close(self, reason: Refusal) -> None:
        """Frees the agents. Unfinished commands get `reason`."""


class FrontScheduler(Scheduler):
    """The front process's scheduler, which works in short turns of its event loop."""

    def __init__(self) -> None:
        super().__init__()
        self._has_turn = False

    def wake(self) -> None:
        if not self._has_turn:
            self._take_turn()

    def _take_turn(self) -> None:
        self._has_turn, until = True, time.perf_counter() + _TURN_SECONDS
        try:
            while time.perf_counter() < until and (job := self.next_job()):
                if self.run_slice(job):
                    job.ticket(job.result, job.refusal)
        finally:
            self._has_turn = bool(self._busy)
            if self._has_turn:
                asyncio.get_running_loop().call_soon(self._take_turn)


class FrontShard(Shard):
    """A shard in the front process, for agents that step faster than a worker could answer."""

    def __init__(self, agents: range, scheduler: FrontScheduler) -> None:
        super().__init__(agents)
        self._scheduler = scheduler

    def submit(self, command: Command, on_done: OnDone, table: Table | None = None) -> None:
        map_table = None if table is None else lambda _: table
        self._scheduler.add(self.number, command, map_table, on_done)
        self._scheduler.wake()

    def close(self, reason: Refusal) -> None:
        for job in self._scheduler.close(self.number):
            job.ticket(None, reason)
