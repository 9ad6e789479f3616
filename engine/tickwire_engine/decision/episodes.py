"""Episodes: from a reset to the first decision, and from each decision to the next."""

from collections.abc import Generator, Iterator
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from tickwire_engine.decision.actions import ActionQueue
from tickwire_engine.decision.opening import Opening, ResetOptions
from tickwire_engine.decision.period import NO_EVENTS, forfeit_unused, play_period
from tickwire_engine.decision.requester import DecisionRequester
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import Rows, any_true
from tickwire_engine.simulations.simulation import Description, Simulation, State

MOST_PASSED_OVER = 100


class Observer(Protocol):
    """What `Episodes` needs of the sensor, which lives in the same shard."""

    ticks_shown: int  # how many of the last ticks an observation shows; 0 if only decisions

    def at_opening(self, agents: np.ndarray) -> None: ...
    def after_tick(self, agents: np.ndarray) -> None: ...
    def at_decision(self, rows: Rows, ticks: np.ndarray, ended: np.ndarray) -> None: ...


class Step(NamedTuple):
    """What a step brought some agents, on its way to their shard's table."""

    rewards: np.ndarray
    raw_rewards: np.ndarray
    ticks: np.ndarray
    tick_rewards: list[np.ndarray]  # an array for each tick, with the option `tick_rewards`


class Episodes:
    """Opens and ends the episodes of a shard's agents, and keeps their rewards. `Agents` owns it.

    `reset` and `step` are generators that yield between slices of their work.
    """

    def __init__(
        self,
        simulation: Simulation,
        description: Description,
        options: EffectiveOptions,
        observer: Observer,
    ) -> None:
        agents = len(simulation.agents)
        self._actions = ActionQueue(agents, description.actions)
        self._requester = DecisionRequester(simulation, self._actions, options)
        self.timing = self._requester.timing
        self._opening = Opening(simulation, self._requester, options)
        self._simulation = simulation
        self._options = options
        self._observer = observer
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

    def reset(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Generator[None, None, dict[int, str]]:
        """Take agents to a first decision. Returns those who reach none, each with the cause."""
        if seeds is not None:
            self.timing.count[agents] = 0
        for _ in range(MOST_PASSED_OVER):
            yield from self._opening.open(agents, seeds, options)
            if self._academy or self.timing.any_offset:
                yield from self._idle_until_first_decision(agents)
            else:
                self._observer.at_opening(agents)
            self._note_endings(agents)
            if not any_true(ended := self.ended[agents]):
                return {}
            agents, seeds = agents[ended], None
            limit = self._options.max_episode_ticks
            if not self._academy and (self.timing.decision_step[agents] >= limit).all():
                break  # no later episode could last longer
            yield
        return {agent: self._why_no_decision(agent) for agent in agents.tolist()}

    def step(
        self,
        rows: Rows,
        actions: np.ndarray,
        periods: np.ndarray | None,
        delays: np.ndarray | None,
        resting: np.ndarray | None,
    ) -> Generator[None, None, Step]:
        """Take agents to their next decision, except the resting ones, whose episode has ended."""
        simulation, timing, options = self._simulation, self.timing, self._options
        longest = timing.longest_period if periods is None else int(periods.max())
        periods = self._periods(rows, periods, resting)
        if delays is None and timing.any_delay:
            delays = timing.action_delay[rows]
        self._actions.submit(rows, actions, delays)

        by_tick: list[np.ndarray] = []
        each_tick = options.tick_rewards or self._observer.ticks_shown
        after_tick = partial(self._after_tick, by_tick) if each_tick else None
        rewards, ticks = yield from play_period(
            simulation, self._requester, rows, periods, longest, self._decide_on, after_tick
        )
        if simulation.minds_unused_ticks:
            forfeit_unused(simulation, rows, periods, ticks)
        if self._academy:
            timing.count[rows] += ticks
        if self._may_owe_rewards:
            rewards = rewards + self._opening_rewards[rows]
            if by_tick:
                by_tick[0] = by_tick[0] + self._opening_rewards[rows]
            self._opening_rewards[rows] = 0
        if options.max_episode_steps is not None:
            self._opening.steps[rows] += ticks > 0
        self._note_endings(rows)
        self._observer.at_decision(rows, ticks, self.ended[rows])
        return Step(np.sign(rewards) if options.clip_reward else rewards, rewards, ticks, by_tick)

    def game_over(self, rows: Rows) -> np.ndarray:
        """The whole game has ended, and not just a life."""
        ended = self._simulation.ended[rows]
        return ended | self.truncated[rows] if self._has_own_ends else ended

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

    def _periods(
        self, rows: Rows, given: np.ndarray | None, resting: np.ndarray | None
    ) -> np.ndarray:
        if given is None and resting is not None and self.timing.any_random:
            given = np.zeros(len(resting), np.int32)  # resting agents must draw nothing
            moving = self._simulation.agents[rows][~resting]
            given[~resting] = self._requester.ticks_to_decision(moving)
        periods = self._requester.ticks_to_decision(rows) if given is None else given
        return periods if resting is None else periods * ~resting

    def _after_tick(
        self, by_tick: list[np.ndarray], rewards: np.ndarray, moved: np.ndarray
    ) -> None:
        if self._options.tick_rewards:
            by_tick.append(rewards)
        if self._observer.ticks_shown:
            self._observer.after_tick(moved)

    def _idle_until_first_decision(self, agents: np.ndarray) -> Iterator[None]:
        """The sensor looks only at those of the idle ticks that the first observation shows."""
        play = partial(play_period, self._simulation, self._requester, agents)
        ticks = self._requester.ticks_to_decision(agents, first=True)
        shown = np.minimum(ticks, self._observer.ticks_shown)
        total = yield from play(ticks - shown, self.timing.longest_period)
        self._observer.at_opening(agents)
        if depth := self._observer.ticks_shown:
            total = yield from play(shown, depth, NO_EVENTS, partial(self._after_tick, []), total)
        if self._academy:
            self.timing.count[agents] += total.ticks
        self._opening_rewards[agents] = total.rewards
        self._may_owe_rewards = True

    def _note_endings(self, rows: Rows) -> None:
        if self._has_own_ends:
            self._set_endings(rows, self._opening.lost_a_life(rows))

    def _set_endings(self, rows: Rows, lost_a_life: np.ndarray | bool) -> None:
        terminated = self._simulation.terminated[rows] | lost_a_life
        truncated = self._simulation.truncated[rows] | self._opening.out_of_steps(rows)
        self.terminated[rows], self.truncated[rows] = terminated, truncated
        self.ended[rows] = terminated | truncated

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
