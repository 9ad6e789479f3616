"""The agents of one shard: a simulation, its episodes and its sensor, with autoreset."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tickwire.v1.outcome_pb2 import WIRE_DELTA
from tickwire.v1.status import Code
from tickwire_engine.decision.episodes import Episodes
from tickwire_engine.decision.opening import ResetOptions
from tickwire_engine.options import PER_AGENT
from tickwire_engine.rows import Rows, any_true, total
from tickwire_engine.sensor.sensor import Sensor
from tickwire_engine.simulations.simulation import State
from tickwire_engine.snapshots.format import SnapshotFormat
from tickwire_server.refusal import Refusal, invalid
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.results import ResultWriter
from tickwire_server.workers.table import Table

Work = Generator[None, None, Any]
"""Yields between slices, and returns a result."""

Checkpoint = list[tuple[np.ndarray, State]]
"""Groups of a shard's agents, each with its state."""

_STACK_BYTES_PER_SLICE = 4 * 1024 * 1024
_SAVES_PER_SLICE = 256


class Changed(NamedTuple):
    """What a shard tells the front process about a change. The rest is in the table."""

    ticks: int
    undecided: dict[int, str]  # the session's agents who reached no decision, each with the cause


def never_decides(undecided: dict[int, str]) -> Refusal:
    agents = sorted(undecided)
    named = ", ".join(map(str, agents[:10])) + (" and more" if len(agents) > 10 else "")
    return Refusal(
        Code.ABORTED,
        f"episodes keep ending before their first decision (agent {named}); {undecided[agents[0]]}",
    )


