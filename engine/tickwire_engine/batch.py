"""The engine's entrance: a batch of agents that carries out commands, with autoreset."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np

from tickwire_engine import checks, commands
from tickwire_engine.decision.envpool import EnvPoolEpisodes
from tickwire_engine.decision.episodes import Episodes, Played
from tickwire_engine.decision.opening import ResetOptions
from tickwire_engine.decision.worlds import WorldEpisodes
from tickwire_engine.errors import InvalidRequest, NotReady, PartlyApplied, list_agents
from tickwire_engine.outcome import Info, Outcome, join, spread
from tickwire_engine.rows import Rows, all_in_world, all_true, any_true
from tickwire_engine.sensor.sensor import Sensor
from tickwire_engine.simulations.simulation import IDLE
from tickwire_engine.snapshots.saver import Saver
from tickwire_engine.spec import BatchSpec
from tickwire_engine.threads import Threads, Work, together

Undecided = dict[int, str]
"""The agents whose episodes keep ending before their first decision, each with the cause."""

# Every other command names whole worlds.
_FOR_ANY_PLAYERS = (
    commands.SetPeriods,
    commands.Set,
    commands.Get,
    commands.Observe,
    commands.Render,
)


class Batch:
    """A simulation, the episodes of its agents, and their sensor.

    One thread drives it. The Work of several commands may be interleaved if they name different
    agents. Work that raises an InvalidRequest has changed nothing. After a PartlyApplied the batch
    is sound, and after any other error the agents that a change named must be reset with a seed.
    """

    def __init__(self, spec: BatchSpec, threads: Threads) -> None:
        self.spec = spec
        self._simulation = spec.game.simulation(spec.game, spec.options, spec.agents, threads)
        self._sensor = Sensor(self._simulation, spec.description.frame, spec.options)
        self._players = spec.description.players
        episodes = Episodes if self._players == 1 else WorldEpisodes
        if spec.options.envpool_rules:
            episodes = EnvPoolEpisodes
        self._episodes = episodes(self._simulation, spec.description, spec.options, self._sensor)
        self._first = np.zeros(spec.agents, bool)  # whether an agent is at its first decision
        self.saver = Saver(spec, self._simulation, self._episodes, self._sensor, self._first)
        self.agents = self._simulation.agents
        self.started = np.zeros(spec.agents, bool)
        self.ended = self._episodes.ended
        self.timing = self._episodes.timing

    def open(self) -> Work[None]:
        """Finish this before the first command."""
        yield from self._simulation.prepare()

    def close(self) -> None:
        self._simulation.close()

    def start(self, command: commands.Command) -> Work[Any]:
        """Check a command, and return the work that carries it out. Nothing has moved yet."""
        agents = self.agents_in(command.rows)
        if self._players > 1 and not isinstance(command, _FOR_ANY_PLAYERS):
            checks.whole_worlds(agents, self._players)
        return self._HANDLERS[type(command)](self, agents, *command[1:])

    def agents_in(self, rows: Rows) -> np.ndarray:
        if isinstance(rows, slice):
            return self.agents[rows]
        return checks.agents(rows, len(self.agents))

    def attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        """The work of a Get, for a caller who knows that these agents are not in mid-command."""
        if name not in self._simulation.SPEC.known_before_reset:
            self._check_started(agents)
        return self.saver.attribute(agents, name)

    # Each of these checks one kind of command, and returns its work.

    def _reset(
        self, agents: np.ndarray, seeds: np.ndarray | None, options: ResetOptions
    ) -> Work[Outcome]:
        options = dict(options or {})
        unlimited = bool(options.pop(commands.NO_TIME_LIMIT, False))
        if options:
            self._simulation.check_reset_options(options)
        seeds = np.full(len(agents), None) if seeds is None else seeds
        if len(seeds) != len(agents):
            raise InvalidRequest(
                f"got {len(seeds)} seeds for {len(agents)} agent(s); give one for each"
            )
        if self._players > 1:
            seeds = _first_seed_of_each_world(seeds, self._players)
        seeded = np.array([seed is not None for seed in seeds], bool)
        if not all_true(ready := seeded | self.started[agents]):
            raise NotReady(f"agent {agents[~ready][0]} has no state to go on from; give it a seed")
        work = partial(self._reset_work, agents, seeds, seeded, options or None, unlimited)
        return self._reporting(work, agents)

    def _step(
        self, agents: np.ndarray, actions: np.ndarray, periods: Any, delays: Any
    ) -> Work[Outcome]:
        # An agent that has not been reset counts as ended, so most steps need only this check.
        if any_ended := any_true(self.ended[agents]):
            self._check_running(agents)
        actions = checks.actions(actions, self.spec.description.action_space, len(agents))
        if periods is not None or delays is not None:
            periods, delays = self._checked_ticks(periods, delays, len(agents))
        if not any_ended and self.spec.autoreset != "same_step":
            return self._play(agents, actions, periods, delays)
        return self._reporting(partial(self._step_work, agents, actions, periods, delays), agents)

    def _step_or_idle(
        self, agents: np.ndarray, actions: np.ndarray, periods: Any, delays: Any
    ) -> Work[Outcome]:
        self._worlds()
        self._check_running(agents)
        checks.actions(actions * (actions != IDLE), self.spec.description.action_space, len(agents))
        step = actions.astype(np.int32), *self._checked_ticks(periods, delays, len(agents))
        return self._reporting(partial(self._step_work, agents, *step), agents)

    def _truncate(self, agents: np.ndarray) -> Work[Outcome]:
        self._check_started(agents)
        return self._truncate_work(self._worlds(), agents)

    def _rollout(
        self, agents: np.ndarray, actions: np.ndarray, periods: Any, delays: Any
    ) -> Work[Outcome]:
        self._check_running(agents)
        if len(agents) > self._players and self.spec.autoreset == "disabled":
            raise InvalidRequest(
                "without autoreset a rollout takes one agent, since episodes end at different "
                "steps; turn on autoreset, or name one agent"
            )
        actions = checks.rollout_actions(actions, self.spec.description.action_space, len(agents))
        periods, delays = (None if ticks is None else ticks.ravel() for ticks in (periods, delays))
        periods, delays = (
            [None] * len(actions) if ticks is None else ticks.reshape(len(actions), -1)
            for ticks in self._checked_ticks(periods, delays, len(actions) * len(agents))
        )
        steps = zip(actions, periods, delays, strict=True)
        return self._reporting(partial(self._rollout_work, agents, steps), agents)

    def _set_periods(self, agents: np.ndarray, periods: np.ndarray) -> Work[None]:
        periods = checks.periods(periods, len(agents), self.spec.options.clock)
        checks.offsets(periods, self.timing.decision_step[agents])
        return _at_once(self.timing.set_periods, agents, periods)

    def _restore(
        self, agents: np.ndarray, snapshots: np.ndarray, check_only: bool
    ) -> Work[Outcome | None]:
        """Only its work can check the snapshots, which it does before any agent moves."""
        self._check_can_save()
        checks.snapshots(snapshots, len(agents), self._players)
        yield from self.saver.check_snapshots(snapshots)
        if check_only:
            return None
        yield from self.saver.load_snapshots(agents, np.resize(snapshots, len(agents)))
        self.started[agents] = True
        return self._standing(agents)

    def _set(self, agents: np.ndarray, values: dict[str, np.ndarray]) -> Work[Outcome]:
        self._check_can_save()
        self._check_started(agents)
        state = self.saver.save(agents, values)
        self.saver.check(state, f"{' and '.join(values)} cannot have that value")
        yield from self.saver.load(agents, state)
        return self._standing(agents)

    def _get(self, agents: np.ndarray, names: tuple[str, ...]) -> Work[Info]:
        return _at_once(lambda: {name: self.attribute(agents, name) for name in names})

    def _snapshot(
        self, agents: np.ndarray, assign: dict[str, np.ndarray] | None
    ) -> Work[list[bytes]]:
        self._check_can_save()
        self._check_started(agents)
        for name, values in (assign or {}).items():
            if values.shape[:1] != agents.shape:
                raise InvalidRequest(
                    f"{name[:80]} has the shape {values.shape}; give {len(agents)} agents' values"
                )
        return self.saver.snapshots(agents, assign or {})

    def _observe(self, agents: np.ndarray) -> Work[np.ndarray]:
        self._check_started(agents)
        return _at_once(self._sensor.observations, agents)

    def _render(self, agents: np.ndarray) -> Work[list[np.ndarray]]:
        self._check_started(agents)
        pictures: list[np.ndarray] = []
        for at in range(len(agents)):
            if at:
                yield None
            pictures.extend(self._simulation.pictures(agents[at : at + 1]))
        return pictures

    _HANDLERS: ClassVar[dict[type, Callable[..., Work[Any]]]] = {
        commands.Reset: _reset,
        commands.Step: _step,
        commands.StepOrIdle: _step_or_idle,
        commands.Truncate: _truncate,
        commands.Rollout: _rollout,
        commands.SetPeriods: _set_periods,
        commands.Restore: _restore,
        commands.Set: _set,
        commands.Get: _get,
        commands.Snapshot: _snapshot,
        commands.Observe: _observe,
        commands.Render: _render,
    }

    def _worlds(self) -> WorldEpisodes:
        if not isinstance(self._episodes, WorldEpisodes):
            raise InvalidRequest(f"{self.spec.env_id} has one player, and this needs several")
        return self._episodes

    def _over(self, agents: np.ndarray) -> np.ndarray:
        """Whose world has no player left."""
        return all_in_world(self.ended[agents], self._players)

    def _check_started(self, agents: np.ndarray) -> None:
        if not all_true(started := self.started[agents]):
            raise checks.not_reset(agents[~started][0])

    def _check_running(self, agents: np.ndarray) -> None:
        self._check_started(agents)
        if self.spec.autoreset == "disabled" and any_true(ended := self._over(agents)):
            raise checks.has_ended(agents[ended][0])

    def _check_can_save(self) -> None:
        if not self.spec.description.can_save:
            raise NotReady(
                f"{self.spec.env_id} has no snapshots, since Gymnasium cannot save an "
                "environment; replay its seed and actions instead"
            )

    def _checked_ticks(self, periods: Any, delays: Any, count: int) -> tuple[Any, Any]:
        if periods is not None:
            periods = checks.periods(periods, count, self.spec.options.clock)
        if delays is not None:
            delays = checks.delays(delays, count, self.spec.description.no_idle_action)
        return periods, delays

    # The work of the commands that open or play episodes.

    def _reporting(
        self, work: Callable[[Undecided], Work[Outcome]], agents: np.ndarray
    ) -> Work[Outcome]:
        """An agent that reaches no decision is reported only once the others have moved."""
        undecided: Undecided = {}
        outcome = yield from work(undecided)
        if undecided:
            stuck = sorted(undecided)
            raise PartlyApplied(
                f"episodes keep ending before their first decision (agent {list_agents(stuck)}); "
                f"{undecided[stuck[0]]}",
                agents.tolist(),
            )
        return outcome

    def _reset_work(
        self,
        agents: np.ndarray,
        seeds: np.ndarray,
        seeded: np.ndarray,
        options: ResetOptions,
        unlimited: bool,
        undecided: Undecided,
    ) -> Work[Outcome]:
        self._episodes.abandon(agents)
        self._simulation.set_unlimited(agents, unlimited)
        if any_true(seeded):
            given = seeds[seeded].tolist()
            yield from self._open_episodes(agents[seeded], undecided, given, options)
        yield from self._open_episodes(agents[~seeded], undecided, None, options)
        self.started[agents] = True
        return self._standing(agents)

    def _step_work(
        self,
        agents: np.ndarray,
        actions: np.ndarray,
        periods: Any,
        delays: Any,
        undecided: Undecided,
    ) -> Work[Outcome]:
        if any_true(waiting := self._over(agents)):
            step = actions, periods, delays
            outcome = yield from self._play_or_reset(agents, waiting, step, undecided)
        else:
            outcome = yield from self._play(agents, actions, periods, delays)
        if self.spec.autoreset == "same_step" and any_true(ended := self.ended[agents]):
            return (yield from self._reset_at_once(agents, ended, outcome, undecided))
        return outcome

    def _play(
        self, agents: np.ndarray, actions: np.ndarray, periods: Any, delays: Any
    ) -> Work[Outcome]:
        look = self._sensor.new_look(len(agents))
        played = yield from self._episodes.step(agents, actions, periods, delays, look)
        self._first[agents] = False
        return self._outcome(agents, played, look.out)

    def _play_or_reset(
        self,
        agents: np.ndarray,
        waiting: np.ndarray,
        step: tuple[Any, Any, Any],
        undecided: Undecided,
    ) -> Work[Outcome]:
        """The step only resets those whose episode has ended, while the others move."""
        moving_at, waiting_at = (~waiting).nonzero()[0], waiting.nonzero()[0]
        look = self._sensor.new_look(len(agents), moving_at)
        opening = self._open_episodes(restarting := agents[waiting_at], undecided)
        played = _nothing_played(len(agents))
        if len(moving_at):
            periods, delays = (None if each is None else each[moving_at] for each in step[1:])
            actions = step[0][moving_at]
            moving = self._episodes.step(agents[moving_at], actions, periods, delays, look)
            played = _widened((yield from together(moving, opening)), moving_at, played)
        yield from opening
        self._first[agents] = waiting
        look.out[waiting_at] = self._sensor.observations(restarting)
        return self._outcome(agents, played, look.out)

    def _truncate_work(self, worlds: WorldEpisodes, agents: np.ndarray) -> Work[Outcome]:
        look = self._sensor.new_look(len(agents))
        played = yield from worlds.truncate(agents, look)
        self._first[agents] = False
        return self._outcome(agents, played, look.out)

    def _outcome(self, agents: np.ndarray, played: Played, observations: np.ndarray) -> Outcome:
        rewards = np.sign(played.rewards) if self.spec.options.clip_reward else played.rewards
        terminated, truncated = self._episodes.terminated[agents], self._episodes.truncated[agents]
        return Outcome(observations, rewards, terminated, truncated, self._info(agents, played))

    def _reset_at_once(
        self, agents: np.ndarray, ended: np.ndarray, outcome: Outcome, undecided: Undecided
    ) -> Work[Outcome]:
        """Move the last moment of the episodes that ended into `final`, and open their next."""
        at, count = np.flatnonzero(ended), len(agents)
        last = outcome.take(at)
        last.info.update(mask=ended[at], obs=np.fromiter(last.observations, object, len(at)))
        final = {key: spread([(at, values)], count) for key, values in last.info.items()}
        at = np.flatnonzero(self._over(agents))  # a player who left early waits for its world
        yield from self._open_episodes(agents[at], undecided)
        opened = self._standing(agents[at])
        outcome.observations[at] = opened.observations
        for key, values in opened.info.items():
            outcome.info[key][at] = 0 if key == "tick_rewards" else values
        for info in (outcome.info, final) if self.spec.options.tick_rewards else ():
            info["tick_rewards"] = info["tick_rewards"][:, : info["ticks"].max()].copy()
        return outcome._replace(final=final)

    def _rollout_work(
        self, agents: np.ndarray, steps: Iterator[tuple[Any, Any, Any]], undecided: Undecided
    ) -> Work[Outcome]:
        parts: list[tuple[Rows, Outcome]] = []
        for number, step in enumerate(steps):
            outcome = yield from self._step_work(agents, *step, undecided)
            parts.append((slice(number * len(agents), (number + 1) * len(agents)), outcome))
            if self.spec.autoreset == "disabled" and any_true(self._over(agents)):
                break
            yield None
        return join(parts, len(parts) * len(agents))

    def _open_episodes(
        self,
        agents: np.ndarray,
        undecided: Undecided,
        seeds: list[int] | None = None,
        options: ResetOptions = None,
    ) -> Work[None]:
        for part in self.saver.slices(len(agents), self._simulation.resets_per_slice):
            if part.start:
                yield None
            undecided |= yield from self._episodes.reset(
                agents[part], seeds and seeds[part], options
            )
        self._first[agents] = True

    def _standing(self, agents: np.ndarray) -> Outcome:
        """The outcome for agents that have been put somewhere, and have played no tick."""
        episodes, info = self._episodes, self._info(agents, _nothing_played(len(agents)))
        flags = episodes.terminated[agents], episodes.truncated[agents]
        return Outcome(self._sensor.observations(agents), np.zeros(len(agents)), *flags, info)

    def _info(self, agents: np.ndarray, played: Played) -> Info:
        simulation = self._simulation
        info = {
            "ticks": played.ticks,
            "episode_ticks": simulation.episode_ticks[agents],
            "first": self._first[agents],
            **simulation.info(agents),
        }
        if simulation.SPEC.keeps_score:
            info["raw_reward"] = played.rewards.copy()
            info["game_over"] = self._episodes.game_over(agents)
        if self._players > 1:
            info |= self._worlds().info(agents)
        if self.spec.options.tick_rewards:
            by_tick = np.reshape(played.tick_rewards, (-1, len(agents)))
            info["tick_rewards"] = by_tick[: played.ticks.max()].T.copy()
        return info


def _first_seed_of_each_world(seeds: np.ndarray, players: int) -> np.ndarray:
    worlds = seeds.reshape(-1, players).tolist()
    firsts = [next((seed for seed in world if seed is not None), None) for world in worlds]
    return np.array(firsts, object).repeat(players)


def _at_once(function: Callable[..., Any], *arguments: Any) -> Work[Any]:
    yield from ()
    return function(*arguments)


def _nothing_played(count: int) -> Played:
    return Played(np.zeros(count), np.zeros(count, np.int32), [])


def _widened(played: Played, positions: np.ndarray, whole: Played) -> Played:
    whole.rewards[positions], whole.ticks[positions] = played.rewards, played.ticks
    count = len(whole.ticks)
    whole.tick_rewards.extend(spread([(positions, each)], count) for each in played.tick_rewards)
    return whole
