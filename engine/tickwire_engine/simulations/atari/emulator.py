"""What the Atari simulation asks of an emulator."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from tickwire_engine.simulations.atari.game_info import GameInfo
from tickwire_engine.simulations.atari.pictures import Pictures
from tickwire_engine.simulations.simulation import State


@dataclass(frozen=True)
class Settings:
    """What all the consoles of an emulator share. Each emulator keeps its own."""

    stickiness: float = 0.0
    mode: int | None = None
    difficulty: int | None = None
    max_ticks: int = 2**31 - 1
    shown_ticks: int = 1  # the last so many of each advance will be looked at


class Status(NamedTuple):
    """Where each console stands. The simulation owns the arrays, and its emulator fills them."""

    episode_ticks: np.ndarray  # int32, like the next two
    frame_numbers: np.ndarray
    lives: np.ndarray
    scores: np.ndarray  # float64
    terminated: np.ndarray  # bool, like the rest
    truncated: np.ndarray
    ended: np.ndarray
    had_event: np.ndarray

    @classmethod
    def blank(cls, consoles: int) -> "Status":
        return cls(*(np.zeros(consoles, dtype) for dtype in "iiid????"))


class Emulator(ABC):
    """Some consoles of one game. An `Atari` owns it. `consoles` is always an array of intp."""

    NAME: ClassVar[str]  # as snapshots give it
    # How much work takes about 10 ms.
    TICKS_PER_SLICE: ClassVar[int]
    RESETS_PER_SLICE: ClassVar[int]

    def __init__(self, game_info: GameInfo, settings: Settings, status: Status) -> None:
        self.game_info, self.settings, self.status = game_info, settings, status

    def prepare(self) -> Iterator[None]:
        """Do the slow part of setting up, and yield between its pieces."""
        yield from ()

    @abstractmethod
    def seed(self, consoles: np.ndarray, seeds: list[int]) -> None:
        """Load the game afresh, with 32-bit seeds for sticky actions. A `reset` follows."""

    @abstractmethod
    def reset(self, consoles: np.ndarray) -> None: ...

    @abstractmethod
    def advance(
        self, consoles: np.ndarray, actions: np.ndarray, ticks: np.ndarray, stop_on: frozenset[str]
    ) -> np.ndarray:
        """As `Simulation.advance`, but with the console's own numbers for actions, as uint8."""

    @abstractmethod
    def spend_draws(self, consoles: np.ndarray, ticks: np.ndarray) -> None:
        """Make the sticky draws of ticks that come after an episode's end, and move nothing."""

    @abstractmethod
    def ram(self, consoles: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def screen(self, console: int) -> np.ndarray:
        """A new array of its colour numbers."""

    @abstractmethod
    def write_pictures(
        self,
        consoles: np.ndarray,
        pictures: Pictures,
        pooled: np.ndarray | None,
        out: np.ndarray,
        slots: np.ndarray,
    ) -> None:
        """As `Simulation.write_frames`."""

    @abstractmethod
    def save(self, consoles: np.ndarray) -> State: ...

    @abstractmethod
    def check(self, state: State) -> None:
        """Raises ValueError if a state of the right layout still could not be loaded."""

    @abstractmethod
    def load(self, consoles: np.ndarray, state: State) -> Iterator[None]:
        """Yields between the pieces of long work."""

    @abstractmethod
    def assign_ram(self, state: State, ram: np.ndarray) -> None:
        """Change saved consoles."""
