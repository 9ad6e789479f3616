"""Carries out a batch's commands in the caller's process, in order and safely under Ctrl-C."""

import os
import threading
import time
import weakref
from typing import Any

from tickwire_engine import commands
from tickwire_engine.batch import Batch
from tickwire_engine.errors import InvalidRequest, NotReady, PartlyApplied, TickwireError
from tickwire_engine.interrupts import Interrupts
from tickwire_engine.threads import Threads, Work

_TASKS_BETWEEN_LOOKS_FOR_CTRL_C = 64
_MAY_OVERLAP = (commands.Step, commands.Reset, commands.Rollout)
_REPLACE_STATE = (commands.Reset, commands.Restore)


class Ticket:
    """A command, and in time its answer. The caller makes it, so no interruption can lose it."""

    __slots__ = ("answer", "command", "is_sent")

    def __init__(self, command: Any) -> None:
        self.command = command
        self.is_sent = False
        self.answer: tuple[Any] | TickwireError | None = None  # a result is wrapped in a tuple

    @property
    def result(self) -> Any:
        """Once it has an answer. Raises the answer if that is an error."""
        if isinstance(self.answer, TickwireError):
            raise self.answer
        assert self.answer is not None
        return self.answer[0]


class Runner:
    """Ctrl-C takes effect only between two slices of work, so a repeated `wait` simply goes on."""

    def __init__(self, batch: Batch, threads: Threads) -> None:
        self._batch, self._threads = batch, threads
        self._interrupts = Interrupts()
        self._lock = threading.RLock()  # a signal handler may call close() in mid-step
        # The tickets without an answer, oldest first, each with its work and that work's job.
        self._pending: dict[Ticket, list[Any]] = {}
        self._cut_off: dict[int, str] = {}  # agents left in mid-step, each with the exception
        _locks[id(self)] = self._lock

    def submit(self, ticket: Ticket, in_background: bool = False) -> None:
        """In the background, the threads start on it at once. A second call does nothing.

        Only then may it overtake earlier commands, so it must name other agents than they do.
        """
        if not ticket.is_sent:
            self._pending[ticket], ticket.is_sent = [self._work(ticket), None], True
            if in_background and isinstance(ticket.command, _MAY_OVERLAP):
                self._run(ticket, in_background=True)

    def wait(self, ticket: Ticket) -> None:
        while ticket.answer is None:
            self._run(None)

    def wait_until(self, ticket: Ticket, deadline: float) -> None:
        """Like `wait`, until `time.monotonic()` reaches the deadline. It may overrun by a slice."""
        while ticket.answer is None:
            self._run(None, one_slice=True)
            if time.monotonic() >= deadline:
                break

    def read_at_once(self, name: str, agents: Any) -> Any:
        """An attribute, without the cost of a Get. None while that would have to wait its turn."""
        with self._lock:
            return None if self._pending or self._cut_off else self._batch.attribute(agents, name)

    def close(self, reason: TickwireError) -> None:
        with self._lock:
            self._threads.wait()
            for ticket in self._pending:
                ticket.answer = reason
            self._pending.clear()
            self._batch.close()

    def _work(self, ticket: Ticket) -> Work[None]:
        command = ticket.command
        try:
            if self._cut_off and not isinstance(command, _REPLACE_STATE):
                self._check_whole(command)
            ticket.answer = ((yield from self._batch.start(command)),)
            if (
                self._cut_off
                and isinstance(command, _REPLACE_STATE)
                and commands.is_change(command)
            ):
                for agent in self._batch.agents[command.rows].tolist():
                    self._cut_off.pop(agent, None)
        except (InvalidRequest, PartlyApplied) as error:
            ticket.answer = error

    def _run(
        self, ticket: Ticket | None, in_background: bool = False, one_slice: bool = False
    ) -> None:
        """Work on a ticket, by default the oldest, until it is answered or Ctrl-C is waiting."""
        with self._lock:
            try:
                self._interrupts.hold()
                if ticket := ticket or next(iter(self._pending), None):
                    self._run_slices(ticket, in_background, one_slice)
            finally:
                self._interrupts.release()

    def _run_slices(self, ticket: Ticket, in_background: bool, one_slice: bool) -> None:
        work, job = progress = self._pending[ticket]
        self._threads.in_background = in_background
        try:
            while ticket.answer is None:
                if job is None or job.work(1 if one_slice else _TASKS_BETWEEN_LOOKS_FOR_CTRL_C):
                    job = progress[1] = next(work, None)
                if in_background or one_slice or self._interrupts.is_waiting:
                    break
        except BaseException as error:  # an environment's own, or one from a signal handler
            self._note_cut_off(ticket, error)
            raise
        finally:
            if ticket.answer is not None:
                self._pending.pop(ticket, None)

    def _note_cut_off(self, ticket: Ticket, error: BaseException) -> None:
        self._threads.wait()
        work = self._pending.get(ticket, [None])[0]
        if ticket.answer is not None or work is None or work.gi_suspended:
            return  # it came between two slices, so the work can go on
        cause = type(error).__name__
        ticket.answer = NotReady(
            f"the last call was cut off by {cause}; reset or restore its agents"
        )
        if commands.is_change(ticket.command):
            agents = self._batch.agents[ticket.command.rows].tolist()
            self._cut_off |= dict.fromkeys(agents, cause)

    def _check_whole(self, command: commands.Command) -> None:
        for agent in self._batch.agents_in(command.rows).tolist():
            if agent in self._cut_off and not isinstance(command, commands.SetPeriods):
                raise NotReady(
                    f"agent {agent} was cut off in mid-step by {self._cut_off[agent]}; "
                    "reset or restore it"
                )


# A fork waits for the slices that other threads are in, so that the child's copies are whole.
_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_forking = threading.local()


def _before_fork() -> None:
    _forking.locks = []
    for lock in filter(None, (reference() for reference in _locks.valuerefs())):
        lock.acquire()
        _forking.locks.append(lock)


def _after_fork() -> None:
    while _forking.locks:
        _forking.locks.pop().release()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
