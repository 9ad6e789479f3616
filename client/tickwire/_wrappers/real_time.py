"""A game that does not wait for its agent."""

import inspect
import math
import time
from typing import Any

import gymnasium
import numpy as np

from tickwire.env import Env
from tickwire_engine.checks import MAX_PERIOD
from tickwire_engine.errors import InvalidRequest


class RealTime(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Runs one agent's game by the wall clock, at `speed` times the game's own rate.

    The ticks that pass while the agent thinks, and while its step travels to a server and back,
    become the step's delay, which `info["late_ticks"]` reports. An answer that missed decisions
    lengthens the step to the next multiple of the period. `step` returns once the wall clock has
    caught up with the game.

    The engine knows only of periods and delays, so a recording replays exactly.
    """

    _game_time: float  # when, by the wall clock, the game's current tick was due
    _observed_at: float
    # These two are kept through a Ctrl-C, so that repeating the step gets its result.
    _late: int | None
    _held: tuple[Any, tuple[Any, ...]] | None  # the action, and what it gave

    def __init__(self, env: gymnasium.Env, speed: float = 1.0) -> None:
        self._game = _checked_game(env)
        is_number = isinstance(speed, int | float | np.number) and not isinstance(speed, bool)
        if not (is_number and 0 < speed < math.inf):
            raise InvalidRequest(f"speed={speed!r} must be a number above 0; 1 is the game's own")
        gymnasium.utils.RecordConstructorArgs.__init__(self, speed=speed)
        gymnasium.Wrapper.__init__(self, env)
        self._ticks_per_second = self._game.metadata["ticks_per_second"] * float(speed)
        self._round_trip = 0.0
        self._start_the_clock()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._start_the_clock()
        return observation, info | {"late_ticks": 0}

    def step(self, action: Any, period: int | None = None) -> Any:
        """`period` stands in for the decision period, for this one step."""
        if self._held is None or not np.array_equal(self._held[0], action):
            began = time.monotonic()
            if self._late is None:
                # The last step's round trip stands in for this one's, which is not yet known.
                since = min(self._game_time, self._observed_at - self._round_trip)
                self._late = int((began - since) * self._ticks_per_second)
            length, delay = self._length_and_delay(period, self._late)
            *result, info = self.env.step(action, period=length, delay=delay)  # type: ignore[call-arg]
            self._round_trip = time.monotonic() - began
            self._held = action, (*result, info | {"late_ticks": delay})
        transition = self._held[1]
        info = transition[4]
        skipped = (self._late or 0) - info["late_ticks"]  # of a pause longer than any step
        due = self._game_time + (skipped + info["ticks"]) / self._ticks_per_second
        time.sleep(max(0.0, due - time.monotonic()))
        now = time.monotonic()
        self._game_time, self._observed_at, self._late, self._held = due, now, None, None
        return transition

    def _start_the_clock(self) -> None:
        self._game_time = self._observed_at = time.monotonic()
        self._late = self._held = None

    def _length_and_delay(self, period: int | None, late: int) -> tuple[int | None, int]:
        usual = self._game.decision_period if period is None else period
        if not isinstance(usual, int | np.integer) or not 0 < usual <= min(late, MAX_PERIOD):
            return period, late  # in time, or a period that the step will refuse
        # No step is longer than MAX_PERIOD, so the game does wait out the rest of a longer pause.
        length = min(late // usual + 1, MAX_PERIOD // usual) * int(usual)
        return length, min(late, length - 1)


def _checked_game(env: Any) -> Env:
    if not isinstance(game := getattr(env, "unwrapped", None), Env):
        raise InvalidRequest("RealTime times one agent; give it what tickwire.make returned")
    if "delay" not in inspect.signature(env.step).parameters:
        raise InvalidRequest(
            f"{type(env).__name__} cannot pass a delay on; put RealTime inside the other wrappers, "
            "as in RealTime(tickwire.make(...))"
        )
    if game.options["clock"] == "academy":
        raise InvalidRequest(
            "RealTime lengthens late steps, which clock='academy' forbids; use clock='episode'"
        )
    if game.options["action_delay"]:
        raise InvalidRequest("RealTime sets each step's delay itself; leave out action_delay")
    return game
