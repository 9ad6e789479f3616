"""When does an agent decide, and what happens on the ticks in between?"""

from collections.abc import Callable

import numpy as np

from tickwire_engine.decision.actions import ActionQueue
from tickwire_engine.decision.timing import Timing
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import any_in_world, any_true
from tickwire_engine.simulations.simulation import NO_EVENTS, Look, Simulation
from tickwire_engine.threads import Slices, Work

AfterTick = Callable[[np.ndarray, np.ndarray], Slices]
"""Gets each agent's reward for one tick, and the agents that moved on it."""


class DecisionRequester:
    """Unity's rule, for a batch of agents. It knows no game and no wire."""

    def __init__(self, simulation: Simulation, actions: ActionQueue, options: EffectiveOptions):
        self.timing = Timing(simulation, options)
        self.actions = actions
        self._simulation = simulation
        self._academy = options.clock == "academy"
        self._players = simulation.players
        acts_between = np.resize(options.act_between_decisions, len(simulation.agents))
        # Whose actions apply for a single tick, or None if nobody's do.
        self._acts_once = None if acts_between.all() else ~acts_between

    def ticks_to_decision(self, agents: np.ndarray, *, first: bool = False) -> np.ndarray:
        """From a decision to the next regular one, or from an episode's start to its first."""
        timing = self.timing
        if self._academy:  # decisions fall where count % period == decision_step
            period = timing.period[agents]
            ticks = (timing.decision_step[agents] - timing.count[agents]) % period
            return (ticks if first else np.where(ticks, ticks, period)).astype(np.int32)
        return timing.decision_step[agents] if first else timing.draw_periods(agents)

    @property
    def holds_actions(self) -> bool:
        """Whether no action can change within a period, which is then a single run."""
        return self._acts_once is None and not self.actions.may_have_waiting

    def play(
        self,
        agents: np.ndarray,
        ticks: np.ndarray,
        decide_on: frozenset[str] = NO_EVENTS,
        after_tick: AfterTick | None = None,
        look: Look | None = None,
        rewards: np.ndarray | float = 0.0,
    ) -> Work[tuple[np.ndarray, np.ndarray]]:
        """Play these ticks, or up to the episode's end, or up to an event that asks for a decision.

        They go in runs over which no action changes. Returns each agent's reward, added to
        `rewards`, and its ticks. `look` is only for a single run. The players of a world all have
        the same ticks, and an event of one of them stops them all.
        """
        simulation, actions = self._simulation, self.actions
        if self.holds_actions and after_tick is None:
            yield from simulation.advance(agents, actions.held[agents], ticks, decide_on, look)
            return simulation.rewards[agents], simulation.ticks_run[agents]
        played = np.zeros(len(agents), np.int32)
        once = None if self._acts_once is None else self._acts_once[agents]
        while True:
            # Fractions are added one tick at a time, so that a sum rounds as in a plain loop.
            tick_by_tick = after_tick or simulation.has_fractional_rewards
            run = actions.until_next_change(agents, np.minimum(ticks, 1) if tick_by_tick else ticks)
            if once is not None:
                run = np.where(once & ~actions.is_idle(agents), np.minimum(run, 1), run)
            yield from simulation.advance(agents, actions.held[agents], run, decide_on, None)
            earned, ran = simulation.rewards[agents], simulation.ticks_run[agents]
            actions.let_pass(agents, ran, once)
            if after_tick:
                yield from after_tick(earned, agents[ran > 0])
            rewards, played = rewards + earned, played + ran
            ticks = (ticks - ran) * ~simulation.ended[agents]
            if decide_on:
                ticks *= ~any_in_world(simulation.had_event[agents], self._players)
            if not any_true(ticks > 0):
                return rewards, played
            yield None

    def forfeit_unused(self, agents: np.ndarray, period: np.ndarray, ran: np.ndarray) -> None:
        """Tell the simulation what was left of the periods that a game's end cut short."""
        simulation = self._simulation
        if simulation.minds_unused_ticks and any_true(ended := simulation.ended[agents]):
            simulation.forfeit(agents[ended], (period - ran)[ended])
