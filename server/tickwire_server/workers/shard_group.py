"""One session's shards: where its agents live, and a command's way to them and back."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tickwire_engine.rows import Rows
from tickwire_server.refusal import Refusal, as_refusal
from tickwire_server.workers import commands
from tickwire_server.workers.pool import Pool
from tickwire_server.workers.shard import FrontShard, OnDone, Shard
from tickwire_server.workers.shared_memory import SharedTable
from tickwire_server.workers.table import Table
from tickwire_server.workers.worker_shard import WorkerShard

Results = list[tuple[Rows, Any]]
"""From each shard: the positions of its agents in the request, and what it returned."""
MakeCommand = Callable[[Rows, Rows], commands.Command]
"""Gets a shard's own rows, and their positions in the request."""

# When the front process is full, it still takes sessions of this share of its room.
_TINY_SHARE = 1 / 128


class ShardGroup:
    """A session's table and shards. The Session owns it, in the front process.

    `on_lost` gets the cause if the agents cannot go on, and must close the group.
    """

    def __init__(
        self, pool: Pool, spec: commands.SessionSpec, on_lost: Callable[[str], None]
    ) -> None:
        self._pool, self._spec, self._on_lost = pool, spec, on_lost
        self._closed: Refusal | None = None
        kind = spec.game.spec
        room = kind.agents_in_front - pool.agents_in_front[kind.family]
        fits = spec.agents <= max(room, kind.agents_in_front * _TINY_SHARE)
        self.is_in_front = fits and spec.game.simulation.is_safe_in_front(spec.options)
        self.table = self.new_table(spec)
        self.table.write_timing(spec.options)
        self._shards: list[Shard]
        if self.is_in_front:
            self._shards = [FrontShard(range(spec.agents), pool.front)]
            pool.agents_in_front[kind.family] += spec.agents
        else:
            shares = _divide(spec.agents, pool.size, kind.agents_per_worker)
            slots = pool.least_loaded(len(shares), kind.foreign_code)
            can_rebuild = spec.description.can_save and pool.recovers
            self._shards = [
                WorkerShard(agents, slot, can_rebuild, on_lost)
                for agents, slot in zip(shares, slots, strict=True)
            ]
        self._everyone = slice(0, spec.agents)
        self._everyones_parts = self._parts(self._everyone)

    def new_table(self, spec: commands.SessionSpec) -> Table:
        """One that these shards can write to."""
        return Table(spec) if self.is_in_front else SharedTable(spec)

    async def open(self) -> None:
        def submit(on_done: OnDone) -> None:
            join = _Join(len(self._shards), on_done)
            for shard in self._shards:
                opening = commands.Open(self._spec, shard.agents)
                shard.submit(opening, partial(join.add, slice(0)), self.table)

        await _answer(submit)
        if self._closed is not None:
            raise self._closed.copy()

    def change(
        self, rows: Rows, make: MakeCommand, on_done: OnDone, table: Table | None = None
    ) -> None:
        """Gives each shard its part of a change. `on_done` gets the Results once all are in."""

        def lose_if_failed(results: Results, refusal: Refusal | None) -> None:
            if refusal is not None and self._closed is None:  # nobody knows what state it left
                self._on_lost(str(refusal))
            on_done(results, self._closed)

        self._send(rows, make, lose_if_failed, table)

    async def ask(self, rows: Rows, make: MakeCommand) -> Results:
        """For a command that changes nothing, and so may fail without harm."""
        results: Results = await _answer(partial(self._send, rows, make))
        return results

    def close(self, reason: Refusal) -> None:
        if self._closed is not None:
            return
        self._closed = reason
        if self.is_in_front:
            self._pool.agents_in_front[self._spec.game.spec.family] -= self._spec.agents
        for shard in self._shards:
            shard.close(reason)
        # The table's memory is freed only when nothing refers to it.
        self._shards, self._everyones_parts = [], []
        del self.table

    def _send(
        self, rows: Rows, make: MakeCommand, on_done: OnDone, table: Table | None = None
    ) -> None:
        if self._closed is not None:
            on_done([], self._closed)
            return
        is_everyone = isinstance(rows, slice) and rows == self._everyone
        parts = self._everyones_parts if is_everyone else self._parts(rows)
        join = _Join(len(parts), on_done)
        for shard, own_rows, positions in parts:
            try:
                shard.submit(make(own_rows, positions), partial(join.add, positions), table)
            except Exception as error:  # such as no memory to pickle it; other parts have gone
                join.add(positions, None, as_refusal(error))

    def _parts(self, rows: Rows) -> list[tuple[Shard, Rows, Rows]]:
        if len(self._shards) == 1:
            return [(self._shards[0], rows, slice(None))]
        return [(each, *share) for each in self._shards if (share := _share(each.agents, rows))]


class _Join:
    """Collects the shards' answers to one command."""

    __slots__ = ("_missing", "_on_done", "_refusal", "_results")

    def __init__(self, parts: int, on_done: OnDone) -> None:
        self._missing, self._on_done = parts, on_done
        self._results: Results = []
        self._refusal: Refusal | None = None

    def add(self, positions: Rows, result: Any, refusal: Refusal | None) -> None:
        self._results.append((positions, result))
        self._refusal = self._refusal or refusal
        self._missing -= 1
        if not self._missing:
            self._on_done(self._results, self._refusal)


async def _answer(submit: Callable[[OnDone], None]) -> Any:
    answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def on_done(result: Any, refusal: Refusal | None) -> None:
        if not answer.cancelled():
            answer.set_exception(refusal.copy()) if refusal else answer.set_result(result)

    submit(on_done)
    return await answer


def _divide(agents: int, workers: int, least: int) -> list[range]:
    count = max(1, min(workers, agents // least))
    if least > 1:  # in blocks, which numpy reads fastest
        return [range(agents * i // count, agents * (i + 1) // count) for i in range(count)]
    # Dealt like cards, so that any run of agents keeps every worker equally busy.
    return [range(first, agents, count) for first in range(count)]


def _share(agents: range, rows: Rows) -> tuple[Rows, Rows] | None:
    """Those of the rows that are a shard's: as its own rows, and as positions among `rows`."""
    if isinstance(rows, slice):
        start = len(range(agents.start, min(rows.start, agents.stop), agents.step))
        stop = len(range(agents.start, min(rows.stop, agents.stop), agents.step))
        if start == stop:
            return None
        first, last = agents[start] - rows.start, agents[stop - 1] - rows.start
        return slice(start, stop), slice(first, last + 1, agents.step)
    own, remainder = np.divmod(rows - agents.start, agents.step)
    positions = np.flatnonzero((remainder == 0) & (own >= 0) & (own < len(agents)))
    return (own[positions], positions) if len(positions) else None
