"""The one layer between `Env` or `VectorEnv` and their sessions.

It turns the caller's arguments into commands, and keeps track of what they did to the agents.
"""

import secrets
import weakref
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from tickwire._batch import arguments
from tickwire._batch.attributes import UNKNOWN_SEED, AttributeCache
from tickwire._batch.calls import Calls, Chosen, Part
from tickwire._batch.opening import close_sessions, count_players
from tickwire._batch.session import PER_AGENT, Session, one_or_list
from tickwire._remote.session import ABANDONING_SECONDS, CLOSING_SECONDS
from tickwire_engine import checks, commands
from tickwire_engine.commands import CHANGE_TIMING
from tickwire_engine.errors import (
    InvalidRequest,
)
from tickwire_engine.outcome import Info, Outcome, spread
from tickwire_engine.rows import EVERYONE, Rows, all_in_world, all_true, any_in_world, any_true

T = TypeVar("T")
# JavaScript's numbers hold such a seed exactly, with any agent's number added.
_DRAWN_SEED_BITS = 52


class Agents(Calls):
    """A batch of agents, wherever their sessions are.

    A method that moves agents takes `convert`, which makes the caller's result from the outcome.
    Until that has returned, the call counts as unfinished: if Ctrl-C or a timeout cuts it short,
    repeating it gives its result, and moves nothing twice.
    """

    def __init__(self, sessions: list[Session], tracks_endings: bool, autoresets: bool) -> None:
        """A batch without autoreset tracks endings, to refuse a step before any session gets it."""
        super().__init__(sessions)
        self.started = np.zeros(self.count, bool)
        self.seeds = np.full(self.count, None)  # each agent's last seed, given or drawn
        self.action_space = sessions[0].action_space
        self.players = count_players([sessions[0].env_id], sessions[0].options)
        if sessions[0].player is not None:  # the others in its world are not this batch's agents
            self.players = 1
        self._ended = np.zeros(self.count, bool) if tracks_endings else None
        # With several players, from each one's last outcome: whether that was news for it, and
        # whether its episode had ended.
        self.due, self.has_left = np.zeros((2, self.count), bool)
        self._clock = sessions[0].options["clock"]
        # The engine checks every command. Its checks are also applied here, beforehand, to what
        # must be encoded for the wire, and where one session's refusal would not stop another.
        self._checks_early = self._is_split or not sessions[0].is_local
        self._autoresets = autoresets
        self._note_timing()
        self.cache = AttributeCache(weakref.proxy(self))
        self.last_info: Info | None = None  # kept only for a single agent
        self._abandon = weakref.finalize(self, close_sessions, sessions, ABANDONING_SECONDS)

    # Calls that move agents.

    def reset(
        self,
        seeds: Any,
        chosen: Chosen,
        convert: Callable[[Outcome], T],
        options: Mapping[str, Any] | None = None,
    ) -> T:
        return self._change(self.reset_parts(seeds, chosen, options), convert)

    def step(
        self,
        actions: Any,
        periods: Any,
        delays: Any,
        chosen: Chosen,
        convert: Callable[[Outcome], T],
    ) -> T:
        return self._change(self.step_parts(actions, periods, delays, chosen), convert)

    def rollout(
        self, actions: Any, periods: Any, delays: Any, convert: Callable[[Outcome], T]
    ) -> T:
        """The outcome has the steps on its first axis, and the agents on its second."""
        actions = checks.rollout_actions(arguments.array(actions), self.action_space, self.count)
        shape = len(actions), self.count
        if (periods := arguments.for_each_step("periods", periods, shape)) is not None:
            periods = checks.periods(periods.ravel(), periods.size, self._clock).reshape(shape)
        if (delays := arguments.for_each_step("delays", delays, shape)) is not None:
            delays = checks.delays(delays.ravel(), delays.size).reshape(shape)

        def command(rows: Rows, at: Rows) -> commands.Rollout:
            own = (None if each is None else each[:, at] for each in (periods, delays))
            return commands.Rollout(rows, actions[:, at], *own)

        self.check_due_together(periods, None)
        self.cache.flush(None)
        self._check_running(parts := self._parts(command, None))
        return self._change(parts, convert)

    def restore(self, snapshots: Any, chosen: Chosen, convert: Callable[[Outcome], T]) -> T:
        checks.snapshots(each := arguments.snapshots(snapshots), self._count(chosen), self.players)
        self._check_whole_worlds(chosen)

        def parts(check_only: bool) -> list[Part]:
            return self._parts(
                lambda rows, at: commands.Restore(
                    rows, each if len(each) == self.players else each[at], check_only
                ),
                chosen,
            )

        if self._is_split:  # every session judges its snapshots before any agent moves
            self._ask(parts(check_only=True))
        return self._change(parts(check_only=False), convert)

    def set(self, values: Mapping[str, np.ndarray], chosen: Chosen) -> None:
        """Assign attributes of the simulation, each with a value for every agent chosen."""
        self._change(
            self._parts(lambda rows, at: commands.Set(rows, _cut(values, at)), chosen), _ignore
        )

    def set_periods(self, periods: Any, chosen: Chosen = None) -> None:
        count = self._count(chosen)
        lengths = checks.periods(self._for_each_agent(periods, count), count, self._clock)
        offsets = self.per_agent("decision_step")
        checks.offsets(lengths, offsets if chosen is None else offsets[chosen])
        parts = self._parts(lambda rows, at: commands.SetPeriods(rows, lengths[at]), chosen)
        self.settle(chosen)
        self._unfinished = parts
        self._finish(parts)
        self._unfinished = None

    # Calls that only look.

    def observe(self, chosen: Chosen = None) -> np.ndarray:
        self.settle(chosen)
        parts = self._parts(lambda rows, _: commands.Observe(rows), chosen)
        return _in_order(parts, self._ask(parts))

    def render(self, chosen: Chosen = None) -> list[np.ndarray]:
        self.cache.flush(chosen)
        parts = self._parts(lambda rows, _: commands.Render(rows), chosen)
        return _as_list(parts, self._ask(parts))

    def snapshot(self, chosen: Chosen = None) -> list[bytes]:
        self.cache.flush(chosen)
        parts = self._parts(lambda rows, _: commands.Snapshot(rows), chosen)
        return _as_list(parts, self._ask(parts))

    def get(self, name: str, chosen: Chosen = None) -> np.ndarray:
        """An attribute of the simulation, for each agent chosen."""
        parts = self._parts(lambda rows, _: commands.Get(rows, (name,)), chosen)
        return _in_order(parts, [values[name] for values in self._ask(parts)])

    def read(self, name: str, agent: int) -> np.ndarray:
        """As `get`, for one agent, and quicker in this process."""
        session = self.sessions[self._session_of[agent] if self._is_split else 0]
        values = session.read_at_once(name, self._row_of[agent : agent + 1])
        value: np.ndarray = (self.get(name, np.array([agent])) if values is None else values)[0]
        return value

    def seed_of(self, agent: int) -> int:
        """As in Gymnasium, asking before the first reset draws the seed that it will use."""
        if self.seeds[agent] is None and not self.started[agent]:
            self._with_first_seeds(np.arange(self.count), np.full(self.count, None))
        seed: int | None = self.seeds[agent]
        return UNKNOWN_SEED if seed is None else seed

    def set_first_seeds(self, seeds: Any) -> None:
        each = arguments.seeds(seeds, self.count)
        self.seeds[:] = (
            self._counted(each, np.arange(self.count)) if isinstance(each, int) else each
        )

    def options(self) -> dict[str, Any]:
        """Those that hold for the whole batch, and those with a value for each agent."""
        self._catch_up_on_timing()
        first, *others = (session.options for session in self.sessions)
        common = {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}
        if "fire_reset" in first and "fire_reset" not in common:
            common["fire_reset"] = "auto"  # nothing else makes games differ in it
        return common | {
            name: one_or_list(self.per_agent(name).tolist())
            for name in PER_AGENT
            if any(name in session.options for session in self.sessions)
        }

    def settings_of(self, agent: int) -> dict[str, Any]:
        """One agent's `env_id` and options."""
        self._catch_up_on_timing()
        session, row = self.sessions[self._session_of[agent]], self._row_of[agent]
        own = {n: int(session.per_agent(n)[row]) for n in PER_AGENT if n in session.options}
        settings = {"env_id": session.env_id} | session.options | own
        if settings.get("decision_period_max") == settings["decision_period"]:
            del settings["decision_period_max"]
        return settings

    def close(self) -> None:
        if self._abandon.detach():
            close_sessions(self.sessions, CLOSING_SECONDS)

    # The pieces of a call, which `Pipeline` uses too.

    def choose(self, env_ids: Any) -> Chosen:
        return None if env_ids is None else checks.agents(arguments.array(env_ids), self.count)

    def reset_parts(
        self, seeds: Any, chosen: Chosen, options: Mapping[str, Any] | None = None
    ) -> list[Part]:
        """`seeds` is None, s to give world w the seed s + w, or one for each agent chosen."""
        self._check_whole_worlds(chosen)
        named = np.arange(self.count) if chosen is None else chosen
        each = arguments.seeds(seeds, len(named))
        if isinstance(each, int):
            each = self._counted(each, named)
        # A seat draws no seed, since that would take the place of another player's.
        elif not all_true(self.started[named]) and self.sessions[0].player is None:
            each = self._with_first_seeds(
                named, np.full(len(named), None) if each is None else each
            )
        if self.cache.arrays or self.cache.generators:
            self._start_for_cache(named)
            self.cache.flush(chosen)
        return self._parts(
            lambda rows, at: commands.Reset(
                rows, None if each is None else each[at], dict(options or {}) or None
            ),
            chosen,
        )

    def step_parts(
        self, actions: Any, periods: Any, delays: Any, chosen: Chosen, *, is_pipelined: bool = False
    ) -> list[Part]:
        self.check_usable()
        actions, count = arguments.array(actions), self._count(chosen)
        if self._checks_early or is_pipelined:
            actions = checks.actions(actions, self.action_space, count)
        if periods is not None:
            periods = checks.periods(self._for_each_agent(periods, count), count, self._clock)
        if delays is not None:
            delays = checks.delays(self._for_each_agent(delays, count), count)
        if self.players > 1 and not is_pipelined:
            self._check_whole_worlds(chosen)
            self.check_due_together(periods, chosen)
        if self.cache.arrays or (self.cache.generators and self._steps_may_draw()):
            self.cache.flush(chosen)
            self.cache.drop_arrays(list(self.cache.arrays) if chosen is None else chosen.tolist())
        if self._is_split:

            def command(rows: Rows, at: Rows) -> commands.Step:
                own = (None if each is None else each[at] for each in (periods, delays))
                return commands.Step(rows, actions[at], *own)

            parts = self._parts(command, chosen)
        else:
            session, rows = self.sessions[0], EVERYONE if chosen is None else chosen
            ticket = session.ticket(commands.Step(rows, actions, periods, delays))
            parts = [Part(session, ticket, EVERYONE)]
        if is_pipelined or self._is_split:
            self._check_running(parts)
        return parts

    def take_outcome(self, part: Part) -> Any:
        """Note what an answered part did to its agents. Safe to repeat."""
        command, outcome = part.ticket.command, part.ticket.result
        kind = type(command)
        if kind is commands.Step:
            if self.cache.generators and self._steps_may_draw(outcome):
                self.cache.refresh(part.agents.tolist(), [])
        elif kind in (commands.Reset, commands.Restore, commands.Rollout):
            seeded = part.agents[:0]
            if (seeds := getattr(command, "seeds", None)) is not None:
                given = np.not_equal(seeds, None)  # type: ignore[call-overload]
                seeded = part.agents[given]
                self.seeds[seeded] = seeds[given]
            self.started[part.agents] = True
            if self.cache.arrays or self.cache.generators:
                self.cache.drop_arrays(part.agents.tolist())
                self.cache.refresh(part.agents.tolist(), seeded.tolist())
        if kind in CHANGE_TIMING:
            self._note_timing()
        if self.count == 1 and outcome is not None:
            self.last_info = outcome.info
        if self._ended is not None and outcome is not None:
            agents = part.agents
            self._ended[agents] = (outcome.terminated | outcome.truncated)[-len(agents) :]
        if self.players > 1 and outcome is not None:
            agents = part.agents
            self.due[agents] = outcome.info["due"][-len(agents) :]
            self.has_left[agents] = (outcome.terminated | outcome.truncated)[-len(agents) :]
        return outcome

    def check_due_together(self, periods: np.ndarray | None, chosen: Chosen) -> None:
        """A step that returns every player needs them all to be due now, and again after it."""
        if self.players == 1 or self._unfinished is not None:
            return
        rows = EVERYONE if chosen is None else chosen
        lengths = self.per_agent("decision_period")[rows] if periods is None else periods
        offsets = self.per_agent("decision_step")[rows]
        causes = {
            "their periods differ": _differ(lengths, self.players),
            "their decision_step differs": _differ(offsets, self.players),
            "their periods are drawn": periods is None and self.draws_periods,
            "decide_on is set": self.sessions[0].options.get("decide_on"),
            "some are between decisions": any_true(
                (self.started & ~self.due & ~self.has_left)[rows]
            ),
        }
        if cause := next((cause for cause, holds in causes.items() if holds), None):
            raise InvalidRequest(
                f"this step needs a world's players to be due together, but {cause}; "
                "use a batch's send() and recv(), or PettingZoo's 'aec' form"
            )

    def _count(self, chosen: Chosen) -> int:
        return self.count if chosen is None else len(chosen)

    def _check_whole_worlds(self, chosen: Chosen) -> None:
        if self.players > 1 and chosen is not None:
            checks.whole_worlds(chosen, self.players)

    def _for_each_agent(self, ticks: Any, count: int) -> np.ndarray:
        """A list in the players' order holds for every world."""
        given = arguments.array(ticks, 1)
        return np.resize(given, count) if given.shape == (self.players,) != (1,) else given

    def _note_timing(self) -> None:
        self.draws_periods = any("decision_period_max" in each.options for each in self.sessions)

    def _counted(self, seed: int, named: np.ndarray) -> np.ndarray:
        return (named // self.players).astype(object) + seed

    def _steps_may_draw(self, outcome: Outcome | None = None) -> bool:
        """Whether a step can use the agents' generators; or, given its outcome, can have."""
        restarts = self._autoresets and (outcome is None or any_true(outcome.info["first"]))
        return restarts or self.draws_periods

    def _start_for_cache(self, named: np.ndarray) -> None:
        """An agent takes a Set only after a reset, so those with one waiting are reset twice."""
        waiting = [
            not self.started[each] and self.cache.has_changes(each) for each in named.tolist()
        ]
        if any(waiting):
            early = named[any_in_world(np.array(waiting), self.players)]
            drawn = self._counted(secrets.randbits(_DRAWN_SEED_BITS), early)
            self._ask(self._parts(lambda rows, at: commands.Reset(rows, drawn[at]), early))
            self.started[early] = True

    def _with_first_seeds(self, named: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """An agent's first reset needs a seed. A drawn one is kept, so a repeated call is alike."""
        lacking = ~self.started[named] & np.equal(seeds, None)  # type: ignore[call-overload]
        # An agent whose generator the caller has assigned or drawn from goes on with that.
        if self.cache.generators:
            lacking &= [not self.cache.has_changed_generator(agent) for agent in named.tolist()]
        undrawn = named[lacking & np.equal(self.seeds[named], None)]  # type: ignore[call-overload]
        self.seeds[undrawn] = self._counted(secrets.randbits(_DRAWN_SEED_BITS), undrawn)
        lacking = all_in_world(lacking, self.players)  # one player's seed serves its world
        return np.where(lacking, self.seeds[named], seeds)

    def per_agent(self, name: str) -> np.ndarray:
        values = np.empty(self.count, int)
        for session in self.sessions:
            values[session.agents] = session.per_agent(name)
        return values

    def _check_running(self, parts: list[Part]) -> None:
        if self._unfinished is not None:  # it may be repeated, and have ended its own agents
            return
        for part in parts:
            agents = part.agents
            if not all_true(started := self.started[agents]):
                raise checks.not_reset(agents[~started][0])
            if self._ended is not None and any_true(
                ended := all_in_world(self._ended[agents], self.players)
            ):
                raise checks.has_ended(agents[ended][0])


def _ignore(_: Outcome) -> None:
    return


def _differ(values: np.ndarray, players: int) -> bool:
    """Whether the players of any world have different values."""
    worlds = values.reshape(-1, players)
    return any_true(worlds != worlds[:, :1])


def _cut(values: Mapping[str, np.ndarray], at: Rows) -> dict[str, np.ndarray]:
    return {name: array[at] for name, array in values.items()}


def _in_order(parts: list[Part], arrays: list[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return arrays[0]
    places = [(part.positions, array) for part, array in zip(parts, arrays, strict=True)]
    return spread(places, sum(map(len, arrays)))


def _as_list(parts: list[Part], groups: list[list[Any]]) -> list[Any]:
    if len(parts) == 1:
        return groups[0]
    listed: list[Any] = _in_order(parts, [np.fromiter(each, object) for each in groups]).tolist()
    return listed
