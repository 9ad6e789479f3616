"""The one layer between `Env` or `VectorEnv` and the streams of their sessions.

A call is checked, cut into a part for each session, sent, and put together again. The checks are
the server's own, applied early: one server's refusal would come too late to stop another's step.
"""

import contextlib
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tickwire._batch import arguments
from tickwire._batch.opening import (
    ABANDONING_SECONDS,
    CLOSING_SECONDS,
    PER_AGENT,
    OpenSession,
    close_streams,
    one_or_list,
)
from tickwire._remote.request import EVERYONE, Request
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.tensor import pack, unpack
from tickwire_engine import checks
from tickwire_engine.errors import (
    InvalidRequest,
    PartlyApplied,
    SessionLost,
    TickwireError,
    refusing,
)
from tickwire_engine.outcome import Outcome, join
from tickwire_engine.rows import Rows, all_true, any_true

T = TypeVar("T")
Chosen = np.ndarray | None  # some agents' numbers, from `choose`; None means all


class Part(NamedTuple):
    """One session's share of a call."""

    session: OpenSession
    request: Request
    positions: Rows  # of its agents among those that the call names

    @property
    def agents(self) -> np.ndarray:
        return self.session.agents[self.request.rows]


class RemoteAgents:
    """A batch of agents, wherever their sessions are. An `Env` or a `VectorEnv` owns it.

    A method that moves agents takes `present`, which makes the caller's result from the outcome.
    Until that has returned, the call counts as unfinished: if Ctrl-C or a timeout cuts it short,
    repeating it gives its result, and moves nothing twice.
    """

    def __init__(self, sessions: list[OpenSession], autoresets: bool) -> None:
        self.sessions = sessions
        self.description = sessions[0].description  # for what all sessions agree on
        self.count = sum(len(session.agents) for session in sessions)
        self.started = np.zeros(self.count, bool)
        self.seeds = np.full(self.count, None)  # each agent's last seed, given or drawn
        self._ended = None if autoresets else np.zeros(self.count, bool)
        self._session_of, self._row_of = np.zeros((2, self.count), np.intp)
        for number, session in enumerate(sessions):
            self._session_of[session.agents] = number
            self._row_of[session.agents] = np.arange(len(session.agents))
        self._action_space = self.description.action_space
        self._is_academy = sessions[0].options["clock"] == "academy"
        self._unfinished: list[Part] | None = None
        streams = [session.stream for session in sessions]
        self._abandon = weakref.finalize(self, close_streams, streams, ABANDONING_SECONDS)

    # Calls that move agents.

    def reset(
        self,
        seeds: Any,
        chosen: Chosen,
        present: Callable[[Outcome], T],
        options: Mapping[str, float] | None = None,
    ) -> T:
        return self._change(self.reset_parts(seeds, chosen, options), present)

    def step(
        self,
        actions: Any,
        periods: Any,
        delays: Any,
        chosen: Chosen,
        present: Callable[[Outcome], T],
    ) -> T:
        return self._change(self.step_parts(actions, periods, delays, chosen), present)

    def rollout(
        self, actions: Any, periods: Any, delays: Any, present: Callable[[Outcome], T]
    ) -> T:
        """The outcome has the steps on its first axis, and the agents on its second."""
        with refusing:
            actions = arguments.rollout_actions(actions, self._action_space, self.count)
            shape = len(actions), self.count
            periods = arguments.for_each_step("periods", periods, shape, self._periods)
            delays = arguments.for_each_step("delays", delays, shape, arguments.delays)
        parts = self._parts("rollout", None)
        self._check_running(parts)
        for _, request, at in parts:
            request.body.steps = len(actions)
            arguments.put_actions(request.body, actions[:, at], self._action_space)
            arguments.put_ticks(request.body.periods, periods, (EVERYONE, at))
            arguments.put_ticks(request.body.delays, delays, (EVERYONE, at))
        return self._change(parts, present)

    def restore(self, snapshots: Any, chosen: Chosen, present: Callable[[Outcome], T]) -> T:
        each = arguments.snapshots(snapshots, self._count(chosen))

        def parts() -> list[Part]:
            made = self._parts("restore", chosen)
            for _, request, at in made:
                request.body.snapshots.extend(each if len(each) == 1 else each[at])
            return made

        if len(trials := parts()) > 1:  # every server judges its snapshots before any agent moves
            for _, request, _ in trials:
                request.body.check_only, request.is_numbered = True, False
            self._ask(trials)
        return self._change(parts(), present)

    def set_periods(self, periods: Any) -> None:
        parts = self._parts("set_periods", None)
        with refusing:
            lengths = self._periods(periods, self.count)
            checks.check_offsets(lengths, self._per_agent("decision_step"))
        for _, request, at in parts:
            arguments.put_ticks(request.body.periods, lengths, at)
        self.settle()
        self._unfinished = parts
        self._finish(parts)
        self._unfinished = None

    # Calls that only look.

    def observe(self, chosen: Chosen = None) -> np.ndarray:
        self.settle()
        parts = self._parts("observe", chosen)
        return _in_order(parts, [unpack(reply.observations) for reply in self._ask(parts)])

    def render(self, chosen: Chosen = None) -> list[np.ndarray]:
        parts = self._parts("render", chosen)
        return _as_list(parts, [unpack(reply.images) for reply in self._ask(parts)])

    def snapshot(
        self, chosen: Chosen = None, assign: Mapping[str, np.ndarray] | None = None
    ) -> list[bytes]:
        """With `assign`, as if those attributes had been set. No agent changes."""
        parts = self._parts("snapshot", chosen)
        for _, request, at in parts:
            for name, values in (assign or {}).items():
                pack(values[at], request.body.assign[name])
        return _as_list(parts, [reply.snapshots for reply in self._ask(parts)])

    def attribute(self, name: str, chosen: Chosen = None) -> np.ndarray:
        parts = self._parts("snapshot", chosen)
        for part in parts:
            part.request.body.read.append(name)
        return _in_order(parts, [unpack(reply.attributes[name]) for reply in self._ask(parts)])

    def options(self) -> dict[str, Any]:
        """Those that hold for the whole batch, and those with a value for each agent."""
        self._catch_up_on_timing()
        first, *others = (session.options for session in self.sessions)
        common = {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}
        if "fire_reset" in first and "fire_reset" not in common:
            common["fire_reset"] = "auto"  # nothing else makes games differ in it
        return common | {
            name: one_or_list(self._per_agent(name).tolist())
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
            close_streams([session.stream for session in self.sessions], CLOSING_SECONDS)

    # The pieces of a call, which `Pipeline` uses too.

    def choose(self, env_ids: Any) -> Chosen:
        with refusing:
            return None if env_ids is None else arguments.agents(env_ids, self.count)

    def reset_parts(
        self, seeds: Any, chosen: Chosen, options: Mapping[str, float] | None = None
    ) -> list[Part]:
        """`seeds` is None, s for the seeds s + i, or one for each agent chosen."""
        parts = self._parts("reset", chosen)
        seeds = arguments.seeds(seeds, self._count(chosen))
        for part in parts:
            session, request, at = part
            request.body.options.update(options or {})
            if isinstance(seeds, np.ndarray):
                arguments.put_seeds(request.body, seeds[at])
            elif seeds is not None:
                first = int(session.agents[0])
                are_consecutive = session.agents[-1] - first == len(session.agents) - 1
                if are_consecutive and seeds + self.count <= 2**64:
                    request.body.seed = seeds + first
                else:
                    arguments.put_seeds(request.body, part.agents.astype(object) + seeds)
        return parts

    def step_parts(
        self, actions: Any, periods: Any, delays: Any, chosen: Chosen, *, is_pipelined: bool = False
    ) -> list[Part]:
        parts, count = self._parts("step", chosen), self._count(chosen)
        with refusing:
            actions = np.asarray(actions)
            checks.check_actions(actions, self._action_space, count)
            if periods is not None:
                periods = self._periods(periods, count)
            if delays is not None:
                delays = arguments.delays(delays, count)
        if is_pipelined or len(parts) > 1:  # otherwise the server's refusal comes in time
            self._check_running(parts)
        for _, request, at in parts:
            arguments.put_actions(request.body, actions[at], self._action_space)
            if periods is not None or delays is not None:
                arguments.put_ticks(request.body.periods, periods, at)
                arguments.put_ticks(request.body.delays, delays, at)
        return parts

    def take_outcome(self, part: Part) -> Any:
        """Note what an answered part did to its agents. Safe to repeat."""
        session, request, _ = part
        body, outcome = request.reply
        if request.kind in ("restore", "set_periods"):
            session.note_timing(body.timing if body.HasField("timing") else _older_timing(part))
        if request.kind == "reset":
            self._note_seeds(part, body)
        if request.kind in ("reset", "restore"):
            self.started[part.agents] = True
        if self._ended is not None and outcome is not None:
            agents = part.agents
            self._ended[agents] = (outcome.terminated | outcome.truncated)[-len(agents) :]
        return outcome

    def failure_of(self, parts: list[Part]) -> TickwireError | None:
        """The error of a call whose parts all have answers, which says whether agents moved."""
        errors = [p.request.answer for p in parts if isinstance(p.request.answer, TickwireError)]
        if not errors:
            return None
        if worse := [error for error in errors if not isinstance(error, InvalidRequest)]:
            return worse[0]
        moved = [
            part
            for part in parts
            if isinstance(part.request.answer, PartlyApplied)
            or not isinstance(part.request.answer, TickwireError)
        ]
        if not moved:
            return errors[0]
        agents = sorted(agent for part in moved for agent in part.agents.tolist())
        named = ", ".join(map(str, agents[:10])) + (" and more" if len(agents) > 10 else "")
        return PartlyApplied(
            f"{errors[0]}. The call did take effect for agent(s) {named}; "
            "observe() shows where they are",
            agents,
        )

    def settle(self) -> None:
        """Let an interrupted call finish, and drop its result."""
        self.check_usable()
        if self._is_interrupted() and (parts := self._unfinished):
            self._wait_for(parts)
            with contextlib.suppress(InvalidRequest):
                self._finish(parts)
        self._unfinished = None

    def check_not_interrupted(self) -> None:
        if self._is_interrupted() and self._unfinished:
            raise InvalidRequest(
                f"the last {self._unfinished[0].request.kind} was interrupted after it was sent; "
                "repeat it with the same arguments to get its result, call observe() to go on "
                "without that, or reset()"
            )

    def check_usable(self) -> None:
        if error := self.sessions[0].stream.unusable:
            raise type(error)(*error.args)

    def _count(self, chosen: Chosen) -> int:
        return self.count if chosen is None else len(chosen)

    def _parts(self, kind: str, chosen: Chosen) -> list[Part]:
        self.check_usable()
        if len(self.sessions) == 1:
            rows = EVERYONE if chosen is None else chosen
            return [Part(self.sessions[0], Request(kind, rows), EVERYONE)]
        if chosen is None:
            return [Part(session, Request(kind), session.agents) for session in self.sessions]
        return list(self._split(kind, chosen))

    def _split(self, kind: str, chosen: np.ndarray) -> Iterator[Part]:
        owners = self._session_of[chosen]
        for number in np.unique(owners).tolist():
            at = np.flatnonzero(owners == number)
            yield Part(self.sessions[number], Request(kind, self._row_of[chosen[at]]), at)

    def _change(self, parts: list[Part], present: Callable[[Outcome], T]) -> T:
        if self._unfinished is not None:
            parts = self._take_up(parts, self._unfinished)
        self._unfinished = parts
        outcomes = self._finish(parts)
        result = present(self._join(parts, outcomes))
        self._unfinished = None
        return result

    def _take_up(self, parts: list[Part], earlier: list[Part]) -> list[Part]:
        """The interrupted call if this repeats it. Otherwise this one, once that is settled."""
        if len(parts) == len(earlier) and all(
            new.session is old.session and new.request.asks_the_same(old.request)
            for new, old in zip(parts, earlier, strict=True)
        ):
            return [
                new._replace(request=old.request) for new, old in zip(parts, earlier, strict=True)
            ]
        if parts[0].request.kind in ("step", "rollout"):
            self.check_not_interrupted()
        self.settle()
        return parts

    def _is_interrupted(self) -> bool:
        return any(part.request.is_sent for part in self._unfinished or ())

    def _finish(self, parts: list[Part]) -> list[Any]:
        self._wait_for(parts)
        outcomes = [
            self.take_outcome(part)
            for part in parts
            if not isinstance(part.request.answer, TickwireError)
        ]
        if len(outcomes) < len(parts) and (failure := self.failure_of(parts)):
            self._unfinished = None
            raise failure
        return outcomes

    def _wait_for(self, parts: list[Part]) -> None:
        try:
            for session, request, _ in parts:
                session.stream.send(request)
            for session, request, _ in parts:
                session.stream.wait(request)
        except SessionLost:
            self._unfinished = None  # after any other error, the answers may yet come
            raise

    def _join(self, parts: list[Part], outcomes: list[Outcome]) -> Outcome:
        if parts[0].request.kind == "rollout":
            return self._join_rollouts(parts, outcomes)
        if len(parts) == 1:
            return outcomes[0]
        pairs = [(part.positions, outcome) for part, outcome in zip(parts, outcomes, strict=True)]
        return join(pairs, sum(len(outcome.rewards) for outcome in outcomes))

    def _join_rollouts(self, parts: list[Part], outcomes: list[Outcome]) -> Outcome:
        if len(parts) == 1:
            return outcomes[0].by_step(self.count)
        entries = np.arange(parts[0].request.body.steps * self.count).reshape(-1, self.count)
        pairs = [(entries[:, p.positions].ravel(), o) for p, o in zip(parts, outcomes, strict=True)]
        return join(pairs, entries.size).by_step(self.count)

    def _ask(self, parts: list[Part]) -> list[Any]:
        self._wait_for(parts)
        return [part.request.reply.body for part in parts]

    def _periods(self, periods: Any, count: int) -> np.ndarray:
        lengths = np.atleast_1d(periods)
        checks.check_periods(lengths, count, academy=self._is_academy)
        return lengths

    def _per_agent(self, name: str) -> np.ndarray:
        values = np.empty(self.count, int)
        for session in self.sessions:
            values[session.agents] = session.per_agent(name)
        return values

    def _catch_up_on_timing(self) -> None:
        """An interrupted call may have changed it. Its result stays, for whoever repeats it."""
        parts = self._unfinished
        if parts and parts[0].request.kind in ("restore", "set_periods") and self._is_interrupted():
            self.check_usable()
            self._wait_for(parts)
            for part in parts:
                if not isinstance(part.request.answer, TickwireError):
                    self.take_outcome(part)

    def _check_running(self, parts: list[Part]) -> None:
        if self._unfinished is not None:  # it may be repeated, and have ended its own agents
            return
        for part in parts:
            agents = part.agents
            if not all_true(started := self.started[agents]):
                raise InvalidRequest(checks.not_reset(agents[~started][0]))
            if self._ended is not None and any_true(ended := self._ended[agents]):
                raise InvalidRequest(checks.has_ended(agents[ended][0]))

    def _note_seeds(self, part: Part, response: Any) -> None:
        request, agents = part.request.body, part.agents
        rows = self._row_of[agents].astype(object)
        if response.HasField("drawn_seed"):
            fresh = ~self.started[agents]
            self.seeds[agents[fresh]] = rows[fresh] + response.drawn_seed
        if request.HasField("seed"):
            self.seeds[agents] = rows + request.seed
        for agent, seed in zip(agents, request.seeds, strict=False):
            if seed.HasField("value") or seed.digits:
                self.seeds[agent] = int(seed.digits or seed.value)


def _older_timing(part: Part) -> pb.Timing:
    """A server of the first release reports no `Timing`: only the periods that it restored."""
    session, request, _ = part
    periods = session.per_agent("decision_period").copy()
    periods[request.rows] = getattr(request.reply.body, "periods", None) or request.body.periods
    return pb.Timing(
        decision_period=periods.tolist(), decision_step=session.per_agent("decision_step").tolist()
    )


def _in_order(parts: list[Part], arrays: list[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return arrays[0]
    whole = np.empty((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for part, array in zip(parts, arrays, strict=True):
        whole[part.positions] = array
    return whole


def _as_list(parts: list[Part], groups: Sequence[Any]) -> list[Any]:
    things = [np.fromiter(group, object, len(group)) for group in groups]
    listed: list[Any] = _in_order(parts, things).tolist()
    return listed
