"""The one layer between `Env` or `VectorEnv` and their sessions.

A call becomes a command for each session, and their results are put together again.
"""

import contextlib
import secrets
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tickwire._batch import arguments
from tickwire._batch.attributes import UNKNOWN_SEED, AttributeCache
from tickwire._batch.opening import close_sessions, count_players
from tickwire._batch.session import PER_AGENT, Session, one_or_list
from tickwire._remote.session import ABANDONING_SECONDS, CLOSING_SECONDS
from tickwire_engine import checks, commands
from tickwire_engine.errors import (
    InvalidRequest,
    PartlyApplied,
    SessionLost,
    TickwireError,
    list_agents,
)
from tickwire_engine.outcome import Info, Outcome, join, spread
from tickwire_engine.rows import EVERYONE, Rows, all_in_world, all_true, any_in_world, any_true
from tickwire_engine.runner import Ticket

T = TypeVar("T")
Chosen = np.ndarray | None  # some agents' numbers, from `choose`; None means all
# JavaScript's numbers hold such a seed exactly, with any agent's number added.
_DRAWN_SEED_BITS = 52


class Part(NamedTuple):
    """One session's share of a call."""

    session: Session
    ticket: Ticket
    positions: Rows  # of its agents among those that the call names

    @property
    def agents(self) -> np.ndarray:
        agents: np.ndarray = self.session.agents[self.ticket.command.rows]
        return agents

    @property
    def has_failed(self) -> bool:
        return isinstance(self.ticket.answer, TickwireError)


