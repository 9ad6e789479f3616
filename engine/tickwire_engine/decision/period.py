"""Playing one period in slices, and adding up what it brought."""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from tickwire_engine.decision.requester import DecisionRequester
from tickwire_engine.rows import Rows, any_true
from tickwire_engine.simulations.simulation import Simulation

NO_EVENTS: frozenset[str] = frozenset()
_RUNS_PER_SLICE = 8  # delayed actions can cut a period into a thousand


class Played(NamedTuple):
    """What some agents got from a period. It never leaves their shard."""

    rewards: np.ndarray
    ticks: np.ndarray


def play_period(
    simulation: Simulation,
    requester: DecisionRequester,
    rows: Rows,
    ticks: np.ndarray,
    longest: int,
    decide_on: frozenset[str] = NO_EVENTS,
    after_tick: Callable[[np.ndarray, np.ndarray], None] | None = None,
    total: Played | None = None,
) -> Generator[None, None, Played]:
    """No period is over `longest`. `after_tick` gets each tick's rewards, and who moved on it.

    The result is added to `total`.
    """
    tick_by_tick = after_tick or simulation.has_fractional_rewards
    longest_run = 1 if tick_by_tick else simulation.ticks_per_slice // len(ticks) or 1
    sliced = longest > longest_run
    runs = requester.play(rows, ticks, longest_run if sliced else None, decide_on)
    for number, (rewards, ran) in enumerate(runs, 1):
        if after_tick:
            after_tick(rewards, simulation.agents[rows][ran > 0])
        if total is None:
            total = Played(rewards, ran)
        else:
            total = Played(total.rewards + rewards, total.ticks + ran)
        if sliced or number % _RUNS_PER_SLICE == 0:
            yield
    assert total is not None
    return total


def forfeit_unused(simulation: Simulation, rows: Rows, period: np.ndarray, ran: np.ndarray) -> None:
    """Tell the simulation what was left of the periods that a game's end cut short."""
    if any_true(cut_short := (ran != period) & simulation.ended[rows]):
        simulation.forfeit(simulation.agents[rows][cut_short], (period - ran)[cut_short])
