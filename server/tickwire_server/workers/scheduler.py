"""Carries out the commands of many shards in one process, and shares its time fairly among them."""

import dataclasses
import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from tickwire_server.refusal import Refusal, as_refusal
from tickwire_server.workers import commands
from tickwire_server.workers.agents import Agents, Work
from tickwire_server.workers.commands import Command
from tickwire_server.workers.rollout import roll_out
from tickwire_server.workers.table import Table

log = logging.getLogger(__name__)

MapTable = Callable[[commands.SessionSpec], Table]
"""Gives the table that comes with an Open or a Rollout."""

_METHODS: dict[type, Callable[..., Work]] = {
    commands.Reset: Agents.reset,
    commands.Step: Agents.step,
    commands.SetPeriods: Agents.set_periods,
    commands.Restore: Agents.restore,
    commands.CheckSnapshots: Agents.check_snapshots,
    commands.Snapshot: Agents.snapshot,
    commands.ReadAttributes: Agents.read,
    commands.Observe: Agents.observe,
    commands.Render: Agents.render,
    commands.Checkpoint: Agents.checkpoint,
}
# A slice that seems longer was probably suspended, and its shard should not pay for that.
_LONGEST_CHARGE = 0.25


@dataclasses.dataclass(slots=True)
class Job:
    """One command in a Scheduler, and in the end its result or its refusal."""

    ticket: Any  # whatever the scheduler's owner knows it by
    queue: "_Queue"
    work: Work
    slices: int = 0
    seconds: float = 0.0
    result: Any = None
    refusal: Refusal | None = None


class _Queue:
    """One shard's agents, and its jobs in the order in which they came."""

    def __init__(self) -> None:
        self.jobs: deque[Job] = deque()
        self.seconds = 0.0
        self.agents: Agents | None = None

    def work(self, command: Command, map_table: MapTable | None = None) -> Work:
        if isinstance(command, commands.Open):
            assert map_table is not None
            self._spec, table = command.spec, map_table(command.spec)
            self._table, self.agents = table.part(command.agents), Agents(*command, table)
            return (yield from self.agents.open())
        assert self.agents is not None, "the shard could not be opened"
        if isinstance(command, commands.Rollout):
            assert map_table is not None
            spec, entries = self._spec, len(command.actions) * command.width
            joined = map_table(dataclasses.replace(spec, agents=entries))
            return (yield from roll_out(self.agents, spec.autoreset, command, self._table, joined))
        if isinstance(command, commands.Rebuild):
            changes = map(self.work, command.changes)
            return (yield from self.agents.rebuild(command.checkpoint, changes))
        return (yield from _METHODS[type(command)](self.agents, *command))


class Scheduler:
    """Runs jobs a slice at a time. Each worker has one, and so has the front process.

    The next slice goes to the shard that has had the least time. So a short step waits for one
    slice at most, however many long jobs there are.
    """

    def __init__(self) -> None:
        self._queues: dict[int, _Queue] = {}
        self._busy: list[_Queue] = []
        self._now = 0.0  # the time that the last shard to be chosen had had

    def add(self, shard: int, command: Command, map_table: MapTable | None, ticket: Any) -> Job:
        if (queue := self._queues.get(shard)) is None:
            queue = self._queues[shard] = _Queue()
        if not queue.jobs:
            queue.seconds = max(queue.seconds, self._now)  # idling saves nothing up
            self._busy.append(queue)
        queue.jobs.append(job := Job(ticket, queue, queue.work(command, map_table)))
        return job

    def close(self, shard: int) -> list[Job]:
        """Frees a shard, and returns its unfinished jobs."""
        if (queue := self._queues.pop(shard, None)) is None:
            return []
        if unfinished := list(queue.jobs):
            queue.jobs.clear()
            self._busy.remove(queue)
        try:
            if queue.agents is not None:
                queue.agents.close()
        except Exception:
            log.exception("an environment failed as it was closed")
        return unfinished

    def next_job(self) -> Job | None:
        if not (busy := self._busy):
            return None
        queue = busy[0] if len(busy) == 1 else min(busy, key=lambda each: each.seconds)
        self._now = queue.seconds
        return queue.jobs[0]

    def run_slice(self, job: Job) -> bool:
        """Whether that finished the job."""
        began, finished = time.perf_counter(), True
        try:
            next(job.work)
            finished = False
        except StopIteration as end:
            job.result = end.value
        except Exception as error:
            job.refusal = as_refusal(error)
        seconds, queue = min(time.perf_counter() - began, _LONGEST_CHARGE), job.queue
        job.slices += 1
        job.seconds += seconds
        queue.seconds += seconds
        if finished:
            queue.jobs.popleft()
            if not queue.jobs:
                self._busy.remove(queue)
        return finished
