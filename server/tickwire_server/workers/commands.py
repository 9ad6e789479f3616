"""Everything that the front process can ask of a shard.

Commands are plain data, so a list of them can rebuild a shard. Most are the arguments of one method
of `Agents`, in order. `rows` counts within the shard.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import Rows
from tickwire_engine.simulations.simulation import Description, Game


@dataclass(frozen=True)
class SessionSpec:
    """A whole session's fixed facts. The front process makes it, and each shard gets a copy."""

    game: Game
    options: EffectiveOptions
    description: Description
    agents: int
    autoreset: Literal["disabled", "next_step", "same_step"]


class Open(NamedTuple):
    """Makes a shard's agents. It comes with the session's table."""

    spec: SessionSpec
    agents: range  # the session's agents that live in this shard


class Reset(NamedTuple):
    """Opens episodes."""

    rows: Rows
    seeds: np.ndarray  # each a Python int, or None
    wire: int
    options: dict[str, float] | None


class Step(NamedTuple):
    """Takes agents to their next decision."""

    rows: Rows
    actions: np.ndarray
    periods: np.ndarray | None
    delays: np.ndarray | None
    wire: int
    replace_stacks: bool


class Rollout(NamedTuple):
    """Steps, on the first axis of each array. It comes with a table for all their outcomes."""

    rows: Rows
    actions: np.ndarray
    periods: np.ndarray | None
    delays: np.ndarray | None
    wire: int
    replace_stacks: bool
    positions: Rows  # of these agents among the request's
    width: int  # how many agents the request names

    def steps(self) -> Iterator[Step]:
        for step, actions in enumerate(self.actions):
            periods = None if self.periods is None else self.periods[step]
            delays = None if self.delays is None else self.delays[step]
            replace = self.replace_stacks and not step
            yield Step(self.rows, actions, periods, delays, self.wire, replace)


class SetPeriods(NamedTuple):
    """Fixes the periods of later steps."""

    rows: Rows
    periods: np.ndarray


class Restore(NamedTuple):
    """Loads snapshots that have passed CheckSnapshots."""

    rows: Rows
    snapshots: np.ndarray
    wire: int


class CheckSnapshots(NamedTuple):
    """Is refused unless all of these could be restored."""

    snapshots: np.ndarray


class Snapshot(NamedTuple):
    """Asks for each agent's snapshot, as if it had these attributes."""

    rows: Rows
    assign: dict[str, np.ndarray] | None = None


class ReadAttributes(NamedTuple):
    """Asks for an array of each attribute."""

    rows: Rows
    names: list[str]


class Observe(NamedTuple):
    """Asks for the agents' whole stacks, as a list of groups."""

    rows: Rows


class Render(NamedTuple):
    """Asks for each agent's picture."""

    rows: Rows


class Checkpoint(NamedTuple):
    """Asks for all that a Rebuild needs to come back to this moment."""


class Rebuild(NamedTuple):
    """In a new worker: returns to a checkpoint, and repeats the changes since."""

    checkpoint: Any
    changes: "list[Command]"


CHANGES = frozenset({Reset, Step, Rollout, SetPeriods, Restore})
"""The only commands that change an agent."""

Command = (
    Open
    | Reset
    | Step
    | Rollout
    | SetPeriods
    | Restore
    | CheckSnapshots
    | Snapshot
    | ReadAttributes
    | Observe
    | Render
    | Checkpoint
    | Rebuild
)
