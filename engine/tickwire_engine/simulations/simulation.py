"""What the rest of the server asks of a game, and how a game declares itself."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from tickwire.v1.status import Code
from tickwire_engine.options import EffectiveOptions, resolve
from tickwire_engine.rows import Rows
from tickwire_server.refusal import Refusal, invalid

IDLE = -1
"""In place of an action: do nothing on these ticks."""

State = dict[str, np.ndarray]
"""Saved agents: each array has them on its first axis. An `object` array holds `bytes`."""


@dataclass(frozen=True)
class Spec:
    """What a kind of simulation declares about itself. Its class owns it, in every process."""

    family: str  # its label in the metrics, and in the flag that changes `max_agents`
    max_agents: int = 2048  # on one server, over all sessions
    # The options that it takes beyond those of every simulation, and the events of `decide_on`.
    options: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    info: Mapping[str, str] = field(default_factory=dict)  # the dtype of each key of `info()`
    # What a client may read and assign, each with its entry in the saved State.
    attributes: Mapping[str, str] = field(default_factory=dict)
    # So many may be stepped by the front process itself, over all sessions.
    agents_in_front: int = 0
    # A session is spread over workers in blocks of at least so many agents.
    agents_per_worker: int = 1
    # It runs code that is not ours, which may be slow or crash, so it gets workers of its own.
    foreign_code: bool = False
    # Estimates for the server's limits, without the stack.
    bytes_per_agent: int = 1024
    snapshot_bytes: int = 1024


@dataclass(frozen=True)
class Game:
    """Names one game of a simulation. The catalogue makes it, and workers get copies."""

    class_path: str  # "module:Class", which a process imports only when it needs it
    name: str
    details: Any = field(default=None, compare=False)  # for the simulation's own use

    @property
    def simulation(self) -> type["Simulation"]:
        found: type[Simulation] = pkgutil.resolve_name(self.class_path)
        return found

    @property
    def spec(self) -> Spec:
        return self.simulation.SPEC


@dataclass(frozen=True)
class Entry:
    """What an environment id means. The catalogue holds them, in the front process."""

    game: Game
    defaults: dict[str, Any]

    def resolve(self, env_id: str, given: dict[str, Any], agents: int) -> EffectiveOptions:
        """The options of a session. Raises a Refusal for one that this game cannot take."""
        spec = self.game.spec
        options = resolve(env_id, self.defaults, given, agents, spec.options)
        if options.decision_period_max and self.game.simulation.draw is Simulation.draw:
            raise invalid(f"{env_id} draws no random periods; leave decision_period_max out")
        if unknown := [event for event in options.decide_on if event not in spec.events]:
            remedy = " or ".join(["leave it out", *(f"use {event!r}" for event in spec.events)])
            raise invalid(f"decide_on={unknown[0]!r} never happens in {env_id}; {remedy}")
        return options


@dataclass(frozen=True)
class Bounds:
    """A Gymnasium `Box` as plain data. `low` and `high` have its dtype and broadcast to it."""

    shape: tuple[int, ...]
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Description:
    """A game as it appears under one set of options. A session and its shards share it."""

    frame: Bounds  # as `write_frames` writes it
    actions: tuple[str, ...] | Bounds
    ticks_per_second: float
    picture_shape: tuple[int, ...] | None
    optional_info: dict[str, str] = field(default_factory=dict)  # added to the Spec's by options
    settled_options: dict[str, Any] = field(default_factory=dict)  # those left to the game
    emulator: str = ""
    rom_hash: str = ""
    can_save: bool = True
    no_idle_action: str = ""  # if it cannot idle: that fact and the remedy, for a refusal

    @property
    def can_idle(self) -> bool:
        return not self.no_idle_action

    def settle(self, options: EffectiveOptions) -> EffectiveOptions:
        return options.model_copy(update=self.settled_options)


class Simulation(ABC):
    """A batch of one game. It knows nothing of decisions, stacks or the wire.

    A shard's `Agents` owns it, in whichever process runs that shard. To add a game, write a
    subclass and add it to `catalogue.SIMULATIONS`.
    """

    SPEC: ClassVar[Spec]

    # How much work takes about 10 ms, after which the process turns to other sessions. No
    # trajectory depends on these.
    ticks_per_slice = 256
    resets_per_slice = 16

    has_fractional_rewards = False
    """Then it is advanced one tick at a time, so that slices cannot change how a sum rounds."""

    minds_unused_ticks = False
    """Whether `forfeit` does anything."""

    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        self.agents = np.arange(agents)
        self.max_ticks = options.max_episode_ticks
        self.episode_ticks = np.zeros(agents, np.int32)
        self.terminated = np.zeros(agents, bool)
        self.truncated = np.zeros(agents, bool)
        self.ended = np.ones(agents, bool)
        self.had_event = np.zeros(agents, bool)
        self.lives = np.zeros(agents, np.int32)

    @classmethod
    def game(cls, name: str, details: Any = None) -> Game:
        return Game(f"{cls.__module__}:{cls.__name__}", name, details)

    @classmethod
    @abstractmethod
    def ids(cls) -> dict[str, Entry]:
        """Its environment ids. Each has a default `decision_period` and `max_episode_ticks`."""

    @classmethod
    @abstractmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        """Runs in the front process. Raises a Refusal if this game cannot honour the options."""

    @classmethod
    def is_safe_in_front(cls, options: EffectiveOptions) -> bool:
        """False if these options bring in code that could crash or hang the front process."""
        return True

    @classmethod
    def check_reset_options(cls, options: Mapping[str, float]) -> None:
        """Raises a Refusal unless `reset` can take these."""
        if options:
            raise invalid(f"this game has no reset option {next(iter(options))!r}; leave it out")

    def prepare(self) -> Iterator[None]:
        """Do the slow part of setting up, and yield between its pieces."""
        yield from ()

    def agents_per_slice(self, period: int) -> int:
        return max(1, self.ticks_per_slice // period)

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        """Seed as Gymnasium's `reset(seed=...)` does, if chance plays a part. A `reset` follows."""
        return

    @abstractmethod
    def reset(self, agents: np.ndarray, options: Mapping[str, float] | None) -> None:
        """Start new games, with Gymnasium's reset options if it takes any."""

    def reset_error(self, agent: int) -> str:
        """Why this agent's last reset left it terminated, if the reset itself went wrong."""
        return ""

    @abstractmethod
    def advance(
        self, rows: Rows, actions: np.ndarray, ticks: np.ndarray, stop_on: frozenset[str]
    ) -> np.ndarray:
        """Apply each action, or IDLE, for its ticks, and return a new array of summed rewards.

        An agent stops on the tick that ends its episode, and one that has ended stays put. With
        events to stop on, it also stops on a tick that has one, and `had_event[rows]` says who did.
        Discrete actions come as int32, and the others as an array of objects.
        """

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A whole number from `low` to `high`, inclusive, from each agent's own generator.

        Only the options `decision_period_max` and `noop_max` need it.
        """
        raise NotImplementedError

    @abstractmethod
    def write_frames(
        self, rows: Rows, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> None:
        """Write what each agent senses on this tick to `out[slot]`.

        Where `pooled` is true, it is the maximum with the tick before. That is asked only of a
        simulation that takes the option `max_pool`. `out` is C-contiguous.
        """

    def pictures(self, rows: Rows) -> np.ndarray:
        """What a person would see, in RGB."""
        raise Refusal(Code.FAILED_PRECONDITION, "this game draws no pictures")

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

    def load_in_slices(self, agents: np.ndarray, state: State) -> Iterator[None]:
        """Override this instead of `load` if loading can be slow, and yield between its pieces."""
        self.load(agents, state)
        return iter(())

    def convert(self, emulator: str, entries: State) -> Generator[None, None, State]:
        """From one agent that another emulator saved, the entries that this one needs instead.

        Neither has an axis for agents. Raises ValueError, worded to follow "the snapshot".
        """
        yield from ()
        raise ValueError(
            f"is from the emulator {emulator[:80]}, which this server lacks; "
            "restore it on a server like the one that made it"
        )

    def read_attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        """One of the Spec's attributes."""
        return self.save(agents)[self.SPEC.attributes[name]]

    def assign_attribute(self, state: State, name: str, values: np.ndarray) -> None:
        """Change saved agents. The values have the shape and type of `read_attribute`."""
        state[self.SPEC.attributes[name]] = values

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
