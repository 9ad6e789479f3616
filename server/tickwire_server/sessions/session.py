"""One session: checks each request, has its crew carry it out, and makes the reply.

A request is checked whole before any agent moves. Bad input raises ValueError or Refusal.
"""

import asyncio
import math
import secrets
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tickwire._shared import checks
from tickwire._shared.rows import Rows, all_true, any_true
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_server.limits import check_reply_size
from tickwire_server.refusal import Code, Refusal
from tickwire_server.sessions import encoding, requests
from tickwire_server.sessions.ledger import Kept, Ledger, Reply, Shelf
from tickwire_server.sessions.metrics import Metrics
from tickwire_server.sessions.offer import check_outcome_size, observation_bytes
from tickwire_server.sessions.outcomes import OutcomeWriter
from tickwire_server.workers import commands
from tickwire_server.workers.agents import never_decides
from tickwire_server.workers.crew import Crew, MakeCommand, Results

# JavaScript's numbers hold such a seed exactly, with any agent's number added.
_DRAWN_SEED_BITS = 52
_EMULATOR_SNAPSHOT_BYTES = 32_000
_PLAIN_SNAPSHOT_BYTES = 700


class Session:
    def __init__(
        self,
        request: pb.CreateSessionRequest,
        offer: pb.CreateSessionResponse,
        spec: commands.SessionSpec,
        crew: Crew,
        shelf: Shelf,
        metrics: Metrics,
    ) -> None:
        self.request, self.offer, self.spec, self.crew = request, offer, spec, crew
        self.ledger = Ledger(spec.agents, shelf)
        self.started = np.zeros(spec.agents, bool)
        self.decisions = self.ticks = self.in_flight = 0
        self._closed: Refusal | None = None
        self._metrics = metrics
        self._table = crew.table
        self._action_space = offer.action_space
        self._agents = np.arange(spec.agents)
        self._busy = np.zeros(spec.agents, bool)
        self._writer = OutcomeWriter(spec, crew.table, request.tensors, request.plain_observations)

    def reset(self, request: pb.ResetRequest) -> Reply:
        if earlier := self._earlier_reply(request):
            return earlier
        rows, count = self._free_rows(request)
        wire, seeds = requests.wire_of(request), requests.seeds_of(request, self._agents[rows])
        response = pb.ResetResponse()
        if (unseeded := ~self.started[rows] & np.equal(seeds, None)).any():  # type: ignore[call-overload]
            response.drawn_seed = secrets.randbits(_DRAWN_SEED_BITS)
            seeds[unseeded] = self._agents[rows][unseeded].astype(object) + response.drawn_seed
        self.started[rows] = True

        def command(own: Rows, at: Rows) -> commands.Reset:
            return commands.Reset(own, seeds[at], wire)

        return self._change(request, rows, count, command, lambda: response)

    def step(self, request: pb.StepRequest) -> Reply:
        if earlier := self._earlier_reply(request):
            return earlier
        spec, table = self.spec, self._table
        rows, count = self._free_rows(request)
        self._check_started(rows)
        wire, replace = requests.wire_of(request), request.replace_stacks
        actions = requests.actions_of(request, self._action_space, count)
        periods = self._periods(request, count) if request.periods else None
        if spec.autoreset == "disabled" and any_true(ended := table.ended[rows]):
            raise Refusal(Code.FAILED_PRECONDITION, checks.has_ended(self._agents[rows][ended][0]))
        if spec.options.tick_rewards:
            longest = int((table.period_max[rows] if periods is None else periods).max())
            check_outcome_size(spec, self.request.plain_observations, count, longest)

        def command(own: Rows, at: Rows) -> commands.Step:
            lengths = None if periods is None else periods[at]
            return commands.Step(own, actions[at], lengths, wire, replace)

        return self._change(request, rows, count, command, pb.StepResponse)

    def set_periods(self, request: pb.SetPeriodsRequest) -> Reply:
        if earlier := self._earlier_reply(request):
            return earlier
        rows, count = self._free_rows(request)
        periods = self._periods(request, count)
        checks.check_offsets(periods, self._table.decision_step[rows])
        return self._change(
            request,
            rows,
            count,
            lambda own, at: commands.SetPeriods(own, periods[at]),
            pb.SetPeriodsResponse,
        )

    async def restore(self, request: pb.RestoreRequest) -> bytes:
        self._check_can_save()
        rows, count = requests.rows_of(request.agents, self.spec.agents)  # type: ignore[arg-type]
        wire, snapshots = requests.wire_of(request), requests.snapshots_of(request, count)
        await self._ask(rows, lambda own, at: commands.CheckSnapshots(own, snapshots[at]))
        if request.check_only:
            return b""
        # Other requests may have come in during the check, so the rest is checked only now.
        if earlier := self._earlier_reply(request):
            return await earlier
        self._free_rows(request)
        self.started[rows] = True

        def command(own: Rows, at: Rows) -> commands.Restore:
            return commands.Restore(own, snapshots[at], wire)

        def response() -> pb.RestoreResponse:
            return pb.RestoreResponse(periods=self._table.period[rows].tolist())

        return await self._change(request, rows, count, command, response)

    async def observe(self, request: pb.ObserveRequest) -> bytes:
        rows, count = self._started_rows(request)
        stacks = np.empty(
            (count, *self._table.final_stacks.shape[1:]), self._table.final_stacks.dtype
        )
        for positions, part in await self._ask(rows, lambda own, _: commands.Observe(own)):
            stacks[positions] = part
        number = pb.ObserveResponse.OBSERVATIONS_FIELD_NUMBER
        return b"".join(self._writer.observations(number, stacks))

    async def render(self, request: pb.RenderRequest) -> bytes:
        rows, count = self._started_rows(request)
        shape = self.spec.description.picture_shape
        if shape is None:  # only a first picture tells its size
            first = self._agents[rows][:1]
            shape = (await self._gather(first, 1, commands.Render))[0].shape
        check_reply_size(count * math.prod(shape), "ask for fewer agents at a time")
        pictures = np.stack(await self._gather(rows, count, commands.Render))
        return b"".join(encoding.tensor(pb.RenderResponse.IMAGES_FIELD_NUMBER, pictures))

    async def snapshot(self, request: pb.SnapshotRequest) -> bytes:
        self._check_can_save()
        rows, count = self._started_rows(request)
        rest = _EMULATOR_SNAPSHOT_BYTES if self.spec.description.emulator else _PLAIN_SNAPSHOT_BYTES
        size = observation_bytes(self.spec) + rest
        check_reply_size(count * size, "ask for fewer agents at a time")
        return pb.SnapshotResponse(snapshots=await self.snapshots(rows, count)).SerializeToString()

    async def snapshots(self, rows: Rows, count: int) -> list[bytes]:
        return await self._gather(rows, count, commands.Snapshot)

    def close(self, reason: Refusal) -> None:
        self._closed = reason
        self.crew.close(reason)
        self.ledger.clear()

    def _earlier_reply(self, request: Any) -> Reply | None:
        if not request.HasField("sequence"):
            return None
        return self.ledger.earlier_reply(request.sequence, request)

    def _free_rows(self, request: Any) -> tuple[Rows, int]:
        rows, count = requests.rows_of(request.agents, self.spec.agents)
        if self.in_flight and any_true(busy := self._busy[rows]):
            raise Refusal(
                Code.FAILED_PRECONDITION,
                f"agent {self._agents[rows][busy][0]} is still busy with an earlier request; "
                "wait for that reply",
            )
        return rows, count

    def _started_rows(self, request: Any) -> tuple[Rows, int]:
        rows, count = requests.rows_of(request.agents, self.spec.agents)
        self._check_started(rows)
        return rows, count

    def _check_started(self, rows: Rows) -> None:
        if not all_true(started := self.started[rows]):
            raise Refusal(
                Code.FAILED_PRECONDITION, checks.not_reset(self._agents[rows][~started][0])
            )

    def _check_can_save(self) -> None:
        if not self.spec.description.can_save:
            raise Refusal(
                Code.FAILED_PRECONDITION,
                f"{self.request.env_id} has no snapshots, since Gymnasium cannot save an "
                "environment; replay its seed and actions instead",
            )

    def _periods(self, request: Any, count: int) -> np.ndarray:
        return requests.periods_of(request.periods, count, self.spec.options.clock)

    def _change(
        self, request: Any, rows: Rows, count: int, make: MakeCommand, respond: Callable[[], Any]
    ) -> Reply:
        if self._closed is not None:
            raise self._closed
        reply, began = Reply(), time.perf_counter()
        kept = (
            Kept(request.sequence, request, rows, reply) if request.HasField("sequence") else None
        )
        self.ledger.record(rows, count, kept)
        self._busy[rows] = True
        self.in_flight += 1

        def on_done(results: Results, refusal: Refusal | None) -> None:
            self._busy[rows] = False
            self.in_flight -= 1
            if refusal is None and (
                stuck := {a: why for _, r in results for a, why in r.undecided.items()}
            ):
                refusal = never_decides(stuck)
            if refusal is not None:
                reply.refuse(refusal)
                return
            if isinstance(request, pb.StepRequest):
                self._count_step(count, sum(each.ticks for _, each in results), began)
            reply.set_result(data := self._serialize(request, respond(), rows))
            self._metrics.reply_bytes += len(data)
            if kept is not None:
                self.ledger.shelve(kept, len(data))

        self.crew.send(rows, make, on_done)
        return reply

    def _serialize(self, request: Any, response: Any, rows: Rows) -> bytes:
        """The response, with the request's number and the agents' outcome added."""
        if request.HasField("sequence"):
            response.sequence = request.sequence
        parts: encoding.Parts = [response.SerializeToString()]
        if not isinstance(request, pb.SetPeriodsRequest):
            ends = isinstance(request, pb.StepRequest) and self.spec.autoreset == "same_step"
            outcome = self._writer.outcome(rows, request.wire, with_final=ends)
            parts += encoding.field(response.OUTCOME_FIELD_NUMBER, outcome)
        return b"".join(parts)

    def _count_step(self, decisions: int, ticks: int, began: float) -> None:
        self.decisions += decisions
        self.ticks += ticks
        self._metrics.note_step(decisions, ticks, time.perf_counter() - began)

    async def _ask(self, rows: Rows, make: MakeCommand) -> Results:
        if self._closed is not None:
            raise self._closed
        answer: asyncio.Future[Results] = asyncio.get_running_loop().create_future()

        def on_done(results: Results, refusal: Refusal | None) -> None:
            if not answer.cancelled():
                answer.set_exception(refusal) if refusal else answer.set_result(results)

        self.crew.send(rows, make, on_done)
        return await answer

    async def _gather(self, rows: Rows, count: int, command: Callable[[Rows], Any]) -> list[Any]:
        """One thing for each agent, in the request's order."""
        gathered: list[Any] = [None] * count
        for positions, things in await self._ask(rows, lambda own, _: command(own)):
            for position, thing in zip(np.arange(count)[positions].tolist(), things, strict=True):
                gathered[position] = thing
        return gathered
