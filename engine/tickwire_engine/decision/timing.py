"""Each agent's period, offset, delay and clock: the numbers that the DecisionRequester reads."""

import numpy as np

from tickwire_engine.checks import MAX_DELAY, MAX_PERIOD
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.simulations.simulation import Simulation, State

SETTINGS = ("period", "period_max", "decision_step", "action_delay")
"""These start from the options. A client can change them, and a snapshot brings its own."""


class Timing:
    """An array for each setting, with an entry for each agent of a batch."""

    def __init__(self, simulation: Simulation, options: EffectiveOptions) -> None:
        self._simulation = simulation
        agents = len(simulation.agents)
        self.period, self.decision_step, self.action_delay = (
            np.broadcast_to(values, agents).astype(np.int32)
            for values in (options.decision_period, options.decision_step, options.action_delay)
        )
        self.period_max = np.maximum(self.period, options.decision_period_max or 0)
        self.count = np.zeros(agents, np.int64)  # the academy clock
        self._summarize()

    def set_periods(self, agents: np.ndarray, periods: np.ndarray) -> None:
        self.period[agents] = self.period_max[agents] = periods
        self._summarize()

    def draw_periods(self, agents: np.ndarray) -> np.ndarray:
        """The length of each agent's coming period."""
        periods: np.ndarray = self.period[agents]
        if self.any_random:
            longest = self.period_max[agents]
            drawing = longest > periods
            if len(who := agents[drawing]):
                periods[drawing] = self._simulation.draw(who, periods[drawing], longest[drawing])
        return periods

    def save(self, agents: np.ndarray) -> State:
        settings = {name: getattr(self, name)[agents] for name in SETTINGS}
        return settings | {"clock": self.count[agents]}

    def check(self, state: State) -> None:
        period, longest, step, delay = (state[name] for name in SETTINGS)
        if ((step < 0) | (step >= period) | (period > longest) | (longest > MAX_PERIOD)).any():
            raise ValueError("its period is out of range")
        if ((delay < 0) | (delay > MAX_DELAY)).any():
            raise ValueError("its delay is out of range")

    def load(self, agents: np.ndarray, state: State) -> None:
        for name in SETTINGS:
            getattr(self, name)[agents] = state[name]
        self.count[agents] = state["clock"]
        self._summarize()

    def _summarize(self) -> None:
        self.any_random = bool((self.period_max > self.period).any())
        self.any_offset = bool(self.decision_step.any())
        self.any_delay = bool(self.action_delay.any())
