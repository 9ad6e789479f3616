"""Gymnasium's CartPole, bit for bit. Its equations are in core/cartpole/cartpole.c."""

import ctypes
import math
from collections.abc import Mapping
from ctypes import c_bool, c_int, c_void_p
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.library import declare, writable
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.simulations.cartpole_picture import PICTURE_SHAPE, draw_cart
from tickwire_engine.simulations.generators import Generators
from tickwire_engine.simulations.simulation import (
    Bounds,
    Description,
    Entry,
    Game,
    Look,
    Simulation,
    Spec,
    State,
)
from tickwire_engine.threads import Slices, Threads

# The attributes of Gymnasium's CartPoleEnv, in the order of `Constants` in cartpole.c.
CONSTANTS = {
    "gravity": 9.8,
    "masscart": 1.0,
    "masspole": 0.1,
    "total_mass": 0.1 + 1.0,
    "length": 0.5,
    "polemass_length": 0.1 * 0.5,
    "force_mag": 10.0,
    "tau": 0.02,
    "theta_threshold_radians": 12 * 2 * math.pi / 360,
    "x_threshold": 2.4,
    "is_semi_implicit": 0.0,
}
_COLUMNS = {name: column for column, name in enumerate(CONSTANTS)}
_DIVISORS = [_COLUMNS[name] for name in ("total_mass", "length", "x_threshold")]
START_SPREAD = 0.05
_TICKS_PER_SLICE = 131_072  # over all agents
_ARRAYS: tuple[str, ...] = ("_carts", "_constants", "tick_limits", "episode_ticks")
_ARRAYS += ("terminated", "truncated", "ended", "ticks_run", "rewards")
_SOME = (c_void_p, c_void_p, c_int)  # a batch, which of its carts, and how many
_FUNCTIONS = {
    "tw_tick_carts": (c_bool, *_SOME, c_int, *[c_void_p] * 7),
    "tw_write_carts": (None, *_SOME, c_void_p, c_void_p),
}


class _Batch(ctypes.Structure):
    """`Batch` in cartpole.c."""

    _fields_ = (*((name, c_void_p) for name in _ARRAYS), ("only_falls_count", c_bool))


def _start_range(options: Mapping[str, Any] | None) -> tuple[float, float]:
    """Like Gymnasium's, this takes whatever `float` takes."""
    bounds = {"low": -START_SPREAD, "high": START_SPREAD}
    for name, value in (options or {}).items():
        try:
            bounds[name] = float(value)
        except (TypeError, ValueError):
            raise InvalidRequest(
                f"the reset option {name}={value!r:.80} must be a number"
            ) from None
    return bounds["low"], bounds["high"]


