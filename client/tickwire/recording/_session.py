"""Stands in for a session, so that every change to its agents is either recorded or refused."""

import itertools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tickwire import InvalidRequest, PartlyApplied, SessionLost, TickwireError
from tickwire._batch.session import Session
from tickwire.recording._log import EpisodeLog
from tickwire.recording._writer import RecordingWriter
from tickwire_engine import checks, commands
from tickwire_engine.outcome import Outcome, join
from tickwire_engine.runner import Ticket
from tickwire_engine.spec import Autoreset


class _Part(NamedTuple):
    """A command for the real session."""

    number: int
    ticket: Ticket
    step: int  # the index, in the call's `steps`, of this command or of the one that it follows
    restarts: list[int] | None  # for a reset that follows a step: its agents' positions there


class _Call(Ticket):
    """A caller's change, which takes one or more commands on the real session.

    An autoreset takes no seed, so it is followed by a reset that has one. For that reason a
    batch's rollout is played step by step.
    """

    __slots__ = ("parts", "rows", "steps")

    def __init__(self, command: Any, rows: list[int], steps: list[Any]) -> None:
        super().__init__(command)
        self.rows, self.steps = rows, steps
        self.parts: list[_Part] = []


class RecordedSession:
    """Has the interface of `Session`. All that changes no agent goes straight to the real one."""

    def __init__(
        self, session: Session, players: int, autoreset: Autoreset, writer: RecordingWriter
    ) -> None:
        self._session, self._autoreset, self._writer = session, autoreset, writer
        self._log = EpisodeLog(session, players, writer)
        self._all_rows = np.arange(len(session.agents))
        self._numbers = itertools.count()
        self._unanswered: dict[_Call, None] = {}  # oldest first

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    def ticket(self, command: commands.Command) -> Ticket:
        if not commands.is_change(command):
            return self._session.ticket(command)
        if self._writer.process != os.getpid():
            raise InvalidRequest(
                f"process {self._writer.process} is recording this environment to "
                f"{self._writer.path}; a forked child has to make its own"
            )
        rows = self._all_rows[command.rows].tolist()
        if self._session.can_be_replaced:
            self._notice_a_loss(command)
        self._log.check(command, rows)
        return _Call(command, rows, self._steps_of(command, len(rows)))

    def submit(self, ticket: Ticket, in_background: bool = False) -> None:
        if not (ticket.is_sent or isinstance(ticket.command, commands.Step | commands.Reset)):
            for earlier in list(self._unanswered):  # a snapshot must see their seeded resets
                self.wait(earlier)
        if not isinstance(ticket, _Call):
            self._session.submit(ticket, in_background)
        elif ticket.answer is None:
            if not ticket.parts:
                self._add_part(ticket, 0)
            self._unanswered[ticket], ticket.is_sent = None, True
            self._session.submit(ticket.parts[-1].ticket, in_background)

    def wait(self, ticket: Ticket) -> None:
        if not isinstance(ticket, _Call):
            return self._session.wait(ticket)
        while ticket.answer is None:
            part = ticket.parts[-1]
            try:
                self._session.submit(part.ticket)
                self._session.wait(part.ticket)
            except SessionLost as error:
                self._fail(ticket, error)
                raise
            if isinstance(part.ticket.answer, TickwireError):
                self._fail(ticket, part.ticket.answer)
            else:
                self._go_on(ticket, self._note(ticket, part))
        return self._unanswered.pop(ticket, None)

    @staticmethod
    def wait_for_any(tickets: Sequence[tuple[Any, Any]], seconds: float) -> float:
        real = [(session._session, call.parts[-1].ticket) for session, call in tickets]
        for session, ticket in real:
            session.submit(ticket)  # in case that was interrupted
        if all(ticket.answer is None for _, ticket in real):
            seconds = real[0][0].wait_for_any(real, seconds)
        for (session, call), (_, ticket) in zip(tickets, real, strict=True):
            if ticket.answer is not None:
                session.wait(call)
        return seconds

    def close(self, seconds: float) -> None:
        """Saves the episodes that are under way."""
        try:
            if self._writer.process == os.getpid():
                self.save()
                self._writer.flush()
        finally:
            self._session.close(seconds)

    def save(self) -> None:
        """Hand every episode to the writer, as far as it has been played."""
        for call in self._unanswered:
            if call.answer is None and isinstance(call.parts[-1].ticket.answer, tuple):
                self._note(call, call.parts[-1])
        self._unanswered = {}
        self._log.stop(self._all_rows.tolist())

    def _notice_a_loss(self, command: commands.Command) -> None:
        """Only a reset is taken for agents that their server has lost, and it makes them anew."""
        try:
            self._session.ticket(commands.Observe(command.rows))
        except SessionLost as loss:
            self._log.forget(np.flatnonzero(np.isin(self._session.agents, loss.agents)).tolist())
            if not isinstance(command, commands.Reset):
                raise

    def _steps_of(self, command: Any, count: int) -> list[Any]:
        """The commands that carry out a change, with actions in the form that the game gets."""
        space = self._session.action_space
        if isinstance(command, commands.Step):
            return [command._replace(actions=checks.actions(command.actions, space, count))]
        if not isinstance(command, commands.Rollout) or self._autoreset == "disabled":
            return [command]
        self._session.ticket(command)  # it refuses a rollout that would not fit in memory
        shape = command.actions.shape[:2]
        periods, delays = (
            [None] * shape[0] if ticks is None else np.broadcast_to(ticks, shape)
            for ticks in (command.periods, command.delays)
        )
        each = zip(command.actions, periods, delays, strict=True)
        return [commands.Step(command.rows, *step) for step in each]

    def _add_part(self, call: _Call, step: int, restarts: list[int] | None = None) -> None:
        command = commands.Reset(np.array(call.rows)[restarts]) if restarts else call.steps[step]
        if isinstance(command, commands.Reset):
            command = self._log.with_seeds(command, self._all_rows[command.rows].tolist())
        call.parts.append(_Part(next(self._numbers), self._session.ticket(command), step, restarts))

    def _note(self, call: _Call, part: _Part) -> list[int]:
        """Returns the positions of the agents that an autoreset has started. Safe to repeat."""
        command, outcome, log = part.ticket.command, part.ticket.result, self._log
        if isinstance(command, commands.Reset):
            given = None if part.restarts else call.command.seeds
            rows = self._all_rows[command.rows].tolist()
            log.note_reset(part.number, command, rows, outcome, given)
        elif isinstance(command, commands.Set):
            log.note_set(part.number, command, call.rows)
        elif isinstance(command, commands.Step | commands.Rollout):
            over = log.note_steps(part.number, command, call.rows, outcome)
            if self._autoreset == "next_step":
                return [at for at in over if not log.has_just_ended(call.rows[at], part.number)]
            return over if self._autoreset == "same_step" else []
        return []

    def _go_on(self, call: _Call, restarts: list[int]) -> None:
        step = call.parts[-1].step
        if restarts:
            self._add_part(call, step, restarts)
        elif step + 1 < len(call.steps):
            self._add_part(call, step + 1)
        else:
            self._writer.flush()
            call.answer = (self._outcome_of(call),)

    @staticmethod
    def _outcome_of(call: _Call) -> Any:
        outcomes: list[Any] = []
        for part in call.parts:
            if part.restarts:
                _replace_openings(outcomes[-1], part.restarts, part.ticket.result)
            else:
                outcomes.append(part.ticket.result)
        if len(outcomes) == 1:
            return outcomes[0]
        places = np.arange(len(outcomes) * len(call.rows)).reshape(len(outcomes), -1)
        return join(list(zip(places, outcomes, strict=True)), places.size)

    def _fail(self, call: _Call, error: TickwireError) -> None:
        """Unless the call was refused whole, nobody knows what its agents have played."""
        if len(call.parts) > 1 or not isinstance(error, InvalidRequest):
            self._log.stop(call.rows)
            self._writer.flush()
            if isinstance(error, InvalidRequest):
                error = PartlyApplied(str(error), call.rows)
        call.answer = error


def _replace_openings(outcome: Outcome, positions: list[int], opened: Outcome) -> None:
    """Show the episodes that seeded resets opened, in place of those that autoresets did."""
    outcome.observations[positions] = opened.observations
    for key in (opened.info.keys() & outcome.info.keys()) - {"tick_rewards"}:
        outcome.info[key][positions] = opened.info[key]
