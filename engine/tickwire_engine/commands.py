"""Everything that a batch can be asked to do, as plain data.

`rows` names some of the batch's agents. Each array has an entry for each of them, in that order.

Where players share a world, a command that plays, saves or restores agents names all the players
of each world, in order. `decision/worlds.py` says what a step then does.
"""

from typing import Any, NamedTuple

import numpy as np

from tickwire_engine.rows import EVERYONE, Rows

NO_TIME_LIMIT = "no_time_limit"
"""A reset option of every game. If it is true, the agents play as without Gymnasium's `TimeLimit`
until their next Reset. A limit that belongs to the game itself, as in Atari, stays."""


class Reset(NamedTuple):
    """Opens episodes, and gives an Outcome. An agent's first reset needs a seed."""

    rows: Rows = EVERYONE
    seeds: np.ndarray | None = None  # each a Python int, or None
    options: dict[str, Any] | None = None  # Gymnasium's reset options


class Step(NamedTuple):
    """Takes agents to their next decision, and gives an Outcome."""

    rows: Rows
    actions: np.ndarray
    periods: np.ndarray | None = None  # for this step only; one value may stand for all
    delays: np.ndarray | None = None  # likewise


class StepOrIdle(NamedTuple):
    """A Step of worlds, in which a player whose action is IDLE lets one period pass without any."""

    rows: Rows
    actions: np.ndarray
    periods: np.ndarray | None = None
    delays: np.ndarray | None = None


class Truncate(NamedTuple):
    """Ends the episode of every player who is still in these worlds, and gives an Outcome."""

    rows: Rows = EVERYONE


class Rollout(NamedTuple):
    """Several steps, on the first axis of each array.

    Its Outcome has every agent of each step in turn. Without autoreset it takes one agent, and
    stops at the end of the episode.
    """

    rows: Rows
    actions: np.ndarray
    periods: np.ndarray | None = None  # of shape (steps, agents), or one value for all
    delays: np.ndarray | None = None  # likewise


class SetPeriods(NamedTuple):
    """Fixes the periods of later steps."""

    rows: Rows
    periods: np.ndarray


class Restore(NamedTuple):
    """Loads snapshots, and gives the Outcome of their moment. One snapshot may stand for all."""

    rows: Rows
    snapshots: np.ndarray  # of bytes
    check_only: bool = False  # then it is only refused or not, and gives None


class Set(NamedTuple):
    """Assigns the simulation's attributes, and gives an Outcome as Restore does."""

    rows: Rows
    values: dict[str, np.ndarray]


class Get(NamedTuple):
    """Gives a dictionary with an array for each of these attributes of the simulation."""

    rows: Rows
    names: tuple[str, ...]


class Snapshot(NamedTuple):
    """Gives a list of snapshots: as if these attributes had been set, which changes no agent."""

    rows: Rows = EVERYONE
    assign: dict[str, np.ndarray] | None = None


class Observe(NamedTuple):
    """Gives an array of the current observations."""

    rows: Rows = EVERYONE


class Render(NamedTuple):
    """Gives a list of pictures."""

    rows: Rows = EVERYONE


Change = Reset | Step | StepOrIdle | Truncate | Rollout | SetPeriods | Restore | Set
Command = Change | Get | Snapshot | Observe | Render
CHANGE_TIMING = (Restore, SetPeriods)
"""The commands after which an agent may have another period, offset or delay."""


def is_change(command: Command) -> bool:
    """Whether it changes agents. Repeating a batch's changes in order rebuilds the batch."""
    return isinstance(command, Change) and not getattr(command, "check_only", False)
