"""When does an agent decide, and what happens on the ticks in between?"""

from typing import Protocol

import numpy as np

from tickwire._shared.checks import MAX_PERIOD
from tickwire._shared.rows import Rows, any_true
from tickwire_server.options import EffectiveOptions
from tickwire_server.simulations.simulation import Simulation, State


class Onlooker(Protocol):
    """Whatever wants to see more of a period than its end."""

    every_tick: bool
    last_two_ticks: bool

    def after_tick(self, agents: np.ndarray) -> None: ...
    def before_last_tick(self, rows: Rows) -> None: ...


class DecisionRequester:
    """Knows neither the game nor the wire. Each array has an entry for each agent."""

    def __init__(self, simulation: Simulation, options: EffectiveOptions) -> None:
        self._simulation = simulation
        self._act_between = options.act_between_decisions
        self._academy = options.clock == "academy"
        agents = len(simulation.agents)
        self.period = np.resize(np.array(options.decision_period, np.int32), agents)
        self._period_max = np.maximum(self.period, options.decision_period_max or 0)
        self.decision_step = np.resize(np.array(options.decision_step, np.int32), agents)
        self._count = np.zeros(agents, np.int64)  # the academy clock
        self._note_periods()

    def set_periods(self, rows: Rows, periods: np.ndarray) -> None:
        self.period[rows] = self._period_max[rows] = periods
        self._note_periods()

    def next_periods(self, rows: Rows, resting: np.ndarray | None = None) -> np.ndarray:
        """The length of each agent's coming period. Resting agents draw none."""
        periods = self.period[rows].copy()
        if self._any_random:
            longest = self._period_max[rows]
            drawing = longest > periods if resting is None else (longest > periods) & ~resting
            if len(agents := self._simulation.agents[rows][drawing]):
                periods[drawing] = self._simulation.draw(agents, periods[drawing], longest[drawing])
        return periods

    def ticks_before_first_decision(self, agents: np.ndarray) -> np.ndarray:
        if self._academy:
            return (self.decision_step[agents] - self._count[agents]) % self.period[agents]
        return self.decision_step[agents]

    def restart_clock(self, agents: np.ndarray) -> None:
        self._count[agents] = 0

    def advance_clock(self, rows: Rows, ticks: np.ndarray) -> None:
        if self._academy:
            self._count[rows] += ticks

    def decide(
        self,
        rows: Rows,
        actions: np.ndarray | None,
        periods: np.ndarray,
        onlooker: Onlooker | None = None,
        tick_rewards: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Carry out a decision as `run` does. Returns the rewards and the ticks played."""
        simulation = self._simulation
        before = simulation.episode_ticks[rows].copy()
        rewards = self.run(rows, actions, periods, onlooker, tick_rewards)
        ticks = simulation.episode_ticks[rows] - before
        if simulation.minds_unused_ticks and any_true(cut_short := ticks != periods):
            simulation.forfeit(simulation.agents[rows][cut_short], (periods - ticks)[cut_short])
        return rewards, ticks

    def run(
        self,
        rows: Rows,
        actions: np.ndarray | None,
        periods: np.ndarray,
        onlooker: Onlooker | None = None,
        tick_rewards: np.ndarray | None = None,
    ) -> np.ndarray:
        """Play one period for each agent, idle if there are no actions, and return the rewards.

        `tick_rewards`, of shape (longest period + 1, agents), gets each tick's reward added.
        """
        shows_ticks = onlooker is not None and onlooker.every_tick
        splits_last = onlooker is not None and onlooker.last_two_ticks
        body = periods - 1 if splits_last else periods

        def play(start: np.ndarray | int, stop: np.ndarray) -> np.ndarray:
            before = self._simulation.episode_ticks[rows].copy() if shows_ticks else None
            rewards = self._play(rows, actions, start, stop)
            if tick_rewards is not None:
                tick_rewards[start, np.arange(len(stop))] += rewards
            if onlooker is not None and shows_ticks:
                moved = self._simulation.episode_ticks[rows] != before
                onlooker.after_tick(self._simulation.agents[rows][moved])
            return rewards

        if shows_ticks or tick_rewards is not None:
            total = np.zeros(len(periods))
            for tick in range(body.max()):
                if self._simulation.ended[rows].all():
                    break
                total += play(np.clip(body, 0, tick), np.clip(body, 0, tick + 1))
        else:
            total = play(0, body)
        if onlooker is not None and splits_last:
            onlooker.before_last_tick(rows)
            total += play(np.maximum(body, 0), periods)
        return total

    def _play(
        self, rows: Rows, actions: np.ndarray | None, start: np.ndarray | int, stop: np.ndarray
    ) -> np.ndarray:
        """Play the ticks of the period from `start` up to `stop`."""
        advance = self._simulation.advance
        if self._act_between or actions is None:
            return advance(rows, actions, stop - start)
        acting = ((stop > 0) & (start == 0)).astype(np.int32)
        return advance(rows, actions, acting) + advance(rows, None, stop - start - acting)

    def save(self, agents: np.ndarray) -> State:
        return {
            "period": self.period[agents],
            "period_max": self._period_max[agents],
            "decision_step": self.decision_step[agents],
            "clock": self._count[agents],
        }

    def check(self, state: State) -> None:
        step, period, longest = state["decision_step"], state["period"], state["period_max"]
        if not (
            (step >= 0) & (step < period) & (period <= longest) & (longest <= MAX_PERIOD)
        ).all():
            raise ValueError("its period is out of range")

    def load(self, agents: np.ndarray, state: State) -> None:
        self.period[agents] = state["period"]
        self._period_max[agents] = state["period_max"]
        self.decision_step[agents] = state["decision_step"]
        self._count[agents] = state["clock"]
        self._note_periods()

    def _note_periods(self) -> None:
        self.longest_period = int(self._period_max.max())
        self._any_random = bool((self._period_max > self.period).any())
