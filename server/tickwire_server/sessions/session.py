"""One session: checks each request that changes agents, sends it to the shards, makes the reply."""

import asyncio
import dataclasses
import secrets
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire_engine import checks
from tickwire_engine.rows import Rows, all_true, any_true
from tickwire_server.limits import MIB, check_reply_size, check_rollout_size
from tickwire_server.refusal import Refusal, as_refusal, invalid
from tickwire_server.sessions import requests
from tickwire_server.sessions.description import timing
from tickwire_server.sessions.encoding import HUGE, Parts, field, join
from tickwire_server.sessions.metrics import Metrics
from tickwire_server.sessions.outcomes import OutcomeWriter
from tickwire_server.sessions.replies import CachedReply, Reply, ReplyBudget, ReplyCache
from tickwire_server.sessions.room import Room, outcome_bytes
from tickwire_server.workers import commands
from tickwire_server.workers.agents import never_decides
from tickwire_server.workers.shard_group import MakeCommand, Results, ShardGroup
from tickwire_server.workers.table import Table

# JavaScript's numbers hold such a seed exactly, with any agent's number added.
_DRAWN_SEED_BITS = 52
_OUTCOME = pb.StepResponse.OUTCOME_FIELD_NUMBER  # the same in every response that has one
_STEPPING = (pb.StepRequest, pb.RolloutRequest)
_LARGEST_SPARE_TABLE = MIB

Respond = Callable[[Results], tuple[Any, Parts]]
"""Gives a change's response without its outcome, and the outcome if it has one."""