class Agents:
    """A batch of agents, wherever their sessions are.

    A method that moves agents takes `convert`, which makes the caller's result from the outcome.
    Until that has returned, the call counts as unfinished: if Ctrl-C or a timeout cuts it short,
    repeating it gives its result, and moves nothing twice.
    """

    def __init__(self, sessions: list[Session], tracks_endings: bool, autoresets: bool) -> None:
        """A batch without autoreset tracks endings, to refuse a step before any session gets it."""
        self.sessions = sessions
        self.count = sum(len(session.agents) for session in sessions)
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
        self._session_of, self._row_of = np.zeros((2, self.count), np.intp)
        for number, session in enumerate(sessions):
            self._session_of[session.agents] = number
            self._row_of[session.agents] = np.arange(len(session.agents))
        self._clock = sessions[0].options["clock"]
        self._is_split = len(sessions) > 1
        # The engine checks every command. Its checks are also applied here, beforehand, to what
        # must be encoded for the wire, and where one session's refusal would not stop another.
        self._checks_early = self._is_split or not sessions[0].is_local
        self._unfinished: list[Part] | None = None
        # Unfinished parts on a silent server, which calls for other agents do not wait for.
        self._set_aside: list[Part] = []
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
            parts = [
                Part(
                    session, session.ticket(commands.Step(rows, actions, periods, delays)), EVERYONE
                )
            ]
        if is_pipelined or self._is_split:
            self._check_running(parts)
        return parts

    def take_outcome(self, part: Part) -> Any:
        """Note what an answered part did to its agents. Safe to repeat."""
        command, outcome = part.ticket.command, part.ticket.result
        if isinstance(command, commands.Step):
            if self.cache.generators and self._steps_may_draw(outcome):
                self.cache.refresh(part.agents.tolist(), [])
        elif isinstance(command, (commands.Reset, commands.Restore, commands.Rollout)):
            seeded = part.agents[:0]
            if (seeds := getattr(command, "seeds", None)) is not None:
                given = np.not_equal(seeds, None)  # type: ignore[call-overload]
                seeded = part.agents[given]
                self.seeds[seeded] = seeds[given]
            self.started[part.agents] = True
            if self.cache.arrays or self.cache.generators:
                self.cache.drop_arrays(part.agents.tolist())
                self.cache.refresh(part.agents.tolist(), seeded.tolist())
        if isinstance(command, (commands.Restore, commands.SetPeriods)):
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

    def failure_of(self, parts: list[Part], drops_outcomes: bool = True) -> TickwireError | None:
        """The error of a call whose parts all have answers, which says whether agents moved."""
        errors: list[Any] = [part.ticket.answer for part in parts if part.has_failed]
        if not errors:
            return None
        if len(parts) > 1 and (losses := [e for e in errors if isinstance(e, SessionLost)]):
            others = [agent for part in parts if not part.has_failed for agent in part.agents]
            message = ". Also, ".join(map(str, losses[:3]))
            if others and drops_outcomes:
                message += f". {_took_effect_for(sorted(others))}"
            return SessionLost(message, sorted(agent for e in losses for agent in e.agents))
        if worse := [e for e in errors if not isinstance(e, InvalidRequest | PartlyApplied)]:
            failure: TickwireError = worse[0]
            return failure
        moved = [part for part in parts if not isinstance(part.ticket.answer, InvalidRequest)]
        if not moved:
            return errors[0]
        agents = sorted(agent for part in moved for agent in part.agents.tolist())
        return PartlyApplied(f"{errors[0]}. {_took_effect_for(agents)}", agents)

    def settle(self, chosen: Chosen = None) -> None:
        """Let an interrupted call finish, and drop its result.

        In a batch over several servers, this waits only for the sessions of the agents chosen.
        """
        self.check_usable()
        self._take_back_parts(chosen)
        if self._is_interrupted() and (parts := self._unfinished):
            if chosen is not None and parts[0].session.can_be_replaced:
                near, far = self._partition(parts, chosen)
                parts, self._unfinished, self._set_aside = near, near, self._set_aside + far
            self._wait_for(parts)
            with contextlib.suppress(InvalidRequest, PartlyApplied):
                self._finish(parts)
        self._unfinished = None

    def check_not_interrupted(self, chosen: Chosen = None) -> None:
        self._take_back_parts(chosen)
        if self._is_interrupted() and self._unfinished:
            kind = type(self._unfinished[0].ticket.command).__name__.lower()
            raise InvalidRequest(
                f"the last {kind} was interrupted after it was sent; "
                "repeat it with the same arguments to get its result, call observe() to go on "
                "without that, or reset()"
            )

    def check_usable(self) -> None:
        if error := self.sessions[0].unusable:
            raise type(error)(*error.args)

    def _take_back_parts(self, chosen: Chosen) -> None:
        """Parts that were set aside are unfinished again once a call names their sessions."""
        if self._set_aside:
            near, far = self._partition(self._set_aside, chosen)
            self._unfinished, self._set_aside = [*(self._unfinished or ()), *near] or None, far

    def _partition(self, parts: list[Part], chosen: Chosen) -> tuple[list[Part], list[Part]]:
        """Those in the sessions of these agents, and the rest."""
        numbers = self._session_of[EVERYONE if chosen is None else chosen]
        named = [self.sessions[number] for number in np.unique(numbers).tolist()]
        near = [part for part in parts if part.session in named]
        return near, [part for part in parts if part.session not in named]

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

    def _parts(
        self, command: Callable[[Rows, Rows], commands.Command], chosen: Chosen
    ) -> list[Part]:
        """`command` gets a session's rows, and their positions among the agents chosen."""
        self.check_usable()
        shares: list[tuple[Session, Rows, Rows]] = []
        if not self._is_split:
            shares = [(self.sessions[0], EVERYONE if chosen is None else chosen, EVERYONE)]
        elif chosen is None:
            shares = [(session, EVERYONE, session.agents) for session in self.sessions]
        else:
            owners = self._session_of[chosen]
            for number in np.unique(owners).tolist():
                at = np.flatnonzero(owners == number)
                shares.append((self.sessions[number], self._row_of[chosen[at]], at))
        return [Part(each, each.ticket(command(rows, at)), at) for each, rows, at in shares]

    def _change(self, parts: list[Part], convert: Callable[[Outcome], T]) -> T:
        if self._unfinished is not None or self._set_aside:
            parts = self._resume(parts, self._unfinished or [])
        self._unfinished = parts
        outcomes = self._finish(parts)
        result = convert(self._join(parts, outcomes))
        self._unfinished = None
        return result

    def _resume(self, parts: list[Part], earlier: list[Part]) -> list[Part]:
        """Resume the interrupted call if this repeats it; otherwise finish it, then go on."""
        if len(parts) == len(earlier) and all(
            new.session is old.session and _are_equal(new.ticket.command, old.ticket.command)
            for new, old in zip(parts, earlier, strict=True)
        ):
            return earlier
        chosen = np.concatenate([part.agents for part in parts])
        if isinstance(parts[0].ticket.command, commands.Step | commands.Rollout):
            self.check_not_interrupted(chosen)
        self.settle(chosen)
        return parts

    def _is_interrupted(self) -> bool:
        return any(part.ticket.is_sent for part in self._unfinished or ())

    def _finish(self, parts: list[Part]) -> list[Any]:
        self._wait_for(parts)
        outcomes = [self.take_outcome(part) for part in parts if type(part[1].answer) is tuple]
        if len(outcomes) < len(parts) and (failure := self.failure_of(parts)):
            self._unfinished = None
            raise failure
        return outcomes

    def _wait_for(self, parts: list[Part]) -> None:
        try:
            for session, ticket, _ in parts:
                session.submit(ticket, len(parts) > 1)
            for session, ticket, _ in parts:
                session.wait(ticket)
        except SessionLost:
            self._unfinished = None  # after any other error, the answers may yet come
            raise

    def _join(self, parts: list[Part], outcomes: list[Outcome]) -> Outcome:
        is_rollout = isinstance(parts[0].ticket.command, commands.Rollout)
        outcome = outcomes[0]
        if len(parts) > 1:
            total = sum(len(each.rewards) for each in outcomes)
            entries = np.arange(total).reshape(-1, self.count if is_rollout else total)
            places = (entries[:, part.positions].ravel() for part in parts)
            outcome = join(list(zip(places, outcomes, strict=True)), total)
        return outcome.by_step(self.count) if is_rollout else outcome

    def _ask(self, parts: list[Part]) -> list[Any]:
        self._wait_for(parts)
        return [part.ticket.result for part in parts]

    def per_agent(self, name: str) -> np.ndarray:
        values = np.empty(self.count, int)
        for session in self.sessions:
            values[session.agents] = session.per_agent(name)
        return values

    def _catch_up_on_timing(self) -> None:
        """An interrupted call may have changed it. Its result stays, for whoever repeats it."""
        parts = self._unfinished or []
        if self._is_interrupted() and isinstance(
            parts[0].ticket.command, commands.Restore | commands.SetPeriods
        ):
            self.check_usable()
            self._wait_for(parts)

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


def _took_effect_for(agents: list[int]) -> str:
    return (
        f"The call did take effect for agent(s) {list_agents(agents)}; "
        "observe() shows where they are"
    )


def _ignore(_: Outcome) -> None:
    return


def _differ(values: np.ndarray, players: int) -> bool:
    """Whether the players of any world have different values."""
    worlds = values.reshape(-1, players)
    return any_true(worlds != worlds[:, :1])


def _cut(values: Mapping[str, np.ndarray], at: Rows) -> dict[str, np.ndarray]:
    return {name: array[at] for name, array in values.items()}


def _are_equal(one: Any, other: Any) -> bool:
    """For commands, and what they hold."""
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_are_equal(one[key], other[key]) for key in one)
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(map(_are_equal, one, other))
    return bool(np.array_equal(one, other) if isinstance(one, np.ndarray) else one == other)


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
