"""What a recording holds."""

import zlib
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Assignment(NamedTuple):
    """An attribute of the simulation, such as "state", that was set after `step` steps."""

    step: int
    name: str
    value: np.ndarray


@dataclass(frozen=True, eq=False)
class Episode:
    """One agent's episode. Each array has an entry for every step.

    Attributes:
        periods: the steps' lengths, in ticks.
        delays: None if each step had the option `action_delay`.
        env_id, options: None if they are the recording's.
        float32_steps: the steps that were played as float32, if others were played as float64.
        observation_digest: see `add_to_digest`. The play page and older recorders write none.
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
    float32_steps: frozenset[int] = frozenset()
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


def add_to_digest(digest: int, observation: np.ndarray) -> int:
    """The CRC-32 of an episode's observations, after one more. It starts from 0."""
    return zlib.crc32(np.ascontiguousarray(observation).data, digest)