class CartPole(Simulation):
    """A batch of carts. A tick is too little work to share among threads."""

    SPEC = Spec(
        family="cartpole",
        max_agents=262_144,
        options=("sutton_barto_reward",),
        events=("reward",),
        attributes={"state": "physics", "generator": "start_generator"}
        | dict.fromkeys(CONSTANTS, "constants"),
        known_before_reset=tuple(CONSTANTS),
        bytes_per_agent=500,
        snapshot_bytes=1000,
    )
    can_look = True
    resets_per_slice = 1024

    def __init__(
        self, game: Game, options: EffectiveOptions, agents: int, threads: Threads
    ) -> None:
        super().__init__(game, options, agents, threads)
        self._carts = np.zeros((agents, 4))  # x, speed, angle, spin
        self._constants = self.state_defaults()["constants"].repeat(agents, axis=0)
        self._angles = self._carts[:, 2]
        self._starts = Generators(agents)
        self._periods = Generators(agents)
        self._only_falls_count = options.sutton_barto_reward
        self._library = declare(_FUNCTIONS)
        addresses = [getattr(self, name).ctypes.data for name in _ARRAYS]
        self._struct = _Batch(*addresses, self._only_falls_count)
        self._batch = ctypes.addressof(self._struct)

    @classmethod
    def ids(cls) -> dict[str, Entry]:
        return {
            env_id: Entry(cls.game("CartPole"), {"decision_period": 1, "max_episode_ticks": limit})
            for env_id, limit in (("CartPole-v0", 200), ("CartPole-v1", 500))
        }

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        track_end, fallen_angle = CONSTANTS["x_threshold"], CONSTANTS["theta_threshold_radians"]
        high = np.array([track_end * 2, np.inf, fallen_angle * 2, np.inf], np.float32)
        return Description(
            Bounds((4,), -high, high),
            Discrete(2),
            1 / CONSTANTS["tau"],
            PICTURE_SHAPE,
            ("LEFT", "RIGHT"),
        )

    @classmethod
    def check_reset_options(cls, options: Mapping[str, Any]) -> None:
        if unknown := sorted(set(options) - {"low", "high"}):
            raise InvalidRequest(
                f"CartPole has no reset option {unknown[0]!r}; use 'low' and 'high'"
            )
        low, high = _start_range(options)
        if not 0 <= high - low < math.inf:
            raise InvalidRequest(f"low={low} and high={high} must be finite, and low at most high")

    def seed(self, agents: np.ndarray, seeds: list[int]) -> Slices:
        self._starts.seed(agents, seeds)
        self._periods.fork(agents, self._starts)
        return ()

    def reset(self, agents: np.ndarray, options: Mapping[str, Any] | None) -> Slices:
        low, high = _start_range(options)
        self._carts[agents] = low + (high - low) * self._starts.random(agents, 4)
        self._settle(agents, 0, False)
        return ()

    def advance(
        self,
        agents: np.ndarray,
        actions: np.ndarray,
        ticks: np.ndarray,
        stop_on: frozenset[str],
        look: Look | None,
    ) -> Slices:
        if stop_on and not self._only_falls_count:
            ticks = np.minimum(ticks, 1)
        some, work = (
            (self._batch, agents.tobytes(), len(agents)),
            (actions.tobytes(), ticks.tobytes()),
        )
        where, tick = (None, None, None) if look is None else look.for_c(), 0
        while True:
            angles = self._angles[agents]
            cos, sin = np.cos(angles).tobytes(), np.sin(angles).tobytes()
            if not self._library.tw_tick_carts(*some, tick, *work, cos, sin, *where):
                break
            tick += 1
            if tick % (_TICKS_PER_SLICE // len(agents) + 1) == 0:
                yield None
        if stop_on:
            self.had_event[agents] = self.rewards[agents] != 0

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self._periods.whole_numbers(agents, low, high)

    def write_frames(
        self, agents: np.ndarray, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> Slices:
        some = self._batch, agents.tobytes(), len(agents)
        self._library.tw_write_carts(*some, writable(out), slots.tobytes())
        return ()

    def pictures(self, agents: np.ndarray) -> np.ndarray:
        sizes = self._constants[agents][:, [_COLUMNS["x_threshold"], _COLUMNS["length"]]]
        each = zip(self._carts[agents].tolist(), sizes.tolist(), strict=True)
        return np.stack([draw_cart(x, angle, *size) for (x, _, angle, _), size in each])

    def state_defaults(self) -> State:
        return super().state_defaults() | {"constants": np.array([list(CONSTANTS.values())])}

    def save(self, agents: np.ndarray) -> State:
        return super().save(agents) | {
            "physics": self._carts[agents],
            "constants": self._constants[agents],
            "start_generator": self._starts.words[agents],
            "period_generator": self._periods.words[agents],
        }

    def check(self, state: State) -> None:
        super().check(state)
        if not np.isfinite(state["physics"]).all():
            raise ValueError("its cart is in an impossible state")
        if not (np.isfinite(state["constants"]).all() and state["constants"][:, _DIVISORS].all()):
            raise ValueError(
                "constants must be finite, and total_mass, length and x_threshold cannot be 0"
            )

    def load(self, agents: np.ndarray, state: State) -> None:
        super().load(agents, state)
        self._carts[agents] = state["physics"]
        self._constants[agents] = state["constants"]
        self._starts.words[agents] = state["start_generator"]
        self._periods.words[agents] = state["period_generator"]

    def read_attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        if name in CONSTANTS:
            return self._constants[agents, _COLUMNS[name]]
        values = super().read_attribute(agents, name)
        # The last two words of a generator hold a spare 32-bit draw, which a cart never makes.
        return np.pad(values, ((0, 0), (0, 2))) if name == "generator" else values

    def assign_attribute(self, state: State, name: str, values: np.ndarray) -> None:
        if name in CONSTANTS:
            state["constants"][:, _COLUMNS[name]] = values
        else:
            super().assign_attribute(state, name, values[:, :4])
