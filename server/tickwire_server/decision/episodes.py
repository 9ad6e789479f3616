"""Episodes: from a reset to the first decision, and from each decision to the next."""

from typing import NamedTuple, Protocol

import numpy as np

from tickwire._shared.rows import Rows
from tickwire_server.decision.opening import Opening
from tickwire_server.decision.requester import DecisionRequester, Onlooker
from tickwire_server.options import EffectiveOptions
from tickwire_server.simulations.simulation import Simulation, State

MOST_PASSED_OVER = 100


class Watcher(Onlooker, Protocol):
    def at_opening(self, agents: np.ndarray) -> None: ...
    def at_decision(self, rows: Rows, ticks: np.ndarray, ended: np.ndarray) -> None: ...


class Step(NamedTuple):
    rewards: np.ndarray
    raw_rewards: np.ndarray
    ticks: np.ndarray
    tick_rewards: np.ndarray | None  # (ticks, agents)


class Episodes:
    def __init__(self, simulation: Simulation, options: EffectiveOptions, watcher: Watcher) -> None:
        self.requester = DecisionRequester(simulation, options)
        self._opening = Opening(simulation, self.requester, options)
        self._simulation = simulation
        self._options = options
        self._watcher = watcher
        agents = len(simulation.agents)
        # A lost life ends the episode but not the simulation's game.
        lives_count = options.episodic_life
        self.terminated = np.zeros(agents, bool) if lives_count else simulation.terminated
        self.ended = np.ones(agents, bool) if lives_count else simulation.ended
        self._opening_rewards = np.zeros(agents)
        self._opens_idle = options.clock == "academy" or any(options.decision_step)

    def reset(self, agents: np.ndarray, seeds: list[int] | None) -> np.ndarray:
        """Take agents to a first decision. Returns those whose episodes kept ending before one."""
        if seeds is not None:
            self.requester.restart_clock(agents)
        for _ in range(MOST_PASSED_OVER):
            self._opening.open(agents, seeds)
            if self._watcher.every_tick:
                self._watcher.at_opening(agents)
            if self._opens_idle:
                self._idle_until_first_decision(agents)
            if not self._watcher.every_tick:
                self._watcher.at_opening(agents)
            self._note_endings(agents)
            agents, seeds = agents[self.ended[agents]], None
            if not len(agents):
                break
        return agents

    def step(
        self,
        rows: Rows,
        actions: np.ndarray,
        periods: np.ndarray | None,
        resting: np.ndarray | None,
    ) -> Step:
        """Take agents to their next decision, except the resting ones, whose episode has ended."""
        if periods is None:
            periods = self.requester.next_periods(rows, resting)
        if resting is not None:
            periods = periods * ~resting
        by_tick = (
            np.zeros((periods.max() + 1, len(periods))) if self._options.tick_rewards else None
        )
        rewards, ticks = self.requester.decide(rows, actions, periods, self._watcher, by_tick)
        if self._opens_idle:
            self.requester.advance_clock(rows, ticks)
            rewards += self._opening_rewards[rows]
            if by_tick is not None:
                by_tick[0] += self._opening_rewards[rows]
            self._opening_rewards[rows] = 0
        self._note_endings(rows)
        self._watcher.at_decision(rows, ticks, self.ended[rows])
        clipped = np.sign(rewards) if self._options.clip_reward else rewards
        return Step(clipped, rewards, ticks, None if by_tick is None else by_tick[:-1])

    def _idle_until_first_decision(self, agents: np.ndarray) -> None:
        before = self._simulation.episode_ticks[agents]
        ticks = self.requester.ticks_before_first_decision(agents)
        onlooker = self._watcher if self._watcher.every_tick else None
        self._opening_rewards[agents] = self.requester.run(agents, None, ticks, onlooker)
        self.requester.advance_clock(agents, self._simulation.episode_ticks[agents] - before)

    def _note_endings(self, rows: Rows) -> None:
        if self._options.episodic_life:
            lost = self._opening.lost_a_life(self._simulation.agents[rows])
            self.terminated[rows] = self._simulation.terminated[rows] | lost
            self.ended[rows] = self._simulation.ended[rows] | lost

    def save(self, agents: np.ndarray) -> State:
        return self.requester.save(agents) | {
            "episode_terminated": self.terminated[agents],
            "lives": self._opening.lives[agents],
            "opening_reward": self._opening_rewards[agents],
        }

    def load(self, agents: np.ndarray, state: State) -> None:
        """Call this after the simulation has loaded."""
        self.requester.load(agents, state)
        if self._options.episodic_life:
            self.terminated[agents] = state["episode_terminated"]
            self.ended[agents] = self.terminated[agents] | self._simulation.ended[agents]
        self._opening.lives[agents] = state["lives"]
        self._opening_rewards[agents] = state["opening_reward"]
        self._opens_idle |= bool(state["decision_step"].any())
