"""When does an agent decide, and what happens on the ticks in between?"""

from collections.abc import Iterator

import numpy as np

from tickwire_engine.decision.actions import ActionQueue
from tickwire_engine.decision.timing import Timing
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import Rows, any_true
from tickwire_engine.simulations.simulation import Simulation


class DecisionRequester:
    """Unity's rule, for a shard's agents. `Episodes` owns it. It knows no game and no wire."""

    def __init__(self, simulation: Simulation, actions: ActionQueue, options: EffectiveOptions):
        self.timing = Timing(simulation, options)
        self.actions = actions
        self._simulation = simulation
        self._academy = options.clock == "academy"
        self._act_between = options.act_between_decisions

    def ticks_to_decision(self, rows: Rows, *, first: bool = False) -> np.ndarray:
        """From a decision to the next regular one, or from an episode's start to its first."""
        timing = self.timing
        if self._academy:  # decisions fall where count % period == decision_step
            period = timing.period[rows]
            ticks = (timing.decision_step[rows] - timing.count[rows]) % period
            return (ticks if first else np.where(ticks, ticks, period)).astype(np.int32)
        return timing.decision_step[rows] if first else timing.draw_periods(rows)

    def play(
        self, rows: Rows, ticks: np.ndarray, longest_run: int | None, decide_on: frozenset[str]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Play these ticks, or up to the episode's end, or up to an event that asks for a decision.

        They go in runs over which no action changes. Yields the rewards and the ticks of each run.
        """
        simulation, actions = self._simulation, self.actions
        while True:
            run = ticks if longest_run is None else np.minimum(ticks, longest_run)
            run = actions.until_next_change(rows, run)
            if not self._act_between:
                run = np.where(actions.is_idle(rows), run, np.minimum(run, 1))
            before = simulation.episode_ticks[rows].copy()
            rewards = simulation.advance(rows, actions.held[rows], run, decide_on)
            ran = simulation.episode_ticks[rows] - before
            actions.let_pass(rows, ran, keep_held=self._act_between)
            yield rewards, ran
            if run is ticks:
                return
            ticks = (ticks - ran) * ~simulation.ended[rows]
            if decide_on:
                ticks *= ~simulation.had_event[rows]
            if not any_true(ticks > 0):
                return
