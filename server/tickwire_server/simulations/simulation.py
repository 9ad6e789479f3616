"""What the rest of the server asks of a game."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from tickwire._shared.rows import Rows
from tickwire_server.options import EffectiveOptions

State = dict[str, np.ndarray]
"""Saved agents: each array has them on its first axis. An `object` array holds `bytes`."""


@dataclass(frozen=True)
class Game:
    family: str
    name: str
    idle_action: Any = None  # what the operator named for a Gymnasium environment


@dataclass(frozen=True)
class Bounds:
    """A Gymnasium `Box`. `low` and `high` have its dtype and broadcast to its shape."""

    shape: tuple[int, ...]
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Description:
    """A game as it appears under one set of options, before any screen processing."""

    frame: Bounds
    actions: tuple[str, ...] | Bounds
    ticks_per_second: float
    picture_shape: tuple[int, ...] | None
    info: dict[str, str] = field(default_factory=dict)  # the dtype of each key of `info()`
    emulator: str = ""
    rom_hash: str = ""
    can_save: bool = True


class Simulation(ABC):
    """A batch of one game. It knows nothing of decisions, stacks or the wire."""

    RESETS_PER_SLICE: ClassVar[int] = 1
    """How many agents to reset before a worker turns to other sessions."""

    palette: np.ndarray | None = None
    """If set, `frames` gives indices into it. That is only for screens that will be resized."""

    minds_unused_ticks = thinks_ahead = False
    """Whether `forfeit` and `think_ahead` do anything."""

    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        self.agents = np.arange(agents)
        self.max_ticks = options.max_episode_ticks
        self.episode_ticks = np.zeros(agents, np.int32)
        self.terminated = np.zeros(agents, bool)
        self.truncated = np.zeros(agents, bool)
        self.ended = np.ones(agents, bool)

    @classmethod
    @abstractmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        """Raises a Refusal if this game cannot honour the options."""

    def load_next(self) -> bool:
        """Do one slow part of setting up, and say whether any is left."""
        return False

    def steps_per_slice(self, period: int) -> int:
        """How many agents to step before a worker turns to other sessions."""
        return max(1, 64 // period)

    @abstractmethod
    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        """Seed as Gymnasium's `reset(seed=...)` does. A `reset` follows."""

    @abstractmethod
    def reset(self, agents: np.ndarray) -> None:
        """Start new games."""

    @abstractmethod
    def advance(self, rows: Rows, actions: np.ndarray | None, ticks: np.ndarray) -> np.ndarray:
        """Apply each action (None: idle) for its ticks, and return the summed rewards.

        An agent stops on the tick that ends its episode, and one that has ended stays put.
        """

    @abstractmethod
    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A whole number from `low` to `high`, inclusive, from each agent's own generator."""

    @abstractmethod
    def frames(self, rows: Rows) -> np.ndarray:
        """A new array of what each agent senses on this tick."""

    @abstractmethod
    def pictures(self, rows: Rows) -> np.ndarray:
        """What a person would see, in RGB."""

    def think_ahead(self) -> Iterator[None]:
        """Use the time until the next step, without changing what any step gives.

        It yields before each part of the work, and may be abandoned there.
        """
        yield from ()

    def forfeit(self, agents: np.ndarray, ticks: np.ndarray) -> None:
        """Let the ticks pass that were left of a period when the episode ended."""
        return

    def info(self, rows: Rows) -> dict[str, np.ndarray]:
        return {}

    def save(self, agents: np.ndarray) -> State:
        return {
            "episode_ticks": self.episode_ticks[agents],
            "terminated": self.terminated[agents],
            "truncated": self.truncated[agents],
        }

    def check(self, state: State) -> None:
        """Raises ValueError if a state of the right layout still could not be loaded."""
        ticks = state["episode_ticks"]
        if (ticks < 0).any() or ((ticks >= self.max_ticks) != state["truncated"]).any():
            raise ValueError("its tick count is impossible")

    def load(self, agents: np.ndarray, state: State) -> None:
        self.episode_ticks[agents] = state["episode_ticks"]
        self.terminated[agents] = state["terminated"]
        self.truncated[agents] = state["truncated"]
        self.ended[agents] = state["terminated"] | state["truncated"]

    def close(self) -> None:
        return

    def _settle(self, rows: Rows | int, episode_ticks: Any, terminated: Any) -> None:
        """Record where agents stand. This is the one place that applies the tick limit."""
        self.episode_ticks[rows] = episode_ticks
        self.terminated[rows] = terminated
        self.truncated[rows] = truncated = episode_ticks >= self.max_ticks
        self.ended[rows] = terminated | truncated


def blobs(values: list[bytes]) -> np.ndarray:
    """An entry of a State for byte strings of any length."""
    array = np.empty(len(values), object)
    array[:] = values
    return array
