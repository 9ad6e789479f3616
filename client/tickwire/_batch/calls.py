"""A call on a batch: a part for each session, sent, awaited and put together again."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tickwire._batch.session import Session
from tickwire_engine import commands
from tickwire_engine.errors import (
    InvalidRequest,
    PartlyApplied,
    SessionLost,
    TickwireError,
    list_agents,
)
from tickwire_engine.outcome import Outcome, join
from tickwire_engine.rows import EVERYONE, Rows
from tickwire_engine.runner import Ticket

T = TypeVar("T")
Chosen = np.ndarray | None  # some agents' numbers; None means all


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


class Calls(ABC):
    """Carries out calls, and remembers one that Ctrl-C or a timeout has cut short."""

    def __init__(self, sessions: list[Session]) -> None:
        self.sessions = sessions
        self.count = sum(len(session.agents) for session in sessions)
        self._session_of, self._row_of = np.zeros((2, self.count), np.intp)
        for number, session in enumerate(sessions):
            self._session_of[session.agents] = number
            self._row_of[session.agents] = np.arange(len(session.agents))
        self._is_split = len(sessions) > 1
        self._unfinished: list[Part] | None = None
        # Unfinished parts on a silent server, which calls for other agents do not wait for.
        self._set_aside: list[Part] = []

    @abstractmethod
    def take_outcome(self, part: Part) -> Any:
        """The result of a part that has succeeded. It may be asked for more than once."""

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
        result = convert(self._join(parts, self._finish(parts)))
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
        if len(parts) == 1 and type(parts[0].ticket.answer) is tuple:  # the usual case, quickly
            return [self.take_outcome(parts[0])]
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
        except Exception as error:
            # An environment that raises in this process leaves a refusal as its ticket's answer.
            is_refused = all(isinstance(part.ticket.answer, InvalidRequest) for part in parts)
            if is_refused or isinstance(error, SessionLost):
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

    def _catch_up_on_timing(self) -> None:
        """An interrupted call may have changed it. Its result stays, for whoever repeats it."""
        parts = self._unfinished or []
        if self._is_interrupted() and type(parts[0].ticket.command) in commands.CHANGE_TIMING:
            self.check_usable()
            self._wait_for(parts)


def _took_effect_for(agents: list[int]) -> str:
    return (
        f"The call did take effect for agent(s) {list_agents(agents)}; "
        "observe() shows where they are"
    )


def _are_equal(one: Any, other: Any) -> bool:
    """For commands, and what they hold."""
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_are_equal(one[key], other[key]) for key in one)
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(map(_are_equal, one, other))
    return bool(np.array_equal(one, other) if isinstance(one, np.ndarray) else one == other)
