"""Contenders take turns, so that whatever slows the machine slows them all."""

import contextlib
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Lap = Callable[[float], float]
"""Runs for about that many seconds, and returns decisions a second."""
Contender = contextlib.AbstractContextManager[Lap]


@dataclass(frozen=True)
class Rate:
    """What one contender made in each of its turns."""

    laps: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.laps)

    def __str__(self) -> str:
        if len(self.laps) == 1:
            return f"{self.median:,.0f}"
        return f"{self.median:,.0f} ({min(self.laps):,.0f}–{max(self.laps):,.0f})"


@dataclass(frozen=True)
class Rules:
    """How many turns of what length. `tickwire bench` makes one, and gives it to each row."""

    rounds: int
    seconds: float
    cores: int

    def race(
        self, contenders: Mapping[str, Contender], at_the_end: Callable[[], object] = bool
    ) -> dict[str, Rate]:
        with contextlib.ExitStack() as stack:
            runners = {name: stack.enter_context(each) for name, each in contenders.items()}
            laps: dict[str, list[float]] = {name: [] for name in runners}
            for run in runners.values():
                run(self.seconds / 4)  # warm up
            for round_ in range(self.rounds):
                for name in list(runners)[:: -1 if round_ % 2 else 1]:
                    time.sleep(0.05)  # a pipelined contender still has steps under way
                    laps[name].append(runners[name](self.seconds))
            at_the_end()
        return {name: Rate(tuple(rates)) for name, rates in laps.items()}


def laps_of(step: Callable[[], object], decisions: int, untimed_steps: int = 0) -> Lap:
    """`untimed_steps` uses up what a pipeline finished while it was another's turn."""

    def lap(seconds: float) -> float:
        for _ in range(untimed_steps):
            step()
        began, steps = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < seconds:
            step()
            steps += 1
        return steps * decisions / elapsed

    return lap
