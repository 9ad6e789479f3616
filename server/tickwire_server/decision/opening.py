"""What happens at a reset before the clock starts: no-op ticks, the next life, the FIRE press.

The order of draws and presses is that of Gymnasium's and Stable-Baselines3's Atari wrappers.
"""

import numpy as np

from tickwire_server.decision.requester import DecisionRequester
from tickwire_server.options import EffectiveOptions
from tickwire_server.simulations.simulation import Simulation

_FIRE_RESET_ACTIONS = (1, 2)


class Opening:
    def __init__(
        self, simulation: Simulation, requester: DecisionRequester, options: EffectiveOptions
    ) -> None:
        self._simulation = simulation
        self._requester = requester
        self._options = options
        self.lives = np.zeros(len(simulation.agents), np.int32)

    def open(self, agents: np.ndarray, seeds: list[int] | None) -> None:
        self._next_life_or_game(agents, seeds)
        if self._options.fire_reset:
            for action in _FIRE_RESET_ACTIONS:
                self._play_period(agents, np.full(len(agents), action))
                stopped = self._simulation.ended[agents] | self.lost_a_life(agents)
                self._next_life_or_game(agents[stopped], None)

    def lost_a_life(self, agents: np.ndarray) -> np.ndarray:
        """With `episodic_life`: who has lost a life since the last call."""
        if not self._options.episodic_life:
            return np.zeros(len(agents), bool)
        lives = self._simulation.info(agents)["lives"]
        # Some games show no lives for a few ticks before they end. That is no episode.
        lost = (lives > 0) & (lives < self.lives[agents])
        self.lives[agents] = lives
        return lost

    def _next_life_or_game(self, agents: np.ndarray, seeds: list[int] | None) -> None:
        if not len(agents):
            return
        if self._options.episodic_life and seeds is None:
            self._play_period(agents[~self._simulation.ended[agents]], None)
            self._new_game(agents[self._simulation.ended[agents]], None)
        else:
            self._new_game(agents, seeds)
        self.lost_a_life(agents)

    def _new_game(self, agents: np.ndarray, seeds: list[int] | None) -> None:
        simulation = self._simulation
        self._reset(agents, seeds)
        if not self._options.noop_max or not len(agents):
            return
        ones = np.ones(len(agents), np.int32)
        left = simulation.draw(agents, ones, ones * self._options.noop_max)
        while len(agents):
            before = simulation.episode_ticks[agents]
            simulation.advance(agents, None, left)
            ran = simulation.episode_ticks[agents] - before
            # A game that ends among its no-ops starts again, and the rest of them go on.
            again = np.flatnonzero(simulation.ended[agents] & (ran > 0))
            agents, left = agents[again], (left - ran)[again]
            seeds = seeds and [seeds[i] for i in again]
            self._reset(agents, seeds)

    def _reset(self, agents: np.ndarray, seeds: list[int] | None) -> None:
        if seeds:
            self._simulation.seed(agents, seeds)
        if len(agents):
            self._simulation.reset(agents)

    def _play_period(self, agents: np.ndarray, actions: np.ndarray | None) -> None:
        if len(agents):
            self._requester.decide(agents, actions, self._requester.next_periods(agents))
