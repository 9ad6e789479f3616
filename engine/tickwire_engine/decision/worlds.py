"""Episodes of players who share a world, and so a clock.

A world plays ticks while none of its live players is due. A step answers for all who are due, and
ignores the others' actions. It then plays up to the next tick on which anybody is due, or to the
end of the last player's episode.

An outcome has a row for every player. `info["due"]` marks those for whom it is news: a decision, or
the end of that player's episode. The other rows repeat their last observation and flags, with no
reward and no ticks.
"""

from functools import partial

import numpy as np

from tickwire_engine.checks import MAX_PERIOD
from tickwire_engine.decision.episodes import Episodes, Played
from tickwire_engine.decision.opening import ResetOptions
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import all_true, any_in_world, any_true
from tickwire_engine.sensor.sensor import Sensor
from tickwire_engine.simulations.simulation import IDLE, Description, Look, Simulation, State
from tickwire_engine.threads import Work

_NEVER = MAX_PERIOD + 1  # as a wait: this player has left


class WorldEpisodes(Episodes):
    """Keeps each player's place between its decisions. A world of one needs none of that."""

    def __init__(
        self,
        simulation: Simulation,
        description: Description,
        options: EffectiveOptions,
        sensor: Sensor,
    ) -> None:
        super().__init__(simulation, description, options, sensor)
        agents, self._players = len(simulation.agents), description.players
        self._decide_on |= {"departure"}
        # A limit on steps truncates the whole world, which the simulation's own flags then show.
        self._has_own_ends = False
        self.terminated, self.truncated = simulation.terminated, simulation.truncated
        self.ended = simulation.ended
        self._due = np.zeros(agents, bool)
        self._first = np.zeros(agents, bool)  # it has not yet answered in this episode
        self._waits = np.zeros(agents, np.int32)  # ticks until its next decision
        self._ticks = np.zeros(agents, np.int32)  # since its last decision
        self._rewards = self._opening_rewards  # earned and not yet reported

    def reset(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Work[dict[int, str]]:
        """A player whose episode ends before its first decision is told so, and not passed over."""
        if seeds is not None:
            self.timing.count[agents] = 0
        yield from self._opening.open(agents, seeds, options)
        self._first[agents], self._ticks[agents], self._rewards[agents] = True, 0, 0
        self._waits[agents] = self._requester.ticks_to_decision(agents, first=True)
        self._due[agents] = (self._waits[agents] == 0) | self.ended[agents]
        yield from self._sensor.at_opening(agents)
        yield from self._play_until_due(agents)
        self._ticks[agents[self._due[agents]]] = 0
        return {}

    def step(
        self,
        agents: np.ndarray,
        actions: np.ndarray,
        periods: np.ndarray | None,
        delays: np.ndarray | None,
        look: Look,
    ) -> Work[Played]:
        deciding = agents
        if not all_true(asked := self._due[agents] & ~self.ended[agents]):
            deciding, actions = agents[asked], actions[asked]
            periods, delays = (None if each is None else each[asked] for each in (periods, delays))
        if len(deciding):
            self._waits[deciding] = self._decide(deciding, actions, periods, delays)
            self._actions.hold(deciding[actions == IDLE], IDLE)
        self._first[deciding] = self._due[agents] = False
        self._opening.steps[deciding] += 1
        yield from self._play_until_due(agents)
        return self._report(agents, look)

    def truncate(self, agents: np.ndarray, look: Look) -> Work[Played]:
        self._due[agents] = False
        yield from self._arrive(self._truncate(agents))
        return self._report(agents, look)

    def info(self, agents: np.ndarray) -> dict[str, np.ndarray]:
        due = self._due[agents]
        player = (agents % self._players).astype(np.int32)
        return {"player": player, "due": due, "first": self._first[agents] & due}

    def save(self, agents: np.ndarray) -> State:
        return super().save(agents) | {name: each[agents] for name, each in self._saved().items()}

    def check(self, state: State) -> None:
        super().check(state)
        waits, is_live = state["wait"], ~(state["terminated"] | state["truncated"])
        if ((waits < 0) | (waits > MAX_PERIOD) | (is_live & (state["due"] != (waits == 0)))).any():
            raise ValueError("its next decision is at an impossible time")

    def load(self, agents: np.ndarray, state: State) -> None:
        super().load(agents, state)
        for name, each in self._saved().items():
            each[agents] = state[name]

    def _saved(self) -> State:
        return {
            "due": self._due,
            "unanswered": self._first,
            "wait": self._waits,
            "ticks_since_decision": self._ticks,
        }

    def _play_until_due(self, agents: np.ndarray) -> Work[None]:
        """It goes round again only where a player has left, since the others do not wait for it."""
        players, ended = self._players, self.ended
        after_tick = partial(self._after_tick, []) if self._sensor.ticks_shown else None
        while True:
            live = ~ended[agents]
            waits = np.where(live, self._waits[agents], _NEVER)
            ticks = waits.reshape(-1, players).min(axis=1).repeat(players)
            if not all_true(playing := (ticks > 0) & (ticks < _NEVER)):
                if not any_true(playing):
                    return
                agents, live, ticks = agents[playing], live[playing], ticks[playing]
            rewards, ran = yield from self._requester.play(
                agents, ticks, self._decide_on, after_tick
            )
            self._rewards[agents] += rewards
            self._ticks[agents] += ran
            waits = (self._waits[agents] - ran) * ~self._simulation.had_event[agents]
            self._waits[agents] = waits
            if self._academy:
                self.timing.count[agents] += ran.reshape(-1, players).max(axis=1).repeat(players)
            if self._options.max_episode_steps is not None:
                used_up = live & (waits == 0) & self._opening.out_of_steps(agents)
                self._truncate(agents[any_in_world(used_up, players)])
            has_left = live & ended[agents]
            yield from self._arrive(agents[has_left | (live & (waits == 0))])
            if not any_true(has_left):
                return

    def _arrive(self, agents: np.ndarray) -> Work[None]:
        """These players have reached a decision, or their episode's end."""
        self._due[agents] = True
        if any_true(first := self._first[agents]):
            if not self._sensor.ticks_shown:  # a stack of ticks has been filling since the reset
                yield from self._sensor.at_opening(agents[first])
            self._ticks[agents[first]] = 0
            agents = agents[~first]
        yield from self._sensor.take_frames(agents, self._ticks[agents], self.ended[agents])

    def _truncate(self, agents: np.ndarray) -> np.ndarray:
        """Returns the players who were still in."""
        live: np.ndarray = agents[~self.ended[agents]]
        self.truncated[live] = self.ended[live] = True
        return live

    def _report(self, agents: np.ndarray, look: Look) -> Played:
        """As with one player, what is earned before a first decision is paid by the next step."""
        due = self._due[agents]
        paid = due & (self.ended[agents] | ~self._first[agents])
        played = Played(np.where(paid, self._rewards[agents], 0), self._ticks[agents] * due, [])
        self._rewards[agents[paid]] = self._ticks[agents[due]] = 0
        self._sensor.show(agents, look)
        return played
