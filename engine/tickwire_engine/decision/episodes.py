"""Episodes: from a reset to the first decision, and from each decision to the next."""

from functools import partial
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from tickwire_engine.decision.actions import ActionQueue
from tickwire_engine.decision.opening import Opening, ResetOptions
from tickwire_engine.decision.requester import DecisionRequester
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import any_true
from tickwire_engine.sensor.sensor import Sensor
from tickwire_engine.simulations.simulation import Description, Look, Simulation, State
from tickwire_engine.threads import Slices, Work

MOST_PASSED_OVER = 100


class Played(NamedTuple):
    """What a step brought some agents."""

    rewards: np.ndarray  # before any clipping
    ticks: np.ndarray
    tick_rewards: list[np.ndarray]  # an array for each tick, with the option `tick_rewards`


class Episodes:
    """Opens and ends the episodes of a batch's agents, and tells the sensor when to look."""

    def __init__(
        self,
        simulation: Simulation,
        description: Description,
        options: EffectiveOptions,
        sensor: Sensor,
    ) -> None:
        agents = len(simulation.agents)
        self._codes = codes = description.action_codes
        self._actions = ActionQueue(
            agents, Discrete(codes.count) if codes else description.action_space
        )
        self._requester = DecisionRequester(simulation, self._actions, options)
        self.timing = self._requester.timing
        self._opening = Opening(simulation, self._requester, options)
        self._simulation = simulation
        self._options = options
        self._sensor = sensor
        self._decide_on = frozenset(options.decide_on)
        self._academy = options.clock == "academy"
        self._opening_rewards = np.zeros(agents)
        self._may_owe_rewards = False
        # A lost life or the limit on steps ends an episode, though the simulation could go on.
        self._has_own_ends = options.episodic_life or options.max_episode_steps is not None
        self.terminated, self.truncated, self.ended = (
            flags.copy() if self._has_own_ends else flags
            for flags in (simulation.terminated, simulation.truncated, simulation.ended)
        )
        self._ends_unpooled = self.ended  # whose last frame is shown without pooling

    def abandon(self, agents: np.ndarray) -> None:
        """The caller has asked for these agents' coming reset, which is thus no autoreset."""

    def reset(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Work[dict[int, str]]:
        """Take agents to a first decision. Returns those who reach none, each with the cause."""
        if seeds is not None:
            self.timing.count[agents] = 0
        for _ in range(MOST_PASSED_OVER):
            yield from self._opening.open(agents, seeds, options)
            if self._academy or self.timing.any_offset:
                yield from self._idle_until_first_decision(agents)
            else:
                yield from self._look_at_opening(agents)
            self._note_endings(agents)
            if not any_true(ended := self.ended[agents]):
                return {}
            agents, seeds = agents[ended], None
            limit = self._options.max_episode_ticks
            if not self._academy and (self.timing.decision_step[agents] >= limit).all():
                break  # no later episode could last longer
            if all(map(self._simulation.reset_error, agents.tolist())):
                break  # the environment refused the options, and would again
            yield None
        return {agent: self._why_no_decision(agent) for agent in agents.tolist()}

    def step(
        self,
        agents: np.ndarray,
        actions: np.ndarray,
        periods: np.ndarray | None,
        delays: np.ndarray | None,
        look: Look,
    ) -> Work[Played]:
        """Take agents to their next decision, and write their observations where `look` says."""
        requester, sensor, options = self._requester, self._sensor, self._options
        periods = self._decide(agents, actions, periods, delays)

        by_tick: list[np.ndarray] = []
        each_tick = options.tick_rewards or sensor.ticks_shown
        after_tick = partial(self._after_tick, by_tick) if each_tick else None
        in_one_task = requester.holds_actions and not each_tick and self._simulation.can_look
        rewards, ticks = yield from requester.play(
            agents, periods, self._decide_on, after_tick, look if in_one_task else None
        )
        requester.forfeit_unused(agents, periods, ticks)
        if self._academy:
            self.timing.count[agents] += ticks
        if self._may_owe_rewards:
            rewards = rewards + self._opening_rewards[agents]
            if by_tick:
                by_tick[0] = by_tick[0] + self._opening_rewards[agents]
            self._opening_rewards[agents] = 0
        if options.max_episode_steps is not None:
            self._opening.steps[agents] += ticks > 0
        self._note_endings(agents)
        if not in_one_task:
            yield from sensor.at_decision(agents, ticks, self._ends_unpooled[agents], look)
        elif self._has_own_ends and any_true(ended := self._ends_unpooled[agents]):
            yield from sensor.undo_pooling(agents, ended, look)
        return Played(rewards, ticks, by_tick)

    def game_over(self, agents: np.ndarray) -> np.ndarray:
        """The whole game has ended, and not just a life."""
        ended: np.ndarray = self._simulation.ended[agents]
        return ended | self.truncated[agents] if self._has_own_ends else ended

    def save(self, agents: np.ndarray) -> State:
        return {
            **self.timing.save(agents),
            **self._actions.save(agents),
            "episode_terminated": self.terminated[agents],
            "episode_steps": self._opening.steps[agents],
            "lives": self._opening.lives[agents],
            "opening_reward": self._opening_rewards[agents],
        }

    @staticmethod
    def state_defaults() -> State:
        """One agent's values for the entries that the first release did not save."""
        zero = np.zeros(1, np.int32)
        return ActionQueue.empty_state() | {"action_delay": zero, "episode_steps": zero}

    def check(self, state: State) -> None:
        self.timing.check(state)
        self._actions.check(state)

    def load(self, agents: np.ndarray, state: State) -> None:
        """Call this after the simulation has loaded."""
        self.timing.load(agents, state)
        self._actions.load(agents, state)
        self._opening.lives[agents] = state["lives"]
        self._opening.steps[agents] = state["episode_steps"]
        self._opening_rewards[agents] = state["opening_reward"]
        self._may_owe_rewards |= bool(state["opening_reward"].any())
        if self._has_own_ends:
            self._set_endings(agents, state["episode_terminated"])

    def _decide(
        self,
        agents: np.ndarray,
        actions: np.ndarray,
        periods: np.ndarray | None,
        delays: np.ndarray | None,
    ) -> np.ndarray:
        """Queue the agents' actions, and return the ticks to their next regular decision."""
        if delays is None and self.timing.any_delay:
            delays = self.timing.action_delay[agents]
        self._actions.submit(
            agents, self._codes.encode(actions) if self._codes else actions, delays
        )
        return self._requester.ticks_to_decision(agents) if periods is None else periods

    def _after_tick(
        self, by_tick: list[np.ndarray], rewards: np.ndarray, moved: np.ndarray
    ) -> Slices:
        if self._options.tick_rewards:
            by_tick.append(rewards)
        return self._sensor.after_tick(moved) if self._sensor.ticks_shown else ()

    def _look_at_opening(self, agents: np.ndarray) -> Work[None]:
        return self._sensor.at_opening(agents)

    def _idle_until_first_decision(self, agents: np.ndarray) -> Work[None]:
        """The sensor looks only at those of the idle ticks that the first observation shows."""
        requester = self._requester
        ticks = requester.ticks_to_decision(agents, first=True)
        shown = np.minimum(ticks, self._sensor.ticks_shown)
        rewards, ran = yield from requester.play(agents, ticks - shown)
        yield from self._look_at_opening(agents)
        if self._sensor.ticks_shown:
            after_tick = partial(self._after_tick, [])
            rewards, more = yield from requester.play(
                agents, shown, after_tick=after_tick, rewards=rewards
            )
            ran += more
        if self._academy:
            self.timing.count[agents] += ran
        self._opening_rewards[agents] = rewards
        self._may_owe_rewards = True

    def _note_endings(self, agents: np.ndarray) -> None:
        if self._has_own_ends:
            self._set_endings(agents, self._opening.lost_a_life(agents))

    def _set_endings(self, agents: np.ndarray, lost_a_life: np.ndarray | bool) -> None:
        terminated = self._simulation.terminated[agents] | lost_a_life
        truncated = self._simulation.truncated[agents] | self._opening.out_of_steps(agents)
        self.terminated[agents], self.truncated[agents] = terminated, truncated
        self.ended[agents] = terminated | truncated

    def _why_no_decision(self, agent: int) -> str:
        options, simulation = self._options, self._simulation
        if error := simulation.reset_error(agent):
            return error
        remedies = {
            "lower decision_step": self.timing.decision_step[agent],
            "lower decision_period": self._academy or options.fire_reset,
            "lower noop_max": options.noop_max and simulation.truncated[agent],
            "raise max_episode_ticks": simulation.truncated[agent],
        }
        if self._opening.over_at_reset[agent] and simulation.terminated[agent]:
            variant = "" if options.mode is None else f" with mode={options.mode}; use another mode"
            return f"the game is already over at its reset{variant}"
        return " or ".join(name for name, helps in remedies.items() if helps) or "try another seed"
