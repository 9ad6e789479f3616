"""What a recording holds."""

import zlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

BEFORE_RESET = -1


class Assignment(NamedTuple):
    """An attribute of the simulation, such as "state", that was set after `step` steps.

    `step` is BEFORE_RESET for one that was set earlier and outlasts a reset, such as "gravity".
    """

    step: int
    name: str
    value: np.ndarray


@dataclass(frozen=True, eq=False)
class Episode:
    """One agent's episode. Each array has an entry for every step.

    Attributes:
        actions: for a Dict or Tuple space, numpy records with a field for each leaf.
        periods: the steps' lengths, in ticks.
        delays: None if each step had the option `action_delay`.
        env_id, options: None if they are the recording's.
        action_types: if the steps were played in different precisions, the first step and the
            type of each run of them. `actions` then has a type that holds them all.
        observation_digest: see `add_to_digest`. Format versions 1 and 2 have none.
        world: in a game for several players, all their episodes; this one is `world[player]`.
        unfinished_step: the action and delay of a step that was under way when a world stopped.
    """

    seed: int
    actions: np.ndarray
    periods: np.ndarray
    rewards: np.ndarray
    terminated: bool
    truncated: bool
    _: KW_ONLY
    delays: np.ndarray | None = None
    env_id: str | None = None
    options: dict[str, Any] | None = None
    action_types: tuple[tuple[int, np.dtype], ...] = ()
    reset_options: dict[str, Any] | None = None
    assignments: tuple[Assignment, ...] = ()
    observation_digest: int | None = None
    player: int = 0
    world: tuple["Episode", ...] = field(default=(), repr=False)
    unfinished_step: tuple[int, int] | None = None

    @property
    def score(self) -> float:
        """The sum of the rewards."""
        return float(self.rewards.sum())

    @property
    def cut_short(self) -> bool:
        """Whether the environment was reset or closed before the episode had ended."""
        return not (self.terminated or self.truncated)


@dataclass(frozen=True)
class Recording:
    """The content of a recording file. `tickwire.make(env_id, **options)` makes its environment.

    `damage` has a sentence for each part of the file that could not be read.
    """

    env_id: str
    options: dict[str, Any]
    source: str
    episodes: tuple[Episode, ...]
    damage: tuple[str, ...] = ()


def is_cloned_state(name: str) -> bool:
    """Whether an attribute is a whole Atari console, as `restore_state` sets it."""
    return name.startswith("clone")


def actions_as_played(episode: Episode) -> list[np.ndarray]:
    """The episode's actions in runs, each in the precision in which it was played."""
    if not episode.action_types:
        return [episode.actions]
    starts, types = zip(*episode.action_types, strict=True)
    runs = np.split(episode.actions, starts[1:])
    return [run.astype(dtype) for run, dtype in zip(runs, types, strict=True)]


def joined_actions(runs: Sequence[np.ndarray]) -> dict[str, Any]:
    """The inverse of `actions_as_played`: an episode's `actions` and `action_types`."""
    starts = np.cumsum([0, *map(len, runs[:-1])]).tolist()
    types = tuple(zip(starts, (run.dtype for run in runs), strict=True))
    return {"actions": np.concatenate(runs), "action_types": types if len(runs) > 1 else ()}


def add_to_digest(digest: int, observation: np.ndarray) -> int:
    """The CRC-32 of an episode's observations, after one more. It starts from 0."""
    return zlib.crc32(np.ascontiguousarray(observation).data, digest)
