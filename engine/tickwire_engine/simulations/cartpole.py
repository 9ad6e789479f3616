"""Gymnasium's CartPole, bit for bit. Its equations are in core/cartpole/cartpole.c."""

import ctypes
import math
from collections.abc import Mapping

import numpy as np

from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import Rows
from tickwire_engine.simulations.cartpole_library import Batch, library
from tickwire_engine.simulations.generators import Generators
from tickwire_engine.simulations.simulation import (
    Bounds,
    Description,
    Entry,
    Game,
    Simulation,
    Spec,
    State,
)
from tickwire_server.refusal import invalid

TICK_SECONDS = 0.02
TRACK_END = 2.4
FALLEN_ANGLE = 12 * 2 * math.pi / 360
START_SPREAD = 0.05
PICTURE_SHAPE = (400, 600, 3)
_POLE_LENGTH = 1.0
_AGENTS_PER_SLICE = 32_768


def _start_range(options: Mapping[str, float] | None) -> tuple[float, float]:
    given = options or {}
    return given.get("low", -START_SPREAD), given.get("high", START_SPREAD)


class CartPole(Simulation):
    """The carts of one shard, in the front process if they are few, and else in a worker."""

    SPEC = Spec(
        family="cartpole",
        max_agents=262_144,
        options=("sutton_barto_reward",),
        events=("reward",),
        attributes={"state": "physics", "generator": "start_generator"},
        # A trip to a worker costs as much as stepping thousands of carts.
        agents_in_front=8192,
        agents_per_worker=4096,
        bytes_per_agent=400,
        snapshot_bytes=700,
    )
    ticks_per_slice = 4 * _AGENTS_PER_SLICE
    resets_per_slice = 1024

    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        super().__init__(game, options, agents)
        self._carts = np.zeros((agents, 4))  # x, speed, angle, spin
        self._cos, self._sin, self._ticks_run = np.zeros((3, agents))
        self._starts = Generators(agents)
        self._periods = Generators(agents)
        self._only_falls_count = options.sutton_barto_reward
        self._library = library()
        arrays = (self._carts, self.episode_ticks, self.terminated, self.truncated, self.ended)
        addresses = [each.ctypes.data for each in (*arrays, self._cos, self._sin, self._ticks_run)]
        self._batch = ctypes.pointer(
            Batch(*addresses, TICK_SECONDS, TRACK_END, FALLEN_ANGLE, self.max_ticks)
        )

    @classmethod
    def ids(cls) -> dict[str, Entry]:
        return {
            env_id: Entry(cls.game("CartPole"), {"decision_period": 1, "max_episode_ticks": limit})
            for env_id, limit in (("CartPole-v0", 200), ("CartPole-v1", 500))
        }

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        high = np.array([TRACK_END * 2, np.inf, FALLEN_ANGLE * 2, np.inf], np.float32)
        return Description(
            Bounds((4,), -high, high), ("LEFT", "RIGHT"), 1 / TICK_SECONDS, PICTURE_SHAPE
        )

    @classmethod
    def check_reset_options(cls, options: Mapping[str, float]) -> None:
        if unknown := sorted(set(options) - {"low", "high"}):
            raise invalid(f"CartPole has no reset option {unknown[0]!r}; use 'low' and 'high'")
        low, high = _start_range(options)
        if not 0 <= high - low < math.inf:
            raise invalid(f"low={low} and high={high} must be finite, and low at most high")

    def agents_per_slice(self, period: int) -> int:
        return _AGENTS_PER_SLICE

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        self._starts.seed(agents, seeds)
        self._periods.fork(agents, self._starts)

    def reset(self, agents: np.ndarray, options: Mapping[str, float] | None) -> None:
        low, high = _start_range(options)
        self._carts[agents] = low + (high - low) * self._starts.random(agents, 4)
        self._settle(agents, 0, False)

    def advance(
        self, rows: Rows, actions: np.ndarray, ticks: np.ndarray, stop_on: frozenset[str]
    ) -> np.ndarray:
        if stop_on and not self._only_falls_count:
            ticks = np.minimum(ticks, 1)
        count = len(ticks)
        some = self._batch, self.agents[rows].tobytes(), count
        work = actions.tobytes(), ticks.astype(np.int32, copy=False).tobytes()
        self._ticks_run[:count] = 0
        more = True
        # With the rest in C, a step of 32,768 carts takes 1.4 ms, against 2.6 ms all in numpy.
        while more:
            angles = self._carts[rows, 2]
            np.cos(angles, self._cos[:count])
            np.sin(angles, self._sin[:count])
            more = self._library.tick_carts(*some, *work)
        rewards = self._ticks_run[:count].copy()
        if self._only_falls_count:
            rewards = np.where((rewards > 0) & self.terminated[rows], -1.0, 0.0)
        if stop_on:
            self.had_event[rows] = rewards != 0
        return rewards

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self._periods.whole_numbers(agents, low, high)

    def write_frames(
        self, rows: Rows, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> None:
        some = self._batch, self.agents[rows].tobytes(), len(slots)
        self._library.write_carts(*some, out.ctypes.data, slots.tobytes())

    def pictures(self, rows: Rows) -> np.ndarray:
        return np.stack([_picture(x, angle) for x, _, angle, _ in self._carts[rows]])

    def save(self, agents: np.ndarray) -> State:
        return super().save(agents) | {
            "physics": self._carts[agents],
            "start_generator": self._starts.words[agents],
            "period_generator": self._periods.words[agents],
        }

    def check(self, state: State) -> None:
        super().check(state)
        if not np.isfinite(state["physics"]).all():
            raise ValueError("its cart is in an impossible state")

    def load(self, agents: np.ndarray, state: State) -> None:
        super().load(agents, state)
        self._carts[agents] = state["physics"]
        self._starts.words[agents] = state["start_generator"]
        self._periods.words[agents] = state["period_generator"]

    def read_attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        values = super().read_attribute(agents, name)
        # The last two words of a generator hold a spare 32-bit draw, which a cart never makes.
        return np.pad(values, ((0, 0), (0, 2))) if name == "generator" else values

    def assign_attribute(self, state: State, name: str, values: np.ndarray) -> None:
        super().assign_attribute(state, name, values[:, :4])


def _picture(x: float, angle: float) -> np.ndarray:
    height, width, _ = PICTURE_SHAPE
    scale, track = width / (2 * TRACK_END), 300
    picture = np.full(PICTURE_SHAPE, 255, np.uint8)
    picture[track] = 0
    # Only this band of rows can hold the cart or the pole.
    top, bottom = track - 140, min(track + 20, height)
    band = picture[top:bottom]
    right = np.arange(width, dtype=np.float32) - np.float32(width / 2 + x * scale)
    up = (track - np.arange(top, bottom, dtype=np.float32))[:, None]
    band[(abs(right) <= 25) & (abs(up) <= 15)] = (40, 44, 52)
    up = up - 8
    along = right * math.sin(angle) + up * math.cos(angle)
    across = right * math.cos(angle) - up * math.sin(angle)
    band[(abs(across) <= 5) & (along >= -5) & (along <= _POLE_LENGTH * scale - 5)] = (214, 143, 72)
    band[right * right + up * up <= 25] = (96, 125, 214)
    return picture
