"""One session: gives each request its turn, writes it to the journal, runs it and answers it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire.v1.stored_pb2 import SavedChange, SavedSession
from tickwire_engine import commands
from tickwire_engine.rows import EVERYONE, Rows, total
from tickwire_engine.spec import BatchSpec
from tickwire_server.batches.foreign import ForeignBatch, WorkerDied
from tickwire_server.batches.local import LocalBatch
from tickwire_server.journal.journal import Journal
from tickwire_server.processes.plan import watch_id_of
from tickwire_server.refusal import Refusal, as_refusal, moved_without_reply
from tickwire_server.sessions import requests, saving
from tickwire_server.sessions.capacity import Capacity, outcome_bytes
from tickwire_server.sessions.changes import CHANGES, Asked, Change
from tickwire_server.sessions.encoding import HUGE, Parts, check_memory_for, field, joined
from tickwire_server.sessions.metrics import RECOVERED, Metrics
from tickwire_server.sessions.outcomes import OutcomeWriter
from tickwire_server.sessions.replies import Answer, CachedReply, ReplyBudget, ReplyCache
from tickwire_server.sessions.turns import Turn, Turns

MOST_DEATHS = 3
"""Work that has killed its process this many times is given up."""

_OUTCOME = pb.StepResponse.OUTCOME_FIELD_NUMBER  # the same in every response that has one
_MOVED_NOTHING = (Code.INVALID_ARGUMENT, Code.FAILED_PRECONDITION)

T = TypeVar("T")


@dataclass(frozen=True)
class Host:
    """What a server process provides to all of its sessions."""

    capacity: Capacity
    budget: ReplyBudget
    metrics: Metrics
    new_batch: Callable[[BatchSpec], LocalBatch | ForeignBatch]
    journal_path: Callable[[str], Path | None]  # from a watch id
    lose: Callable[["Session", str], None]  # it gets the cause, and closes the session
    spawn: Callable[[Coroutine[Any, Any, None]], object]


class Session:
    """A client's batch of agents. The Registry owns it.

    A request's coroutine must not be cancelled, since a retry may want its answer.
    """

    def __init__(
        self, session_id: str, request: pb.CreateSessionRequest, spec: BatchSpec, host: Host
    ) -> None:
        self.id, self.watch_id = session_id, watch_id_of(session_id)
        self.request, self.spec, self.host = request, spec, host
        self.agents = np.arange(spec.agents)
        self.started = np.zeros(spec.agents, bool)
        self.decisions = self.ticks = 0
        self.latest_step: commands.Step | commands.Rollout | None = None
        self.turns, self.replies = Turns(spec.agents), ReplyCache(spec.agents, host.budget)
        self.writer = OutcomeWriter(spec, request.tensors, request.plain_observations)
        self.journal = Journal(host.journal_path(self.watch_id), str(self))
        self.batch: Any = None
        self._ending: Refusal | None = None
        self._observation_bytes = spec.observation_bytes

    def __str__(self) -> str:
        return saving.label(self.watch_id, self.request)

    @property
    def can_recover(self) -> bool:
        return self.spec.description.can_save and self.journal.is_whole

    def describe_seat(self) -> pb.Seat | None:
        """Its place in a named world, if it is a Seat."""
        return None

    def outcome_bytes(self, period: int) -> int:
        return outcome_bytes(self.spec, self.request.plain_observations, period)

    async def open(self, records: Iterable[bytes] | None = None) -> None:
        """Makes the batch: a new one, or as a journal's records left it."""
        if records is None:
            await self._despite_deaths(self._new_batch, rebuilds=False)
        else:
            await self._rebuild(records)
        await self._checkpoint()

    async def change(self, name: str, request: Any) -> Answer:
        """Serves one of the CHANGES. A refusal is raised, and a later failure is returned."""
        rows, _ = requests.rows_of(request.agents, self.spec.agents)
        data = request.SerializeToString(deterministic=True)
        async with self.turns.take(rows) as turn:
            self._check_open()
            is_numbered = request.HasField("sequence")
            if is_numbered and (answer := self.replies.earlier_answer(request.sequence, data)):
                return answer
            asked = Asked(request, rows, self.agents[rows], self, None)
            change = CHANGES[name](asked)
            # Running out of memory in the midst of a step would lose the session.
            size = change.reply_bytes or len(asked.agents) * self._observation_bytes
            if size >= HUGE and name != "set_periods":
                check_memory_for(2 * size)  # the engine's outcome, and the reply made from it
            record = None
            if self.journal.file is not None and self.spec.description.can_save:
                record = saving.change_record(name, data, change.drawn_seed)
            work = partial(self._apply, asked, change, data, record, turn)
            if not change.reply_bytes:
                return await self._despite_deaths(work)
            with self.host.capacity.for_reply(change.reply_bytes, "ask for less at a time"):
                return await self._despite_deaths(work)

    async def read(self, rows: Rows, command: commands.Command) -> Any:
        """Runs a command that changes nothing, and so may fail without harm."""
        async with self.turns.take(rows):
            self._check_open()
            return await self._despite_deaths(lambda: self.batch.start(command), only_reads=True)

    async def checkpoint(self) -> None:
        async with self.turns.take(EVERYONE):
            if self._ending is None:
                await self._checkpoint()

    def close(self, reason: Refusal) -> None:
        """Requests that are under way get `reason`."""
        self._ending = reason
        self.replies.clear()
        if not self.journal.is_being_replaced:
            self.journal.delete()
        self.host.spawn(self._free())

    async def _free(self) -> None:
        async with self.turns.take(EVERYONE):
            self.journal.delete()
            if self.batch is not None:
                self.batch.close()
            self.batch = None

    def _check_open(self) -> None:
        if self._ending is not None:
            raise self._ending.copy()

    async def _apply(
        self, asked: Asked, change: Change, data: bytes, record: bytes | None, turn: Turn | None
    ) -> Answer:
        """A replay has neither a record nor a turn."""
        request, rows, agents = asked[:3]
        wire = requests.wire_of(request) if hasattr(request, "wire") else 0
        began, command = time.perf_counter(), change.command
        cached = CachedReply(request.sequence, data, rows) if request.HasField("sequence") else None
        work = self.batch.start(command)
        # It is written before it runs, so that a change that kills the process does so in the
        # replay too, where it is noticed.
        if record is not None:
            self.journal.append(record)
        # Once it is certain not to be refused, it has used its number, and others can start.
        if is_accepted := self.batch.checks_at_start and not isinstance(request, pb.RestoreRequest):
            self.replies.accept(rows, len(agents), cached)
            if turn is not None:
                turn.admit_next()
        answer: Answer | None = None
        try:
            outcome = await work
        except Exception as error:
            answer = self._failure(error, is_accepted, record is not None)
        self._check_open()
        if not is_accepted:
            self.replies.accept(rows, len(agents), cached)
        seconds = time.perf_counter() - began
        if isinstance(command, (commands.Reset, commands.Restore)):
            self.started[rows] = True
        elif answer is None and isinstance(command, (commands.Step, commands.Rollout)):
            self._count_steps(command, outcome, None if turn is None else seconds)
        if answer is None:
            size = change.reply_bytes or len(agents) * self._observation_bytes
            try:
                answer = await joined(partial(self._response, asked, change, outcome, wire), size)
            except Exception as error:
                answer = moved_without_reply(error)
        if cached is not None:
            self.replies.keep(cached, answer)
        if record is not None and self.journal.needs_checkpoint(time.perf_counter() - began):
            self.host.spawn(self.checkpoint())
        return answer

    def _failure(self, error: Exception, is_accepted: bool, is_written: bool) -> Refusal:
        """Returns the answer to a change that took effect all the same, and otherwise raises."""
        refusal = None if isinstance(error, WorkerDied) else as_refusal(error)
        if refusal is not None and refusal.code == Code.ABORTED:
            return refusal
        if refusal is None or (refusal.code in _MOVED_NOTHING and not is_accepted):
            if is_written:
                self.journal.undo_append()
            raise error
        raise self._lost(str(refusal))  # nobody knows what state it left

    def _response(self, asked: Asked, change: Change, outcome: Any, wire: int) -> Parts:
        response = change.respond(outcome)
        if asked.request.HasField("sequence"):
            response.sequence = asked.request.sequence
        if outcome is None:
            return [response.SerializeToString()]
        parts = self.writer.outcome(outcome, asked.agents, wire, change.replaces_stacks)
        return [response.SerializeToString(), *field(_OUTCOME, parts)]

    def _count_steps(self, command: Any, outcome: Any, seconds: float | None) -> None:
        decisions, ticks = len(outcome.rewards), total(outcome.info["ticks"])
        if outcome.final is not None:
            ticks += total(outcome.final["ticks"])
        self.decisions += decisions
        self.ticks += ticks
        self.latest_step = command
        if seconds is not None:
            self.host.metrics.note_step(decisions, ticks, seconds)

    async def _checkpoint(self) -> None:
        if self.journal.file is None:
            return
        began = time.perf_counter()
        try:
            parts = await self._despite_deaths(partial(saving.checkpoint, self), only_reads=True)
        except (Refusal, MemoryError) as error:
            if self._ending is None:
                self.journal.note_failed_checkpoint(error)
            return
        await self.journal.start_anew(parts, began)

    async def _new_batch(self) -> None:
        batch = self.host.new_batch(self.spec)
        if self.batch is not None:
            batch.timing = batch.timing or self.batch.timing  # for listings in the meantime
            self.batch.close()
        self.batch = batch
        await batch.open()

    async def _rebuild(self, records: Iterable[bytes]) -> None:
        records = iter(records)
        checkpoint = next(records)
        await self._new_batch()
        await saving.load(self, SavedSession.FromString(checkpoint))
        refusal = None
        for record in records:
            if refusal is not None:  # only the last can be a request that was being refused
                raise refusal
            saved = SavedChange.FromString(record)
            name = saved.request.WhichOneof("request") or ""
            request = getattr(saved.request, name)
            rows, _ = requests.rows_of(request.agents, self.spec.agents)
            drawn_seed = saved.drawn_seed if saved.HasField("drawn_seed") else None
            asked = Asked(request, rows, self.agents[rows], self, drawn_seed)
            data = request.SerializeToString(deterministic=True)
            try:
                await self._apply(asked, CHANGES[name](asked), data, None, None)
            except (Refusal, ValueError) as error:
                self._check_open()
                refusal = error
            await asyncio.sleep(0)

    async def _despite_deaths(
        self, work: Callable[[], Awaitable[T]], *, rebuilds: bool = True, only_reads: bool = False
    ) -> T:
        """If the batch's child process dies, rebuilds the batch in another, and works again."""
        deaths, needs_rebuilding = 0, False
        while True:
            try:
                if needs_rebuilding:
                    await self._rebuild_from_journal()
                needs_rebuilding = False
                return await work()
            except WorkerDied as death:
                self._check_open()
                if rebuilds and not self.can_recover:
                    cause = f"its worker {death}, and this session cannot be rebuilt"
                    raise self._lost(cause) from None
                deaths += death.is_to_blame
                if deaths >= MOST_DEATHS or death.is_hopeless:
                    cause = f"its worker {death}" + " each time" * (not death.is_hopeless)
                    if rebuilds and (needs_rebuilding or not only_reads):
                        raise self._lost(cause) from None
                    raise Refusal(Code.INTERNAL, f"the request failed, because {cause}") from None
                needs_rebuilding = rebuilds

    async def _rebuild_from_journal(self) -> None:
        assert self.journal.file is not None
        try:
            await self._rebuild(self.journal.file.read())
        except WorkerDied:
            raise
        except Exception as error:
            raise self._lost(f"it could not be rebuilt: {error}") from None
        self.host.metrics.add(RECOVERED, 1)

    def _lost(self, cause: str) -> Refusal:
        if self._ending is None:
            self.host.lose(self, cause)
        return (self._ending or Refusal(Code.INTERNAL, cause)).copy()