class Session:
    """A client's batch of agents, in the front process. The Registry owns it.

    A request is checked whole before any agent moves, and bad input raises a Refusal.
    """

    def __init__(
        self,
        request: pb.CreateSessionRequest,
        created: pb.CreateSessionResponse,
        spec: commands.SessionSpec,
        shards: ShardGroup,
        room: Room,
        budget: ReplyBudget,
        metrics: Metrics,
    ) -> None:
        self.request, self.created, self.spec, self.shards = request, created, spec, shards
        self.room = room
        self.replies = ReplyCache(spec.agents, budget)
        self.writer = self._writer_of(spec, shards.table)
        self.agents = np.arange(spec.agents)
        self.started = np.zeros(spec.agents, bool)
        self.decisions = self.ticks = self.in_flight = 0
        # The `periods` and `delays` of the latest step or rollout, for ListSessions.
        self.step_periods: np.ndarray | None = None
        self.step_delays: np.ndarray | None = None
        self._metrics = metrics
        self._action_space = created.action_space
        self._has_finals = spec.autoreset == "same_step"
        self._entry_bytes = self._outcome_bytes(0)
        self._busy = np.zeros(spec.agents, bool)
        self._spare_table: tuple[Table, OutcomeWriter] | None = None

    def reset(self, request: pb.ResetRequest) -> Reply:
        if earlier := self.replies.earlier_reply(request):
            return earlier
        rows, count = self._free_rows(request)
        wire, seeds = requests.wire_of(request), requests.seeds_of(request, self.agents[rows])
        if options := dict(request.options):
            self.spec.game.simulation.check_reset_options(options)
        response = pb.ResetResponse()
        if (unseeded := ~self.started[rows] & np.equal(seeds, None)).any():  # type: ignore[call-overload]
            response.drawn_seed = secrets.randbits(_DRAWN_SEED_BITS)
            seeds[unseeded] = self.agents[rows][unseeded].astype(object) + response.drawn_seed
        self.started[rows] = True
        return self._change(
            request,
            rows,
            count,
            lambda own, at: commands.Reset(own, seeds[at], wire, options or None),
            lambda _: (response, self.writer.outcome(rows, wire, False)),
        )

    def step(self, request: pb.StepRequest) -> Reply:
        if earlier := self.replies.earlier_reply(request):
            return earlier
        rows, count = self._steppable_rows(request)
        wire, replace = requests.wire_of(request), request.replace_stacks
        actions = requests.actions_of(request, self._action_space, count)
        periods, delays = self._periods_and_delays(request, count)
        size = 0
        if self.spec.options.tick_rewards:
            size = count * self._outcome_bytes(self._longest_period(rows, periods))
            check_reply_size(size, "name fewer agents, or use shorter periods")

        def command(own: Rows, at: Rows) -> commands.Step:
            return commands.Step(
                own,
                actions[at],
                None if periods is None else periods[at],
                None if delays is None else delays[at],
                wire,
                replace,
            )

        def respond(_: Results) -> tuple[Any, Parts]:
            return pb.StepResponse(), self.writer.outcome(rows, wire, self._has_finals)

        return self._change(request, rows, count, command, respond, size)

    def rollout(self, request: pb.RolloutRequest) -> Reply:
        if earlier := self.replies.earlier_reply(request):
            return earlier
        steps = request.steps
        rows, count = self._steppable_rows(request)
        if count > 1 and self.spec.autoreset == "disabled":
            raise invalid(
                "without autoreset a rollout takes one agent, since episodes end at different "
                "steps; turn on autoreset, or name one agent"
            )
        kind = self.spec.game.spec
        check_rollout_size(steps, count, 1, kind.max_agents)
        wire, replace = requests.wire_of(request), request.replace_stacks
        actions = requests.actions_of(request, self._action_space, count, steps)
        periods, delays = self._periods_and_delays(request, steps * count)
        longest = self._longest_period(rows, periods)
        usual = longest if periods is None else float(periods.mean())
        check_rollout_size(steps, count, usual, kind.max_agents)
        size = steps * count * self._outcome_bytes(longest)
        check_reply_size(size, "ask for fewer steps at a time")

        def command(own: Rows, at: Rows) -> commands.Rollout:
            def part(entries: Any) -> Any:
                if entries is not None:
                    return entries.reshape(steps, count, *entries.shape[1:])[:, at]
                return None

            parts = part(actions), part(periods), part(delays)
            return commands.Rollout(own, *parts, wire, replace, at, count)

        def respond(results: Results) -> tuple[Any, Parts]:
            taken = results[0][1].steps
            outcome = writer.outcome(slice(0, taken * count), wire, self._has_finals)
            return pb.RolloutResponse(steps=taken), outcome

        borrowed = self.room.borrow(size)
        try:
            table, writer = self._rollout_table(steps * count)
        except Exception:
            self.room.give_back(borrowed)
            raise

        def release(_: object) -> None:
            self.room.give_back(borrowed)
            if self.shards.is_in_front and size <= _LARGEST_SPARE_TABLE:
                self._spare_table = table, writer

        reply = self._change(request, rows, count, command, respond, size, table)
        reply.when_done(release)
        return reply

    def set_periods(self, request: pb.SetPeriodsRequest) -> Reply:
        if earlier := self.replies.earlier_reply(request):
            return earlier
        rows, count = self._free_rows(request)
        periods = requests.periods_of(request.periods, count, self.spec.options.clock)
        requests.checked(checks.check_offsets, periods, self.shards.table.decision_step[rows])
        return self._change(
            request,
            rows,
            count,
            lambda own, at: commands.SetPeriods(own, periods[at]),
            lambda _: (pb.SetPeriodsResponse(timing=timing(self.shards.table)), []),
        )

    async def restore(self, request: pb.RestoreRequest) -> bytes:
        self.check_can_save()
        rows, count = requests.rows_of(request.agents, self.spec.agents)
        wire, snapshots = requests.wire_of(request), requests.snapshots_of(request, count)
        self.in_flight += 1
        try:
            await self.shards.ask(rows, lambda _, at: commands.CheckSnapshots(snapshots[at]))
        finally:
            self.in_flight -= 1
        if request.check_only:
            return b""
        # Other requests may have come in during the check, so the rest is checked only now.
        if earlier := self.replies.earlier_reply(request):
            return await earlier
        self._free_rows(request)
        self.started[rows] = True

        def command(own: Rows, at: Rows) -> commands.Restore:
            return commands.Restore(own, snapshots[at], wire)

        def respond(_: Results) -> tuple[Any, Parts]:
            table = self.shards.table
            response = pb.RestoreResponse(periods=table.period[rows].tolist(), timing=timing(table))
            return response, self.writer.outcome(rows, wire, False)

        return await self._change(request, rows, count, command, respond)

    def close(self, reason: Refusal) -> None:
        self.shards.close(reason)
        self.replies.clear()

    def check_started(self, rows: Rows) -> None:
        if not all_true(started := self.started[rows]):
            agent = self.agents[rows][~started][0]
            raise Refusal(Code.FAILED_PRECONDITION, checks.not_reset(agent))

    def check_can_save(self) -> None:
        if not self.spec.description.can_save:
            raise Refusal(
                Code.FAILED_PRECONDITION,
                f"{self.request.env_id} has no snapshots, since Gymnasium cannot save an "
                "environment; replay its seed and actions instead",
            )

    def _free_rows(self, request: Any) -> tuple[Rows, int]:
        rows, count = requests.rows_of(request.agents, self.spec.agents)
        if self.in_flight and any_true(busy := self._busy[rows]):
            raise Refusal(
                Code.FAILED_PRECONDITION,
                f"agent {self.agents[rows][busy][0]} is still busy with an earlier request; "
                "wait for that reply",
            )
        return rows, count

    def _steppable_rows(self, request: Any) -> tuple[Rows, int]:
        rows, count = self._free_rows(request)
        self.check_started(rows)
        if self.spec.autoreset == "disabled" and any_true(ended := self.shards.table.ended[rows]):
            raise Refusal(Code.FAILED_PRECONDITION, checks.has_ended(self.agents[rows][ended][0]))
        return rows, count

    def _periods_and_delays(
        self, request: Any, count: int
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        periods = delays = None
        if request.periods:
            periods = requests.periods_of(request.periods, count, self.spec.options.clock)
        if request.delays:
            delays = requests.delays_of(request.delays, count, self.spec.description.no_idle_action)
        self.step_periods, self.step_delays = periods, delays
        return periods, delays

    def _longest_period(self, rows: Rows, periods: np.ndarray | None) -> int:
        return int((self.shards.table.period_max[rows] if periods is None else periods).max())

    def _outcome_bytes(self, period: int) -> int:
        return outcome_bytes(self.spec, self.request.plain_observations, period)

    def _rollout_table(self, entries: int) -> tuple[Table, OutcomeWriter]:
        """The last rollout's, if it fits: fresh pages make 16 steps of Pong a tenth slower."""
        spare, self._spare_table = self._spare_table, None
        if spare is not None and len(spare[0].rewards) == entries:
            return spare
        spec = dataclasses.replace(self.spec, agents=entries)
        table = self.shards.new_table(spec)
        return table, self._writer_of(spec, table)

    def _writer_of(self, spec: commands.SessionSpec, table: Table) -> OutcomeWriter:
        return OutcomeWriter(spec, table, self.request.tensors, self.request.plain_observations)

    def _change(
        self,
        request: Any,
        rows: Rows,
        count: int,
        make: MakeCommand,
        respond: Respond,
        size: int = 0,
        table: Table | None = None,
    ) -> Reply:
        """From here on the request has used its number, so it can no longer be refused.

        `size` is the most that the reply could take, if that is more than the agents' stacks.
        """
        reply, began = Reply(), time.perf_counter()
        is_numbered = request.HasField("sequence")
        cached = CachedReply(request.sequence, request, rows, reply) if is_numbered else None
        self.replies.record(rows, count, cached)
        self._busy[rows] = True
        self.in_flight += 1

        def on_done(results: Results, lost: Refusal | None) -> None:
            if lost is not None:
                finish(lost)
                return
            if isinstance(request, _STEPPING):
                self._count_steps(count * getattr(results[0][1], "steps", 1), results, began)
            if max(size, count * self._entry_bytes) < HUGE:
                finish(self._answer(results, respond, cached))
                return
            try:
                asyncio.get_running_loop().run_in_executor(
                    None, self._answer, results, respond, cached
                ).add_done_callback(lambda built: finish(built.result()))
            except RuntimeError:  # no thread could be started
                finish(self._answer(results, respond, cached))

        def finish(answer: bytes | Refusal) -> None:
            self._busy[rows] = False
            self.in_flight -= 1
            if isinstance(answer, bytes) and cached is not None:
                self.replies.charge(cached, len(answer))
            reply.finish(answer)

        self.shards.change(rows, make, on_done, table)
        return reply

    def _answer(
        self, results: Results, respond: Respond, cached: CachedReply | None
    ) -> bytes | Refusal:
        if undecided := {a: why for _, each in results for a, why in each.undecided.items()}:
            return never_decides(undecided)
        try:
            response, outcome = respond(results)
            if cached is not None:
                response.sequence = cached.sequence
            # The one copy of the frames between the simulation and the transport.
            return join([response.SerializeToString(), *(outcome and field(_OUTCOME, outcome))])
        except Exception as error:
            return moved_without_reply(error)

    def _count_steps(self, decisions: int, results: Results, began: float) -> None:
        ticks = sum([each.ticks for _, each in results])
        self.decisions += decisions
        self.ticks += ticks
        self._metrics.note_step(decisions, ticks, time.perf_counter() - began)


def moved_without_reply(error: Exception) -> Refusal:
    return Refusal(
        Code.ABORTED,
        f"the agents have moved, but their reply is lost, because {as_refusal(error)}; "
        "observe them to go on, and name fewer at a time",
    )
