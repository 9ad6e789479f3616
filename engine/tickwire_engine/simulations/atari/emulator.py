"""What the Atari simulation asks of an emulator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from tickwire_engine.simulations.atari.game_info import GameInfo
from tickwire_engine.simulations.atari.pictures import Pictures
from tickwire_engine.simulations.simulation import Look, State
from tickwire_engine.threads import Slices, Threads


@dataclass(frozen=True)
class Settings:
    """What all the consoles of an emulator share. Each emulator keeps its own."""

    stickiness: float = 0.0
    mode: int | None = None
    difficulty: int | None = None
    max_ticks: int = 2**31 - 1
    shown_ticks: int = 1  # how many ticks at the end of an advance make the picture
    players: int = 1  # at each console
    absent_input: int = 0  # what the console plays for a player who has left its game


class Status(NamedTuple):
    """Where each console stands. The simulation owns the arrays, and its emulator fills them."""

    episode_ticks: np.ndarray  # int32, like the next three
    frame_numbers: np.ndarray
    lives: np.ndarray
    ticks_run: np.ndarray
    rewards: np.ndarray  # float64, like the next
    scores: np.ndarray
    terminated: np.ndarray  # bool, like the rest
    truncated: np.ndarray
    ended: np.ndarray
    had_event: np.ndarray

    @classmethod
    def blank(cls, consoles: int) -> "Status":
        return cls(*(np.zeros(consoles, dtype) for dtype in "iiiidd????"))


class Emulator(ABC):
    """Some consoles of one game. `consoles` is always an array of intp.

    Where a console has several players, `consoles` and the status have an entry for each player.
    """

    NAME: ClassVar[str]  # as snapshots give it
    RESETS_PER_SLICE: ClassVar[int]
    CAN_LOOK: ClassVar[bool]

    def __init__(
        self,
        game_info: GameInfo,
        settings: Settings,
        status: Status,
        pictures: Pictures | None = None,
        threads: Threads | None = None,
    ) -> None:
        """Without `pictures`, a frame is the console's RAM."""
        self.game_info, self.settings, self.status = game_info, settings, status
        self.pictures, self.threads = pictures, threads or Threads(1)

    def prepare(self) -> Slices:
        """Do the slow part of setting up."""
        return ()

    @abstractmethod
    def seed(self, consoles: np.ndarray, seeds: list[int]) -> Slices:
        """Load the game afresh, with 32-bit seeds for sticky actions. A `reset` follows."""

    @abstractmethod
    def reset(self, consoles: np.ndarray) -> Slices: ...

    @abstractmethod
    def advance(
        self,
        consoles: np.ndarray,
        actions: np.ndarray,
        ticks: np.ndarray,
        stop_on: frozenset[str],
        look: Look | None = None,
    ) -> Slices:
        """As `Simulation.advance`, but with the console's own numbers for actions, as uint8."""

    @abstractmethod
    def spend_draws(self, consoles: np.ndarray, ticks: np.ndarray) -> None:
        """Make the sticky draws of ticks that come after an episode's end, and move nothing."""

    @abstractmethod
    def ram(self, consoles: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def screen(self, console: int) -> np.ndarray:
        """A new array of its colour numbers."""

    def coloured_screens(self, consoles: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """A new array of their screens. `colours` is the game's `rgb` or `gray`."""
        return colours.take([self.screen(console) for console in consoles.tolist()], axis=0)

    @abstractmethod
    def write_frames(
        self,
        consoles: np.ndarray,
        pooled: np.ndarray | None,
        out: np.ndarray,
        slots: np.ndarray,
    ) -> Slices:
        """As `Simulation.write_frames`."""

    @abstractmethod
    def save(self, consoles: np.ndarray) -> State: ...

    @abstractmethod
    def check(self, state: State) -> None:
        """Raises ValueError if a state of the right layout still could not be loaded."""

    @abstractmethod
    def load(self, consoles: np.ndarray, state: State) -> Slices: ...

    @abstractmethod
    def assign_ram(self, state: State, ram: np.ndarray) -> None:
        """Change saved consoles."""

    @abstractmethod
    def clone(self, console: int, with_rng: bool) -> bytes:
        """As ale-py's `cloneState`. `clones.py` has the format."""

    @abstractmethod
    def assign_clone(self, state: State, row: int, clone: bytes) -> None:
        """As ale-py's `restoreState`, on a saved console. Raises ValueError."""
