"""Gymnasium's CartPole, bit for bit, as one numpy computation over the batch."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tickwire._shared.rows import Rows, all_true, any_true
from tickwire_server.options import EffectiveOptions
from tickwire_server.simulations.generators import DrawnAhead, Generators, whole_numbers
from tickwire_server.simulations.simulation import Bounds, Description, Game, Simulation, State

GRAVITY = 9.8
POLE_MASS = 0.1
TOTAL_MASS = POLE_MASS + 1.0
HALF_POLE = 0.5
POLE_MOMENT = POLE_MASS * HALF_POLE
FORCES = np.array([-10.0, 10.0])
TICK_SECONDS = 0.02
TRACK_END = 2.4
FALLEN_ANGLE = 12 * 2 * math.pi / 360
START_SPREAD = 0.05
PICTURE_SHAPE = (400, 600, 3)
# Up to this many agents, Python's floats beat the fixed cost of numpy's calls.
_FEW = 8
_MANY = 512
_PART = 8192  # so many agents' arrays fit the processor's cache


def _before_the_push(x: Any, speed: Any, angle: Any, spin: Any) -> tuple[Any, ...]:
    """The larger half of an Euler step, which needs no action. It takes floats or arrays.

    Rounding depends on the order of operations, here and in `_tick`.
    """
    cos, sin = np.cos(angle), np.sin(angle)
    swing = POLE_MOMENT * (spin * spin) * sin
    inertia = HALF_POLE * (4.0 / 3.0 - POLE_MASS * (cos * cos) / TOTAL_MASS)
    return x + TICK_SECONDS * speed, angle + TICK_SECONDS * spin, cos, GRAVITY * sin, swing, inertia


def _tick(state: Any, force: Any, half: tuple[Any, ...] | None = None) -> tuple[Any, ...]:
    x, angle, cos, pull, swing, inertia = half or _before_the_push(*state)
    push = (force + swing) / TOTAL_MASS
    spin_change = (pull - cos * push) / inertia
    speed_change = push - POLE_MOMENT * spin_change * cos / TOTAL_MASS
    return x, state[1] + TICK_SECONDS * speed_change, angle, state[3] + TICK_SECONDS * spin_change


def _has_fallen(x: Any, angle: Any) -> Any:
    return (abs(x) > TRACK_END) | (abs(angle) > FALLEN_ANGLE)


class CartPole(Simulation):
    RESETS_PER_SLICE = 512

    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        super().__init__(game, options, agents)
        self._state = np.zeros((4, agents))
        self._starts = DrawnAhead(agents, 4)
        self._periods = Generators(agents)
        self.thinks_ahead = agents >= _MANY
        self._halves: dict[int, tuple[np.ndarray, ...]] = {}  # by the part's first agent
        self._unchanged = np.zeros(agents, bool)  # since its half was worked out

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        high = np.array([TRACK_END * 2, np.inf, FALLEN_ANGLE * 2, np.inf], np.float32)
        return Description(
            Bounds((4,), -high, high), ("LEFT", "RIGHT"), 1 / TICK_SECONDS, PICTURE_SHAPE
        )

    def steps_per_slice(self, period: int) -> int:
        return max(1024, _PART // period)

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        self._starts.seed(agents, seeds)
        self._periods.fork(agents, self._starts)

    def reset(self, agents: np.ndarray) -> None:
        self._state[:, agents] = -START_SPREAD + 2 * START_SPREAD * self._starts.take(agents)
        self._unchanged[agents] = False
        self._settle(agents, 0, False)

    def think_ahead(self) -> Iterator[None]:
        for start in range(0, len(self.agents) if self.thinks_ahead else 0, _PART):
            part = slice(start, min(start + _PART, len(self.agents)))
            # Only if all have moved: a client that steps a few at a time would waste most of this.
            if not any_true(self._unchanged[part]):
                yield
                self._halves[start] = _before_the_push(*self._state[:, part])
                self._unchanged[part] = True

    def advance(self, rows: Rows, actions: np.ndarray | None, ticks: np.ndarray) -> np.ndarray:
        half = None
        if self._halves:
            if isinstance(rows, slice) and all_true(self._unchanged[rows]):
                offset = rows.start % _PART
                if offset + len(ticks) <= _PART:
                    ready = self._halves[rows.start - offset]
                    half = tuple(values[offset : offset + len(ticks)] for values in ready)
            self._unchanged[rows] = False
        forces = np.zeros(len(ticks)) if actions is None else FORCES.take(actions)
        if len(ticks) <= _FEW:
            each = zip(self.agents[rows].tolist(), forces.tolist(), ticks.tolist(), strict=True)
            return np.array([self._advance_one(*arguments) for arguments in each], float)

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
            state[0], state[1], state[2], state[3] = _tick(state, forces, None if tick else half)
            state[:, still] = kept
            fallen |= moving & _has_fallen(state[0], state[2])
            ran += moving
        if not isinstance(rows, slice):
            self._state[:, rows] = state
        self._settle(rows, start + ran, fallen)
        return ran.astype(float)

    def _advance_one(self, agent: int, force: float, ticks: int) -> int:
        if not ticks or self.ended[agent]:
            return 0
        state = self._state[:, agent].tolist()
        start = self.episode_ticks.item(agent)
        ran, fallen = 0, False
        while ran < min(ticks, self.max_ticks - start) and not fallen:
            state = _tick(state, force)
            fallen = bool(_has_fallen(state[0], state[2]))
            ran += 1
        self._state[:, agent] = state
        self._settle(agent, start + ran, fallen)
        return ran

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return whole_numbers(self._periods, agents, low, high)

    def frames(self, rows: Rows) -> np.ndarray:
        state = self._state[:, rows] if isinstance(rows, slice) else self._state.take(rows, axis=1)
        if state.shape[1] <= _FEW:
            return state.T.astype(np.float32, order="C")
        frames = np.empty((state.shape[1], 4), np.float32)
        for i, values in enumerate(state):  # numpy is slow along an inner axis as short as this
            frames[:, i] = values
        return frames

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
        if not (np.abs(state["physics"]) < 100).all():
            raise ValueError("its cart is in an impossible state")

    def load(self, agents: np.ndarray, state: State) -> None:
        super().load(agents, state)
        self._state[:, agents] = state["physics"].T
        self._unchanged[agents] = False
        self._starts.set_words(agents, state["start_generator"])
        self._periods.set_words(agents, state["period_generator"])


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
