"""What the rest of the engine asks of a game, and how a game declares itself."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from gymnasium.spaces import Space

from tickwire_engine.errors import InvalidRequest, NotReady
from tickwire_engine.library import writable
from tickwire_engine.options import LONGEST_EPISODE, EffectiveOptions, resolve
from tickwire_engine.sensor.stacks import FrameRings
from tickwire_engine.threads import Slices, Threads, Work

NO_EVENTS: frozenset[str] = frozenset()

IDLE = -1
"""In place of an action: do nothing on these ticks."""

State = dict[str, np.ndarray]
"""Saved agents: each array has them on its first axis. An `object` array holds `bytes`."""


@dataclass(frozen=True)
class Spec:
    """What a kind of simulation declares about itself."""

    family: str  # its label in the metrics, and in the flag that changes `max_agents`
    max_agents: int = 2048  # on one server, over all sessions
    keeps_score: bool = False  # then `info` also has raw_reward and game_over
    # The options that it takes beyond those of every simulation, and the events of `decide_on`.
    options: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    # What a client may read and assign, each with its entry in the saved State.
    attributes: Mapping[str, str] = field(default_factory=dict)
    known_before_reset: tuple[str, ...] = ()  # those of them that can be read at any time
    # Estimates for the limits on memory, without the stack.
    bytes_per_agent: int = 1024
    snapshot_bytes: int = 1024


@dataclass(frozen=True)
class Game:
    """Names one game of a simulation. It can be pickled for another process."""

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
    """What an environment id means."""

    game: Game
    defaults: dict[str, Any]

    def resolve(self, env_id: str, given: dict[str, Any], agents: int) -> EffectiveOptions:
        """The options of a batch. Raises InvalidRequest for one that this game cannot take."""
        spec = self.game.spec
        players = self.game.simulation.count_players(self.game, (self.defaults | given).get("mode"))
        options = resolve(env_id, self.defaults, given, agents, spec.options, players)
        if options.decision_period_max and self.game.simulation.draw is Simulation.draw:
            raise InvalidRequest(f"{env_id} draws no random periods; leave decision_period_max out")
        if unknown := [event for event in options.decide_on if event not in spec.events]:
            remedy = " or ".join(["leave it out", *(f"use {event!r}" for event in spec.events)])
            raise InvalidRequest(f"decide_on={unknown[0]!r} never happens in {env_id}; {remedy}")
        return options


@dataclass(frozen=True)
class Bounds:
    """A Gymnasium `Box` as plain data. `low` and `high` have its dtype and broadcast to it."""

    shape: tuple[int, ...]
    low: np.ndarray
    high: np.ndarray
    padding: np.ndarray | None = None  # what `stack_padding="zero"` fills with, if not zeros
    # A hosted environment's own space. Then `low` and `high` only show how an array holds it.
    space: Space[Any] | None = None


class ActionCodes(Protocol):
    """Turns actions into the whole numbers that a simulation's `advance` takes in their place."""

    @property
    def count(self) -> int: ...

    def encode(self, actions: np.ndarray) -> np.ndarray:
        """An int32 below `count` for each action."""


@dataclass(frozen=True)
class Description:
    """A game as it appears under one set of options."""

    frame: Bounds  # as `write_frames` writes it
    action_space: Space[Any]
    ticks_per_second: float
    picture_shape: tuple[int, ...] | None
    action_names: tuple[str, ...] = ()
    action_codes: ActionCodes | None = None
    players: int = 1  # in each world; agent i is player i % players of world i // players
    settled_options: dict[str, Any] = field(default_factory=dict)  # those left to the game
    emulator: str = ""
    rom_hash: str = ""
    can_save: bool = True
    no_idle_action: str = ""  # if it cannot idle: that fact and the remedy, for a refusal

    @property
    def can_idle(self) -> bool:
        return not self.no_idle_action

    def settle(self, options: EffectiveOptions) -> EffectiveOptions:
        return options.replace(**self.settled_options)