class Agents:
    """Some agents of one session. A shard owns them, in a worker or in the front process.

    `rows` count within the shard. Every method but `close` is Work, cut into slices of about
    10 ms, or of one agent's stack if that takes longer. A change leaves its outcome in the table.
    """

    def __init__(self, spec: SessionSpec, numbers: range, table: Table) -> None:
        own = slice(numbers.start, numbers.stop, numbers.step)
        options = spec.options.model_copy(
            update={
                name: values[own]
                for name in PER_AGENT
                if len(values := getattr(spec.options, name)) > 1
            }
        )
        table = table.part(numbers)
        self._spec, self._numbers = spec, numbers
        self._simulation = spec.game.simulation(spec.game, options, len(numbers))
        self._sensor = Sensor(self._simulation, table.stacks, options)
        self._episodes = Episodes(self._simulation, spec.description, options, self._sensor)
        self._write = ResultWriter(table, self._simulation, self._episodes)
        self._started = np.zeros(len(numbers), bool)
        self._stacks_per_slice = _STACK_BYTES_PER_SLICE // table.final_stacks[:1].nbytes or 1

    def open(self) -> Work:
        yield from self._simulation.prepare()

    def close(self) -> None:
        self._simulation.close()

    def reset(self, rows: Rows, seeds: np.ndarray, wire: int, options: ResetOptions = None) -> Work:
        """Each seed is a Python int, or None."""
        undecided: dict[int, str] = {}
        for agents, part in self._few_at_a_time(rows):
            if part.start:
                yield
            seeded = np.array([seed is not None for seed in seeds[part]])
            for chosen, its_seeds in ((seeded, seeds[part][seeded].tolist()), (~seeded, None)):
                if chosen.any():
                    undecided |= yield from self._open_episodes(agents[chosen], its_seeds, options)
            self._started[agents] = True
            self._write.signals(agents, 0.0, False, False)
            self._write.fresh_frames(agents, wire, True)
        return Changed(0, undecided)

    def step(
        self,
        rows: Rows,
        actions: np.ndarray,
        periods: np.ndarray | None,
        delays: np.ndarray | None,
        wire: int,
        replace_stacks: bool,
    ) -> Work:
        longest = self._episodes.timing.longest_period if periods is None else int(periods.max())
        ticks, undecided, start = 0, {}, 0
        while start < len(actions):
            if start:
                yield
            size = min(self._simulation.agents_per_slice(longest), self._stacks_per_slice)
            part = slice(start, min(start + size, len(actions)))
            changed = yield from self._step_slice(
                _within(rows, part),
                actions[part],
                None if periods is None else periods[part],
                None if delays is None else delays[part],
                wire,
                replace_stacks,
            )
            ticks, start = ticks + changed.ticks, part.stop
            undecided.update(changed.undecided)
        return Changed(ticks, undecided)

    def _step_slice(
        self,
        rows: Rows,
        actions: np.ndarray,
        periods: np.ndarray | None,
        delays: np.ndarray | None,
        wire: int,
        replace_stacks: bool,
    ) -> Generator[None, None, Changed]:
        episodes, write = self._episodes, self._write
        ended = episodes.ended[rows]
        resting = ended.copy() if any_true(ended) else None  # this step only resets them
        base = self._sensor.stacks.last(rows, 1) if wire == WIRE_DELTA else None

        step = yield from episodes.step(rows, actions, periods, delays, resting)
        terminated, truncated = episodes.terminated[rows], episodes.truncated[rows]
        if resting is not None:
            terminated, truncated = terminated & ~resting, truncated & ~resting
        write.signals(rows, step.rewards, terminated, truncated)
        write.info(rows, step.ticks, step.raw_rewards, False)
        for tick, rewards in enumerate(step.tick_rewards):
            write.table.tick_rewards[rows, tick] = rewards

        restarting = resting
        undecided: dict[int, str] = {}
        if self._spec.autoreset == "same_step" and any_true(finished := terminated | truncated):
            write.final(self._simulation.agents[rows][finished])
            restarting = finished if resting is None else finished | resting
        if restarting is not None:
            for agents, part in self._few_at_a_time(self._simulation.agents[rows][restarting]):
                if part.start:
                    yield
                undecided |= yield from self._open_episodes(agents, None, None)
        replace = replace_stacks or (False if restarting is None else restarting)
        write.fresh_frames(rows, wire, replace, self._sensor.frames_added(step.ticks), base)
        return Changed(total(step.ticks), undecided)

    def _open_episodes(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Generator[None, None, dict[int, str]]:
        undecided = yield from self._episodes.reset(agents, seeds, options)
        self._write.info(agents, 0, 0.0, True)
        return {self._numbers[agent]: cause for agent, cause in undecided.items()}

    def set_periods(self, rows: Rows, periods: np.ndarray) -> Work:
        yield from ()
        self._episodes.timing.set_periods(rows, periods)
        self._write.timing(rows)
        return Changed(0, {})

    def observe(self, rows: Rows) -> Work:
        parts = []
        for agents, _ in self._few_at_a_time(rows, self._stacks_per_slice):
            parts.append(self._sensor.observations(agents))
            yield
        return parts

    def render(self, rows: Rows) -> Work:
        pictures: list[np.ndarray] = []
        for agent, _ in self._few_at_a_time(rows, 1):
            pictures.extend(self._simulation.pictures(agent))
            yield
        return pictures

    def snapshot(self, rows: Rows, assign: Mapping[str, np.ndarray] | None = None) -> Work:
        """With attributes to assign, the snapshots have them, and the agents stay as they are."""
        snapshots = []
        for agents, part in self._few_at_a_time(rows, _SAVES_PER_SLICE):
            state = self._save(agents)
            for name, values in (assign or {}).items():
                self._assign(agents, state, name, values[part])
            for row in range(len(agents)):
                yield
                snapshots.append(self._format.encode(state, row))
            yield
        return snapshots

    def read(self, rows: Rows, names: Sequence[str]) -> Work:
        """The attributes of these names, as the simulation's Spec declares them."""
        parts = []
        for agents, _ in self._few_at_a_time(rows, _SAVES_PER_SLICE):
            parts.append({name: self._attribute(agents, name) for name in names})
            yield
        return _joined(parts)

    def check_snapshots(self, snapshots: Iterable[bytes]) -> Work:
        for snapshot in set(snapshots):
            try:
                state = yield from self._format.decode(snapshot)
            except ValueError as error:
                raise invalid(f"the snapshot {error}") from error
            try:
                self._simulation.check(state)
                self._episodes.check(state)
            except ValueError as error:
                raise invalid(f"the snapshot is malformed: {error}") from error
            yield

    def restore(self, rows: Rows, snapshots: np.ndarray, wire: int) -> Work:
        """The snapshots have passed `check_snapshots`."""
        episodes, write = self._episodes, self._write
        for agents, part in self._few_at_a_time(rows):
            decoded = {}
            for snapshot in set(snapshots[part]):
                decoded[snapshot] = yield from self._format.decode(snapshot)
                yield
            state = _joined([decoded[snapshot] for snapshot in snapshots[part]])
            yield from self._load(agents, state)
            write.signals(agents, 0.0, episodes.terminated[agents], episodes.truncated[agents])
            write.info(agents, 0, 0.0, state["first"])
            write.fresh_frames(agents, wire, True)
            write.timing(agents)
        return Changed(0, {})

    def checkpoint(self) -> Work:
        saved: Checkpoint = []
        size = self._simulation.agents_per_slice(1)
        for agents, _ in self._few_at_a_time(np.flatnonzero(self._started), size):
            saved.append((agents, self._save(agents)))
            yield
        # Agents that were never reset have no state yet, but their periods may have been set.
        if len(waiting := np.flatnonzero(~self._started)):
            saved.append((waiting, self._episodes.timing.save(waiting)))
        return saved

    def rebuild(self, checkpoint: Checkpoint, changes: Iterable[Work]) -> Work:
        """In a new worker: return to a checkpoint, and repeat the changes since.

        The front process may be about to read rows that this would overwrite with older values, so
        it works in private memory. What it copies back differs only where a worker died at work.
        """
        shared, private = self._write.table, Table(self._spec).part(self._numbers)
        self._write.table, self._sensor.stacks = private, private.stacks
        for group, state in checkpoint:
            for agents, part in self._few_at_a_time(group):
                theirs = {name: column[part] for name, column in state.items()}
                if "first" in state:
                    yield from self._load(agents, theirs)
                else:
                    self._episodes.timing.load(agents, theirs)
                yield
        for change in changes:
            yield from change
            yield
        for agents, _ in self._few_at_a_time(self._simulation.agents, self._stacks_per_slice):
            shared.stacks.replace(agents, self._sensor.observations(agents))
            shared.info["first"][agents] = private.info["first"][agents]
            yield
        self._write.table, self._sensor.stacks = shared, shared.stacks

    def _save(self, agents: np.ndarray) -> State:
        state = {"first": self._write.table.info["first"][agents]}
        for part in (self._simulation, self._episodes, self._sensor):
            state |= part.save(agents)
        return state

    def _load(self, agents: np.ndarray, state: State) -> Work:
        yield from self._simulation.load_in_slices(agents, state)
        for part in (self._episodes, self._sensor):
            part.load(agents, state)
        self._write.table.info["first"][agents] = state["first"]
        self._started[agents] = True

    def _attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        if name not in (known := self._simulation.SPEC.attributes):
            raise invalid(
                f"{self._spec.game.name} has no attribute {name[:80]!r}; "
                f"it has {', '.join(map(repr, known)) or 'none'}"
            )
        return self._simulation.read_attribute(agents, name)

    def _assign(self, agents: np.ndarray, state: State, name: str, values: np.ndarray) -> None:
        old = self._attribute(agents, name)
        if values.shape != old.shape or not np.can_cast(values.dtype, old.dtype):
            raise invalid(f"{name} must be {old.dtype} values in shape {old.shape[1:]} an agent")
        self._simulation.assign_attribute(state, name, values.astype(old.dtype))

    @cached_property
    def _format(self) -> SnapshotFormat:
        example = self._save(self._simulation.agents[:1])
        return SnapshotFormat(self._spec, example, Episodes.state_defaults(), self._simulation)

    def _few_at_a_time(self, rows: Rows, size: int = 0) -> Iterator[tuple[np.ndarray, slice]]:
        """The agents in groups, each with its positions. The default size suits resets."""
        agents = self._simulation.agents[rows]
        size = min(size or self._simulation.resets_per_slice, self._stacks_per_slice)
        for start in range(0, len(agents), size):
            yield agents[start : start + size], slice(start, start + size)


def _within(rows: Rows, part: slice) -> Rows:
    if isinstance(rows, slice):
        return slice(rows.start + part.start, rows.start + part.stop)
    return rows[part]


def _joined(states: list[State]) -> State:
    if len(states) == 1:
        return states[0]
    return {name: np.concatenate([state[name] for state in states]) for name in states[0]}
