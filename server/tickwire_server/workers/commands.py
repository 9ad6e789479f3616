"""Everything that the front process can ask of a shard: the agents of one session in one worker.

Commands are plain data, so a list of them can rebuild a shard. `rows` counts within the shard.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tickwire._shared.rows import Rows
from tickwire_server.options import EffectiveOptions
from tickwire_server.simulations.simulation import Description, Game, State


@dataclass(frozen=True)
class SessionSpec:
    """A whole session's fixed facts."""

    game: Game
    options: EffectiveOptions
    description: Description
    agents: int
    autoreset: Literal["disabled", "next_step", "same_step"]


class Describe(NamedTuple):
    game: Game
    options: EffectiveOptions


class Open(NamedTuple):
    spec: SessionSpec
    agents: range  # the session's agents that live in this shard


class Close(NamedTuple):
    pass


class Reset(NamedTuple):
    rows: Rows
    seeds: np.ndarray  # each a Python int, or None
    wire: int
    options: dict[str, float] | None = None  # Gymnasium's, for this one reset


class Step(NamedTuple):
    rows: Rows
    actions: np.ndarray
    periods: np.ndarray | None
    wire: int
    replace_stacks: bool
    delays: np.ndarray | None = None


class SetPeriods(NamedTuple):
    rows: Rows
    periods: np.ndarray


class Restore(NamedTuple):
    rows: Rows
    snapshots: np.ndarray
    wire: int


class CheckSnapshots(NamedTuple):
    rows: Rows
    snapshots: np.ndarray


class Snapshot(NamedTuple):
    rows: Rows
    assign: dict[str, np.ndarray] | None = None


class ReadAttributes(NamedTuple):
    rows: Rows
    names: list[str]


class Observe(NamedTuple):
    rows: Rows


class Render(NamedTuple):
    rows: Rows


class Checkpoint(NamedTuple):
    pass


Change = Reset | Step | SetPeriods | Restore
"""The only commands that change an agent."""

Saved = list[tuple[np.ndarray, State]]
"""What a Checkpoint returns: groups of agents with their state."""


class Rebuild(NamedTuple):
    checkpoint: Saved
    changes: list[Change]


Command = (
    Describe
    | Open
    | Close
    | Change
    | CheckSnapshots
    | Snapshot
    | ReadAttributes
    | Observe
    | Render
    | Checkpoint
    | Rebuild
)