class Look(NamedTuple):
    """Where a step's observations go: into the rings, and from there into the caller's array."""

    rings: FrameRings
    out: np.ndarray
    positions: np.ndarray | None  # of each agent in `out`, if it is not simply the next

    def for_c(self) -> tuple[Any, Any, Any]:
        """The arguments `stacks`, `out` and `positions` of a C function that advances."""
        positions = None if self.positions is None else self.positions.tobytes()
        return self.rings.address, writable(self.out), positions


class Simulation(ABC):
    """A batch of one game. It knows nothing of decisions, stacks or the wire.

    To add a game, write a subclass and add it to `catalogue.SIMULATIONS`. `agents` is always an
    array of intp. A method that gives Slices may start a job on the threads, or be a generator that
    yields after each 10 ms of work, or do its work at once and return `()`.
    """

    SPEC: ClassVar[Spec]

    resets_per_slice = 256
    """How many agents can be reset in about 10 ms of Python. No trajectory depends on it."""

    can_look = False
    """Whether `advance` can also write the observations, which saves a second trip to C."""

    has_fractional_rewards = False
    """Then the order in which rewards are added changes how their sum rounds."""

    minds_unused_ticks = False
    """Whether `forfeit` does anything."""

    def __init__(
        self, game: Game, options: EffectiveOptions, agents: int, threads: Threads
    ) -> None:
        self.threads = threads
        self.players = self.count_players(game, options.mode)
        self.agents = np.arange(agents)
        self.max_ticks = options.max_episode_ticks
        self.unlimited = np.zeros(agents, bool)  # by the reset option NO_TIME_LIMIT
        self.tick_limits = np.full(agents, self.max_ticks, np.int32)
        self.episode_ticks = np.zeros(agents, np.int32)
        self.terminated = np.zeros(agents, bool)
        self.truncated = np.zeros(agents, bool)
        self.ended = np.ones(agents, bool)
        self.lives = np.zeros(agents, np.int32)
        # What the last `advance` brought each agent.
        self.rewards = np.zeros(agents)
        self.ticks_run = np.zeros(agents, np.int32)
        self.had_event = np.zeros(agents, bool)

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
        """Raises InvalidRequest if this game cannot honour the options."""

    @classmethod
    def count_players(cls, game: Game, mode: int | None) -> int:
        """How many agents share each world.

        With several, `seed`, `reset`, `advance` and `load` get a world's players in order.
        A world advances by the fewest ticks of those who have not ended, and the event "departure"
        stops it when a player's episode ends.
        """
        return 1

    @classmethod
    def runs_foreign_code(cls, options: EffectiveOptions) -> bool:
        """Whether it runs code that is not ours, which a server keeps in a process of its own."""
        return False

    @classmethod
    def check_reset_options(cls, options: Mapping[str, Any]) -> None:
        """Raises InvalidRequest unless `reset` can take these."""
        if options:
            raise InvalidRequest(
                f"this game has no reset option {next(iter(options))!r}; leave it out"
            )

    def prepare(self) -> Slices:
        """Do the slow part of setting up."""
        return ()

    def seed(self, agents: np.ndarray, seeds: list[int]) -> Slices:
        """Seed as Gymnasium's `reset(seed=...)` does, if chance plays a part. A `reset` follows."""
        return ()

    @abstractmethod
    def reset(self, agents: np.ndarray, options: Mapping[str, Any] | None) -> Slices:
        """Start new games, with Gymnasium's reset options if it takes any."""

    def reset_error(self, agent: int) -> str:
        """Why this agent's last reset left it terminated, if the reset itself went wrong."""
        return ""

    @abstractmethod
    def advance(
        self,
        agents: np.ndarray,
        actions: np.ndarray,
        ticks: np.ndarray,
        stop_on: frozenset[str],
        look: Look | None,
    ) -> Slices:
        """Apply each action, or IDLE, for its int32 ticks, and fill in `rewards` and `ticks_run`.

        An agent stops on the tick that ends its episode, and one that has ended stays put. With
        events to stop on, it also stops on a tick that has one, and `had_event` says who did.
        Discrete actions come as int32, and the others as an array of objects. `look` is None
        unless the simulation `can_look`.
        """

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A whole number from `low` to `high`, inclusive, from each agent's own generator.

        Only the options `decision_period_max` and `noop_max` need it.
        """
        raise NotImplementedError

    @abstractmethod
    def write_frames(
        self, agents: np.ndarray, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> Slices:
        """Write what each agent senses on this tick to `out[slot]`.

        Where `pooled` is true, it is the maximum with the tick before. That is asked only of a
        simulation that takes the option `max_pool`. `out` is C-contiguous.
        """

    def pictures(self, agents: np.ndarray) -> np.ndarray:
        """What a person would see, in RGB."""
        raise NotReady("this game draws no pictures")

    def forfeit(self, agents: np.ndarray, ticks: np.ndarray) -> None:
        """Let the ticks pass that were left of a period when the episode ended."""
        return

    def info(self, agents: np.ndarray) -> dict[str, np.ndarray]:
        """New arrays for the keys that it adds to `info`."""
        return {}

    def set_unlimited(self, agents: np.ndarray, unlimited: np.ndarray | bool) -> None:
        self.unlimited[agents] = unlimited
        self.tick_limits[agents] = self._tick_limits_for(unlimited)

    def state_defaults(self) -> State:
        """One agent's values for the entries that older snapshots lack."""
        return {"unlimited": np.zeros(1, bool)}

    def save(self, agents: np.ndarray) -> State:
        return {
            "unlimited": self.unlimited[agents],
            "episode_ticks": self.episode_ticks[agents],
            "terminated": self.terminated[agents],
            "truncated": self.truncated[agents],
        }

    def check(self, state: State) -> None:
        """Raises ValueError if a state of the right layout still could not be loaded."""
        ticks, limits = state["episode_ticks"], self._tick_limits_for(state["unlimited"])
        if (ticks < 0).any() or ((ticks >= limits) != state["truncated"]).any():
            raise ValueError("its tick count is impossible")

    def load(self, agents: np.ndarray, state: State) -> None:
        self.set_unlimited(agents, state["unlimited"])
        self.episode_ticks[agents] = state["episode_ticks"]
        self.terminated[agents] = state["terminated"]
        self.truncated[agents] = state["truncated"]
        self.ended[agents] = state["terminated"] | state["truncated"]

    def load_in_slices(self, agents: np.ndarray, state: State) -> Slices:
        """Override this instead of `load` if loading can be slow."""
        self.load(agents, state)
        return ()

    def convert(self, emulator: str, entries: State) -> Work[State]:
        """From one agent that another emulator saved, the entries that this one needs instead.

        Neither has an axis for agents. Raises ValueError, worded to follow "the snapshot".
        """
        yield from ()
        raise ValueError(
            f"is from the emulator {emulator[:80]}, which this Tickwire lacks; "
            "restore it with the version that made it"
        )

    def read_attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        """One of the Spec's attributes."""
        return self.save(agents)[self.SPEC.attributes[name]]

    def assign_attribute(self, state: State, name: str, values: np.ndarray) -> None:
        """Change saved agents. The values have the shape and type of `read_attribute`."""
        state[self.SPEC.attributes[name]] = values

    def close(self) -> None:
        return

    def _tick_limits_for(self, unlimited: np.ndarray | bool) -> np.ndarray | int:
        if "max_episode_ticks" in self.SPEC.options:  # the game's own limit, not a wrapper's
            return self.max_ticks
        return np.where(unlimited, LONGEST_EPISODE, self.max_ticks)

    def _settle(self, agents: np.ndarray | int, episode_ticks: Any, terminated: Any) -> None:
        """Record where agents stand. This is the one place that applies the tick limit."""
        self.episode_ticks[agents] = episode_ticks
        self.terminated[agents] = terminated
        self.truncated[agents] = truncated = episode_ticks >= self.tick_limits[agents]
        self.ended[agents] = terminated | truncated


def blobs(values: list[bytes]) -> np.ndarray:
    """An entry of a State for byte strings of any length."""
    array = np.empty(len(values), object)
    array[:] = values
    return array
