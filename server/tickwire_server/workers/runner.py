"""Carries out commands on a shard, in slices, so that a large one cannot hold up a worker."""

import traceback
from collections.abc import Generator, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from tickwire._shared.rows import Rows
from tickwire_server.refusal import Code, Refusal, invalid
from tickwire_server.simulations.simulation import State
from tickwire_server.workers import commands
from tickwire_server.workers.agents import Agents
from tickwire_server.workers.snapshots import SnapshotFormat
from tickwire_server.workers.table import Table

Work = Generator[None, None, Any]
"""Yields between slices, and returns the command's result."""


def advance(work: Work) -> tuple[Any, Refusal | None] | None:
    """Run one slice. Returns the result and the refusal, if that finished the work."""
    try:
        next(work)
    except StopIteration as finished:
        return finished.value, None
    except Refusal as refusal:
        return None, refusal
    except Exception as error:
        traceback.print_exc()
        return None, Refusal(Code.INTERNAL, f"{type(error).__name__}: {error}")
    return None


class CommandRunner:
    def __init__(self, command: commands.Open, table: Table) -> None:
        self._spec, self._numbers = command
        self._agents = Agents(self._spec, self._numbers, table.part(self._numbers))
        self._simulation = self._agents.simulation
        self.thinks_ahead = self._simulation.thinks_ahead

    def run(self, command: commands.Command) -> Work:
        """A change returns the agents that reach no decision, and the ticks that it stepped."""
        return _HANDLERS[type(command)](self, command)

    def think_ahead(self) -> Iterator[None]:
        return self._simulation.think_ahead()

    def close(self) -> None:
        self._simulation.close()

    def _open(self, _: commands.Open) -> Work:
        while self._simulation.load_next():
            yield

    def _reset(self, command: commands.Reset) -> Work:
        stuck: list[int] = []
        for agents, part in self._few_at_a_time(command.rows):
            stuck += self._agents.reset(agents, command.seeds[part], command.wire).tolist()
            yield
        return [self._numbers[agent] for agent in stuck], 0

    def _step(self, command: commands.Step) -> Work:
        rows, actions, periods, wire, replace_stacks = command
        longest = (
            self._agents.episodes.requester.longest_period if periods is None else periods.max()
        )
        size = self._simulation.steps_per_slice(longest)
        stuck, ticks_before = [], self._agents.ticks_stepped
        for start in range(0, len(actions), size):
            if start:
                yield
            part = slice(start, min(start + size, len(actions)))
            stuck += self._agents.step(
                _within(rows, part),
                actions[part],
                None if periods is None else periods[part],
                wire,
                replace_stacks,
            ).tolist()
        return [self._numbers[agent] for agent in stuck], self._agents.ticks_stepped - ticks_before

    def _set_periods(self, command: commands.SetPeriods) -> Work:
        self._agents.set_periods(command.rows, command.periods)
        yield
        return [], 0

    def _restore(self, command: commands.Restore) -> Work:
        for agents, part in self._few_at_a_time(command.rows):
            states = [self._format.decode(snapshot) for snapshot in command.snapshots[part]]
            joined = {name: np.concatenate([each[name] for each in states]) for name in states[0]}
            self._agents.restore(agents, joined, command.wire)
            yield
        return [], 0

    def _check_snapshots(self, command: commands.CheckSnapshots) -> Work:
        for snapshot in set(command.snapshots):
            try:
                self._check(self._format.decode(snapshot))
            except ValueError as error:
                raise invalid(f"the snapshot {error}") from error
            yield

    def _check(self, state: State) -> None:
        try:
            self._agents.check(state)
        except ValueError as error:
            raise ValueError(f"is malformed: {error}") from error

    def _snapshot(self, command: commands.Snapshot) -> Work:
        snapshots = []
        for agents, _ in self._few_at_a_time(command.rows):
            state = self._agents.save(agents)
            snapshots += [self._format.encode(state, row) for row in range(len(agents))]
            yield
        return snapshots

    def _observe(self, command: commands.Observe) -> Work:
        yield
        return self._agents.sensor.observations(command.rows)

    def _render(self, command: commands.Render) -> Work:
        pictures: list[np.ndarray] = []
        for agent in self._simulation.agents[command.rows, None]:
            pictures.extend(self._simulation.pictures(agent))
            yield
        return pictures

    def _checkpoint(self, _: commands.Checkpoint) -> Work:
        saved: commands.Saved = []
        started, size = np.flatnonzero(self._agents.started), self._simulation.steps_per_slice(1)
        for start in range(0, len(started), size):
            agents = started[start : start + size]
            saved.append((agents, self._agents.save(agents)))
            yield
        # Agents that were never reset have no state yet, but their periods may have been set.
        if len(waiting := np.flatnonzero(~self._agents.started)):
            saved.append((waiting, self._agents.episodes.requester.save(waiting)))
        return saved

    def _rebuild(self, command: commands.Rebuild) -> Work:
        # The front process may be about to read rows that this would overwrite with older values.
        table = self._agents.table
        self._agents.table = Table(self._spec).part(self._numbers)
        for group, state in command.checkpoint:
            load = self._agents.load if "stack" in state else self._agents.episodes.requester.load
            for agents, part in self._few_at_a_time(group):
                load(agents, {name: column[part] for name, column in state.items()})
                yield
        for change in command.changes:
            yield from self.run(change)
            yield
        self._agents.table = table

    @cached_property
    def _format(self) -> SnapshotFormat:
        return SnapshotFormat(self._spec, self._agents.save(self._simulation.agents[:1]))

    def _few_at_a_time(self, rows: Rows) -> Iterator[tuple[np.ndarray, slice]]:
        agents, size = self._simulation.agents[rows], self._simulation.RESETS_PER_SLICE
        for start in range(0, len(agents), size):
            yield agents[start : start + size], slice(start, start + size)


def _within(rows: Rows, part: slice) -> Rows:
    if isinstance(rows, slice):
        return slice(rows.start + part.start, rows.start + part.stop)
    return rows[part]


_HANDLERS: dict[type, Any] = {
    commands.Open: CommandRunner._open,
    commands.Reset: CommandRunner._reset,
    commands.Step: CommandRunner._step,
    commands.SetPeriods: CommandRunner._set_periods,
    commands.Restore: CommandRunner._restore,
    commands.CheckSnapshots: CommandRunner._check_snapshots,
    commands.Snapshot: CommandRunner._snapshot,
    commands.Observe: CommandRunner._observe,
    commands.Render: CommandRunner._render,
    commands.Checkpoint: CommandRunner._checkpoint,
    commands.Rebuild: CommandRunner._rebuild,
}
