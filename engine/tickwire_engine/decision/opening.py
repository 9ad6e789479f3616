"""What happens at a reset before the clock starts: no-op ticks, the next life, the FIRE press.

The order of draws and presses is that of Gymnasium's and Stable-Baselines3's Atari wrappers.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from tickwire_engine.decision.period import forfeit_unused, play_period
from tickwire_engine.decision.requester import DecisionRequester
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import Rows
from tickwire_engine.simulations.simulation import IDLE, Simulation

_FIRE_RESET_ACTIONS = (1, 2)

ResetOptions = Mapping[str, float] | None


class Opening:
    """Starts the games and lives of a shard's agents. `Episodes` owns it."""

    def __init__(
        self, simulation: Simulation, requester: DecisionRequester, options: EffectiveOptions
    ) -> None:
        self._simulation = simulation
        self._requester = requester
        self._options = options
        agents = len(simulation.agents)
        self.lives = np.zeros(agents, np.int32)
        self.steps = np.zeros(agents, np.int32)  # in this game; kept for `max_episode_steps`
        self.over_at_reset = np.zeros(agents, bool)  # only to explain a failure

    def open(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Iterator[None]:
        """Yields between slices, and leaves the agents idle."""
        yield from self._next_life_or_game(agents, seeds, options)
        if self._options.fire_reset:
            for action in _FIRE_RESET_ACTIONS:
                yield from self._play_period(agents, action)
                stopped = self._simulation.ended[agents] | self.lost_a_life(agents)
                yield from self._next_life_or_game(agents[stopped], None, None)
        self._requester.actions.hold(agents, IDLE)

    def lost_a_life(self, rows: Rows) -> np.ndarray | bool:
        """With `episodic_life`: who has lost a life since the last call."""
        if not self._options.episodic_life:
            return False
        lives = self._simulation.lives[rows]
        # Some games show no lives for a few ticks before they end. That is no episode.
        lost: np.ndarray = (lives > 0) & (lives < self.lives[rows])
        self.lives[rows] = lives
        return lost

    def out_of_steps(self, rows: Rows) -> np.ndarray | bool:
        limit = self._options.max_episode_steps
        return False if limit is None else self.steps[rows] >= limit

    def _next_life_or_game(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Iterator[None]:
        if not len(agents):
            return
        new = agents
        if self._options.episodic_life and seeds is None:
            over = self._simulation.ended[agents] | self.out_of_steps(agents)
            yield from self._play_period(agents[~over], IDLE)
            new = agents[over | self._simulation.ended[agents]]
        self._reset(new, seeds, options)
        if self._options.noop_max and len(new):
            yield from self._play_noops(new, seeds, options)
        self.lost_a_life(agents)

    def _play_noops(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Iterator[None]:
        simulation, most = self._simulation, self._options.noop_max
        ones = np.ones(len(agents), np.int32)
        left = simulation.draw(agents, ones, ones * most)
        self._requester.actions.hold(agents, IDLE)
        while len(agents):
            _, ran = yield from play_period(simulation, self._requester, agents, left, most)
            # A game that ends among its no-ops starts again, and the rest of them go on.
            again = np.flatnonzero(simulation.ended[agents] & (ran > 0))
            agents, left = agents[again], (left - ran)[again]
            seeds = seeds and [seeds[i] for i in again]
            if len(agents):
                yield
                self._reset(agents, seeds, options)

    def _reset(self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions) -> None:
        if seeds:
            self._simulation.seed(agents, seeds)
        if len(agents):
            self._simulation.reset(agents, options)
            self.steps[agents] = 0
            self.over_at_reset[agents] = self._simulation.terminated[agents]

    def _play_period(self, agents: np.ndarray, action: int) -> Iterator[None]:
        if not len(agents):
            return
        simulation, requester = self._simulation, self._requester
        periods, longest = requester.timing.draw_periods(agents), requester.timing.longest_period
        requester.actions.hold(agents, action)
        _, ran = yield from play_period(simulation, requester, agents, periods, longest)
        if simulation.minds_unused_ticks:
            forfeit_unused(simulation, agents, periods, ran)
