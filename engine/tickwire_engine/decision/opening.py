"""What happens at a reset before the clock starts: no-op ticks, the next life, the FIRE press.

The order of draws and presses is that of Gymnasium's and Stable-Baselines3's Atari wrappers.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tickwire_engine.decision.requester import DecisionRequester
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import any_in_world
from tickwire_engine.simulations.simulation import IDLE, Simulation
from tickwire_engine.threads import Work

_FIRE_RESET_ACTIONS = (1, 2)

ResetOptions = Mapping[str, Any] | None


class Opening:
    """Starts the games and lives of a batch's agents."""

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
    ) -> Work[None]:
        """Leaves the agents with no action held."""
        yield from self._next_life_or_game(agents, seeds, options)
        if self._options.fire_reset:
            for action in _FIRE_RESET_ACTIONS:
                yield from self._play_period(agents, action)
                stopped = self._simulation.ended[agents] | self.lost_a_life(agents)
                yield from self._next_life_or_game(agents[stopped], None, None)
        self._requester.actions.hold(agents, IDLE)

    def lost_a_life(self, agents: np.ndarray) -> np.ndarray | bool:
        """With `episodic_life`: who has lost a life since the last call."""
        if not self._options.episodic_life:
            return False
        lives = self._simulation.lives[agents]
        # Some games show no lives for a few ticks before they end. That is no episode.
        lost: np.ndarray = (lives > 0) & (lives < self.lives[agents])
        self.lives[agents] = lives
        return lost

    def out_of_steps(self, agents: np.ndarray) -> np.ndarray | bool:
        limit = self._options.max_episode_steps
        if limit is None:
            return False
        return (self.steps[agents] >= limit) & ~self._simulation.unlimited[agents]

    def _next_life_or_game(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Work[None]:
        if not len(agents):
            return
        new = agents
        if self._options.episodic_life and seeds is None:
            over = self._simulation.ended[agents] | self.out_of_steps(agents)
            yield from self._play_period(agents[~over], IDLE)
            new = agents[over | self._simulation.ended[agents]]
        yield from self._reset(new, seeds, options)
        if self._options.noop_max and len(new):
            yield from self._play_noops(new, seeds, options)
        self.lost_a_life(agents)

    def _play_noops(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Work[None]:
        simulation, most = self._simulation, self._options.noop_max
        ones = np.ones(len(agents), np.int32)
        left = simulation.draw(agents, ones, ones * most)
        left = left[:: simulation.players].repeat(simulation.players)  # a world has one clock
        self._requester.actions.hold(agents, IDLE)
        while len(agents):
            _, ran = yield from self._requester.play(agents, left)
            # A game that ends among its no-ops starts again, and the rest of them go on.
            over = simulation.ended[agents] & (ran > 0)
            again = np.flatnonzero(any_in_world(over, simulation.players))
            agents, left = agents[again], (left - ran)[again]
            seeds = seeds and [seeds[i] for i in again]
            if len(agents):
                yield None
                yield from self._reset(agents, seeds, options)

    def _reset(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Work[None]:
        if seeds:
            yield from self._simulation.seed(agents, seeds)
        if len(agents):
            yield from self._simulation.reset(agents, options)
            self.steps[agents] = 0
            self.over_at_reset[agents] = self._simulation.terminated[agents]

    def _play_period(self, agents: np.ndarray, action: int) -> Work[None]:
        if not len(agents):
            return
        requester = self._requester
        periods = requester.timing.draw_periods(agents)
        requester.actions.hold(agents, action)
        _, ran = yield from requester.play(agents, periods)
        requester.forfeit_unused(agents, periods, ran)
