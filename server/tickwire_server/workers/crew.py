"""One session's shards: where its agents live, and a command's way to them and back."""

import asyncio
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from tickwire._shared.rows import Rows
from tickwire_server.options import EffectiveOptions
from tickwire_server.refusal import Code, Refusal
from tickwire_server.simulations.simulation import Description, Game
from tickwire_server.workers import commands
from tickwire_server.workers.front import FrontShard
from tickwire_server.workers.keeper import Keeper, OnDone
from tickwire_server.workers.pool import Pool
from tickwire_server.workers.table import Table, shared_file, table_size

_TINY_BATCH = 64

Results = list[tuple[Rows, Any]]
"""From each shard: the positions of its agents in the request, and what it returned."""
MakeCommand = Callable[[Rows, Rows], commands.Command]
"""Gets a shard's own rows, and their positions in the request."""


async def describe(pool: Pool, game: Game, options: EffectiveOptions) -> Description:
    if game.spec.agents_in_front:
        return game.simulation.describe(game, options)
    answer: asyncio.Future[Description] = asyncio.get_running_loop().create_future()

    def on_done(result: Description, refusal: Refusal | None) -> None:
        answer.set_exception(refusal) if refusal else answer.set_result(result)

    def give_up(cause: str = "") -> None:
        keeper.close(Refusal(Code.INTERNAL, f"the session could not be made: {cause}"))

    keeper = Keeper(pool.least_loaded(1)[0], give_up)
    keeper.submit(commands.Describe(game, options), on_done)
    try:
        return await asyncio.shield(answer)
    finally:
        give_up()


class Crew:
    def __init__(
        self, pool: Pool, spec: commands.SessionSpec, on_failure: Callable[[str], None]
    ) -> None:
        self._pool = pool
        self._spec = spec
        self._shards: list[tuple[range, Keeper | FrontShard]]
        self._file: int | None = None
        everyone = range(spec.agents)
        room = max(_TINY_BATCH, spec.game.spec.agents_in_front - pool.agents_in_front)
        if spec.game.spec.agents_in_front and len(everyone) <= room:
            self.table = Table(spec)
            opening = commands.Open(spec, everyone)
            self._shards = [(everyone, FrontShard(opening, self.table, on_failure))]
            pool.agents_in_front += len(everyone)
        else:
            self._file = shared_file(table_size(spec))
            self.table = Table(spec, self._file)
            shares = _divide(spec, len(pool.seats))
            seats = pool.least_loaded(len(shares))
            self._shards = [
                (a, Keeper(s, on_failure, len(seats) == len(pool.seats)))
                for a, s in zip(shares, seats, strict=True)
            ]
        self.table.write_timing(spec.options)

    async def open(self) -> None:
        opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        join = _Join(
            len(self._shards),
            lambda _, refusal: (
                opened.set_exception(refusal) if refusal else opened.set_result(None)
            ),
        )
        for agents, keeper in self._shards:
            command, on_done = commands.Open(self._spec, agents), join.part(slice(0))
            if isinstance(keeper, Keeper) and self._file is not None:
                keeper.open(command, self._file, on_done)
            else:
                keeper.submit(command, on_done)
        await asyncio.shield(opened)
        if not self._shards:
            raise Refusal(Code.INTERNAL, "the session failed as it opened; create it again")

    def send(self, rows: Rows, make: MakeCommand, on_done: OnDone) -> None:
        """Give each shard its part of a command. `on_done` gets the Results once all are in."""
        if len(self._shards) == 1:
            parts = [(self._shards[0][1], rows, slice(None))]
        else:
            parts = [(k, *found) for agents, k in self._shards if (found := _share(agents, rows))]  # type: ignore[misc]
        join = _Join(len(parts), on_done)
        for keeper, own_rows, positions in parts:
            keeper.submit(make(own_rows, positions), join.part(positions))

    def close(self, reason: Refusal) -> None:
        shards, self._shards = self._shards, []
        for agents, keeper in shards:
            self._pool.agents_in_front -= len(agents) * isinstance(keeper, FrontShard)
            keeper.close(reason)
        if self._file is not None:
            os.close(self._file)
            self._file = None


class _Join:
    __slots__ = ("_missing", "_on_done", "_refusal", "_results")

    def __init__(self, parts: int, on_done: OnDone) -> None:
        self._missing, self._on_done = parts, on_done
        self._results: Results = []
        self._refusal: Refusal | None = None

    def part(self, positions: Rows) -> OnDone:
        def on_done(result: Any, refusal: Refusal | None) -> None:
            self._results.append((positions, result))
            self._refusal = self._refusal or refusal
            self._missing -= 1
            if not self._missing:
                self._on_done(self._results, self._refusal)

        return on_done


def _divide(spec: commands.SessionSpec, workers: int) -> list[range]:
    agents = spec.agents
    if (least := spec.game.spec.agents_per_worker) > 1:  # in blocks, which numpy reads fastest
        count = max(1, min(workers, agents // least))
        return [range(agents * i // count, agents * (i + 1) // count) for i in range(count)]
    # Dealt like cards, so that any run of agents keeps every worker equally busy.
    count = min(workers, agents)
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
