"""Gymnasium's CartPole, bit for bit, as one numpy computation over the batch."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tickwire._shared.rows import Rows
from tickwire_server.options import EffectiveOptions
from tickwire_server.refusal import invalid
from tickwire_server.simulations.generators import DrawnAhead, Generators, whole_numbers
from tickwire_server.simulations.simulation import (
    Bounds,
    Description,
    Entry,
    Game,
    Simulation,
    Spec,
    State,
)

GRAVITY = 9.8
POLE_MASS = 0.1
TOTAL_MASS = POLE_MASS + 1.0
HALF_POLE = 0.5
POLE_MOMENT = POLE_MASS * HALF_POLE
FORCES = np.array([-10.0, 10.0, 0.0])  # IDLE picks the last
TICK_SECONDS = 0.02
TRACK_END = 2.4
FALLEN_ANGLE = 12 * 2 * math.pi / 360
START_SPREAD = 0.05
PICTURE_SHAPE = (400, 600, 3)
# Up to this many agents, Python's floats beat the fixed cost of numpy's calls.
_FEW = 8
_CACHED_AGENTS = 8192  # so many agents' arrays fit the processor's cache


def _tick(x: Any, speed: Any, angle: Any, spin: Any, force: Any) -> tuple[Any, ...]:
    """One Euler step, of floats or arrays. Rounding depends on the order of operations."""
    cos, sin = np.cos(angle), np.sin(angle)
    push = (force + POLE_MOMENT * (spin * spin) * sin) / TOTAL_MASS
    inertia = HALF_POLE * (4.0 / 3.0 - POLE_MASS * (cos * cos) / TOTAL_MASS)
    spin_change = (GRAVITY * sin - cos * push) / inertia
    speed_change = push - POLE_MOMENT * spin_change * cos / TOTAL_MASS
    return (
        x + TICK_SECONDS * speed,
        speed + TICK_SECONDS * speed_change,
        angle + TICK_SECONDS * spin,
        spin + TICK_SECONDS * spin_change,
    )


def _has_fallen(x: Any, angle: Any) -> Any:
    return (abs(x) > TRACK_END) | (abs(angle) > FALLEN_ANGLE)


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
    )
    ticks_per_slice = 16 * _CACHED_AGENTS
    resets_per_slice = 512

    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        super().__init__(game, options, agents)
        self._state = np.zeros((4, agents))
        self._starts = DrawnAhead(agents, 4)
        self._periods = Generators(agents)
        self._only_falls_count = options.sutton_barto_reward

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
        return _CACHED_AGENTS

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        self._starts.seed(agents, seeds)
        self._periods.fork(agents, self._starts)

    def reset(self, agents: np.ndarray, options: Mapping[str, float] | None) -> None:
        low, high = _start_range(options)
        self._state[:, agents] = low + (high - low) * self._starts.take(agents)
        self._settle(agents, 0, False)

    def advance(
        self, rows: Rows, actions: np.ndarray, ticks: np.ndarray, stop_on: frozenset[str]
    ) -> np.ndarray:
        if stop_on and not self._only_falls_count:
            ticks = np.minimum(ticks, 1)
        forces = FORCES.take(actions)
        if len(ticks) <= _FEW:
            each = zip(self.agents[rows].tolist(), forces.tolist(), ticks.tolist(), strict=True)
            rewards = np.array([self._advance_one(*arguments) for arguments in each], float)
        else:
            rewards = self._advance_many(rows, forces, ticks).astype(float)
        if self._only_falls_count:
            rewards = np.where((rewards > 0) & self.terminated[rows], -1.0, 0.0)
        if stop_on:
            self.had_event[rows] = rewards != 0
        return rewards

    def _advance_many(self, rows: Rows, forces: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        state, start = self._state[:, rows], self.episode_ticks[rows]
        allowed = np.minimum(ticks, self.max_ticks - start)
        fallen = self.terminated[rows].copy()
        ran = np.zeros(len(ticks), np.int32)
        for tick in range(allowed.max()):
            moving = (allowed > tick) & ~fallen
            still = np.flatnonzero(~moving)
            if len(still) == len(ticks):
                break
            kept = state[:, still]
            state[0], state[1], state[2], state[3] = _tick(*state, forces)
            state[:, still] = kept
            fallen |= moving & _has_fallen(state[0], state[2])
            ran += moving
        if not isinstance(rows, slice):
            self._state[:, rows] = state
        self._settle(rows, start + ran, fallen)
        return ran

    def _advance_one(self, agent: int, force: float, ticks: int) -> int:
        if not ticks or self.ended[agent]:
            return 0
        state = self._state[:, agent].tolist()
        start = self.episode_ticks.item(agent)
        ran, fallen = 0, False
        while ran < min(ticks, self.max_ticks - start) and not fallen:
            state = _tick(*state, force)
            fallen = bool(_has_fallen(state[0], state[2]))
            ran += 1
        self._state[:, agent] = state
        self._settle(agent, start + ran, fallen)
        return ran

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return whole_numbers(self._periods, agents, low, high)

    def write_frames(
        self, rows: Rows, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> None:
        if isinstance(rows, slice) and slots[-1] - slots[0] == len(slots) - 1 > _FEW:
            for i, values in enumerate(self._state[:, rows]):  # numpy is slow along a short axis
                out[slots[0] : slots[-1] + 1, i] = values
        else:
            out[slots] = self._state[:, rows].T

    def pictures(self, rows: Rows) -> np.ndarray:
        return np.stack([_picture(x, angle) for x, _, angle, _ in self._state[:, rows].T])

    def save(self, agents: np.ndarray) -> State:
        return super().save(agents) | {
            "physics": self._state[:, agents].T,
            "start_generator": self._starts.words[agents],
            "period_generator": self._periods.words[agents],
        }

    def check(self, state: State) -> None:
        super().check(state)
        if not np.isfinite(state["physics"]).all():
            raise ValueError("its cart is in an impossible state")

    def load(self, agents: np.ndarray, state: State) -> None:
        super().load(agents, state)
        self._state[:, agents] = state["physics"].T
        self._starts.set_words(agents, state["start_generator"])
        self._periods.set_words(agents, state["period_generator"])

    def read_attribute(self, state: State, name: str) -> np.ndarray:
        values = super().read_attribute(state, name)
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
    band[(abs(across) <= 5) & (along >= -5) & (along <= 2 * HALF_POLE * scale - 5)] = (214, 143, 72)
    band[right * right + up * up <= 25] = (96, 125, 214)
    return picture
