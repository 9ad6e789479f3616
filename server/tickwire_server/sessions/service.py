"""Every RPC, free of any transport: a request message in, a serialized response out."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_engine.spec import BatchSpec
from tickwire_server.batches.foreign import ForeignBatch, Workers
from tickwire_server.batches.local import LocalBatch, Scheduler
from tickwire_server.journal.file import SUFFIX
from tickwire_server.limits import check_reply_size
from tickwire_server.processes.ledger import Ledger
from tickwire_server.processes.plan import (
    HEARTBEAT_SECONDS,
    HEARTBEATS,
    UNRECOVERABLE,
    Plan,
    new_seat_id,
)
from tickwire_server.refusal import Refusal, as_refusal, invalid, moved_without_reply
from tickwire_server.sessions import placement, reading, requests
from tickwire_server.sessions.capacity import Capacity, Reservation, outcome_bytes, session_bytes
from tickwire_server.sessions.description import creation_response, player_names
from tickwire_server.sessions.encoding import HUGE, check_memory_for
from tickwire_server.sessions.metrics import LOST, REPLY_BYTES, Metrics
from tickwire_server.sessions.registry import UNKNOWN, Caller, Registry
from tickwire_server.sessions.replies import Answer, ReplyBudget
from tickwire_server.sessions.saving import SHORT_ID
from tickwire_server.sessions.session import Host, Session
from tickwire_server.sessions.worlds.directory import Worlds

log = logging.getLogger(__name__)

_AUTORESET: dict[int, Any] = {
    pb.AUTORESET_UNSPECIFIED: "disabled",
    pb.AUTORESET_DISABLED: "disabled",
    pb.AUTORESET_NEXT_STEP: "next_step",
    pb.AUTORESET_SAME_STEP: "same_step",
}
_STOPPING = Refusal(Code.UNAVAILABLE, "the server is stopping; repeat the request when it is back")


class Peers(Protocol):
    """The way to the server's other processes."""

    async def call(self, process: int, name: str, request: Any, peer: str = "") -> bytes: ...


class Service:
    """What the transports call. Each server process has one, which owns that process's sessions."""

    def __init__(
        self, plan: Plan, number: int, ledger: Ledger, catalogue: Catalogue, peers: Peers
    ) -> None:
        self.plan, self.number, self.is_stopping = plan, number, False
        self.placement = placement.Placement(plan, number, ledger)
        self.metrics = Metrics(ledger)
        self._ledger, self._catalogue, self._peers = ledger, catalogue, peers
        limits, threads = plan.limits, plan.threads_of(number)
        self._capacity = Capacity(limits, ledger)
        self.registry = Registry(self._capacity, limits.session_ttl)
        self._scheduler = Scheduler(threads)
        self._workers = Workers(threads, plan.flags.worker_timeout, ledger)
        kept_bytes = min(limits.kept_reply_bytes, limits.memory_bytes // 2) // plan.processes
        self._host = Host(
            self._capacity,
            ReplyBudget(kept_bytes),
            self.metrics,
            self._new_batch,
            self.journal_path,
            self._lose,
            self._spawn,
        )
        self.worlds = Worlds(catalogue, self._host)
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._creations: set[asyncio.Task[Any] | None] = set()
        self._clock = self._loop.create_task(self._keep_time())

    def submit(
        self, name: str, request: Any, caller: Caller, reply: Callable[[Answer], object] = bool
    ) -> "asyncio.Task[Answer]":
        """Serves one of the RPCS in this process. A session's requests start in this order.

        `reply` gets the answer a pass of the event loop sooner than those who await the task. Only
        a creation may be cancelled.
        """
        return self._spawn(self._answer(name, request, caller, reply))

    async def call_here(self, name: str, request: Any, caller: Caller) -> bytes:
        task = self.submit(name, request, caller)
        if isinstance(answer := await asyncio.shield(task), Refusal):
            raise answer.copy()
        return answer

    async def call(self, name: str, request: Any, peer: str = "") -> bytes:
        """Serves one of the RPCS in whichever process it belongs to. Raises a Refusal."""
        process = self.placement.process_for(name, request, self.registry)
        try:
            return await self._call_at(process, name, request, peer)
        except Refusal as refusal:
            if UNKNOWN not in refusal.message or name not in ("observe", "render"):
                raise
            # These may have a watch id, which looks like a session's id.
            if (watched_at := self.plan.owner_of(request.session_id)) == process:
                raise
            return await self._call_at(watched_at, name, request, peer)

    async def _call_at(self, process: int, name: str, request: Any, peer: str) -> bytes:
        if process == self.number:
            return await self.call_here(name, request, Caller(peer))
        return await self._peers.call(process, name, request, peer)

    def stop_accepting(self) -> None:
        self.is_stopping = True
        self.worlds.stop(_STOPPING)
        for creation in filter(None, self._creations):
            creation.cancel()

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    def journal_path(self, watch_id: str) -> Path | None:
        return self.plan.state_dir and self.plan.state_dir / f"{watch_id}{SUFFIX}"

    async def recover_session(
        self, session_id: str, request: pb.CreateSessionRequest, records: Iterable[bytes]
    ) -> Session:
        """It was within the limits once, so they are not checked again."""
        session = Session(session_id, request, await self._spec_for(request), self._host)
        try:
            await session.open(records)
        except Exception:
            session.journal.file = None  # the caller keeps the file, for the operator
            session.close(_STOPPING)
            raise
        self._capacity.count(reservation := _reservation(session.spec), 1)
        self.registry.add(session, reservation, "")
        return session

    async def recover_world(self, records: Iterable[bytes]) -> object:
        world = await self.worlds.recover(records)
        for seat in world.seats.values():
            self._capacity.count(reservation := _seat_reservation(seat.whole_spec), 1)
            self.registry.add(seat, reservation, "")
        return world

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _answer(
        self, name: str, request: Any, caller: Caller, reply: Callable[[Answer], object]
    ) -> Answer:
        answer: Answer = _STOPPING
        try:
            if not self.is_stopping:
                requests.check_fields_are_known(request)
                answer = await RPCS[name].serve(self, request, caller)
        except asyncio.CancelledError:
            pass
        except Exception as error:
            answer = as_refusal(error)
        if isinstance(answer, bytes):
            self._ledger.add(REPLY_BYTES, len(answer))
        reply(answer)
        return answer

    def _new_batch(self, spec: BatchSpec) -> LocalBatch | ForeignBatch:
        if spec.foreign_code:
            return ForeignBatch(spec, self._workers)
        return LocalBatch(spec, self._scheduler)

    def _lose(self, session: Session, cause: str) -> None:
        self.metrics.add(LOST, session.id in self.registry.entries)
        self.registry.end(session.watch_id, f"failed, because {cause}", logging.ERROR)

    async def _spec_for(self, request: pb.CreateSessionRequest) -> BatchSpec:
        entry, agents = self._catalogue.find(request.env_id), _agents_in(request)
        if request.autoreset not in _AUTORESET:
            raise invalid(f"autoreset={request.autoreset} has no meaning; use a value of Autoreset")
        try:
            given = option_codec.from_message(request.options)
        except ValueError as error:
            raise invalid(error) from None
        autoreset = _AUTORESET[request.autoreset]
        resolve = partial(BatchSpec.resolve, entry, request.env_id, given, agents, autoreset)
        # Keywords can change an environment's spaces, so its constructor has to run first.
        runs_constructor = given.get("env_kwargs") and "env_kwargs" in entry.game.spec.options
        spec = await self._workers.resolve(resolve) if runs_constructor else resolve()
        _check_plain_observations(request, spec)
        return spec

    async def _create_session(self, request: pb.CreateSessionRequest, caller: Caller) -> bytes:
        requests.check_name(request.name)
        kind = self._catalogue.find(request.env_id).game.spec
        orphans = await self._orphans_named(request.name)
        if request.world or request.player or request.HasField("patience"):
            return await self._take_seat(request, orphans, caller)
        self._capacity.check(Reservation(kind, _agents_in(request)), list(orphans.values()))
        spec = await self._spec_for(request)
        reservation = _reservation(spec)
        if request.may_split and (parts := self.placement.parts_for(spec, reservation)) > 1:
            self._capacity.check(reservation, list(orphans.values()))
            return pb.CreateSessionResponse(split_into=parts).SerializeToString()
        longest = spec.options.decision_period_max or max(spec.options.decision_period)
        size = spec.agents * outcome_bytes(spec, request.plain_observations, longest)
        check_reply_size(size, "use fewer agents, smaller observations or a shallower stack")
        session = Session(self.plan.new_session_id(self.number), request, spec, self._host)
        self._capacity.reserve(reservation, list(orphans.values()))
        self._creations.add(asyncio.current_task())
        try:
            for watch_id in orphans:
                await self._call_owner("replace_own", watch_id)
            await session.open()
        except BaseException:
            self._capacity.count(reservation, -1)
            session.close(_STOPPING)
            raise
        finally:
            self._creations.discard(asyncio.current_task())
        return self._register(session, reservation, caller)

    async def _take_seat(
        self, request: pb.CreateSessionRequest, orphans: dict[str, Reservation], caller: Caller
    ) -> bytes:
        spec = self.worlds.check(request, leaving=orphans)
        _check_plain_observations(request, spec)
        self._capacity.reserve(reservation := _seat_reservation(spec), list(orphans.values()))
        try:
            for watch_id in orphans:
                await self._call_owner("replace_own", watch_id)
            seat = await self.worlds.join(new_seat_id(request.world), request)
        except BaseException:
            self._capacity.count(reservation, -1)
            raise
        return self._register(seat, reservation, caller)

    def _register(self, session: Session, reservation: Reservation, caller: Caller) -> bytes:
        """Returns the response to its creation."""
        self.registry.add(session, reservation, caller.peer)
        self._ledger.add(UNRECOVERABLE, not session.can_recover)
        log.info("%s opened", session)
        if caller.attach is not None:
            caller.attach(session.id)
        response = creation_response(session.spec, session.id)
        if (seat := session.describe_seat()) is not None:
            response.seat.CopyFrom(seat)
        self.placement.describe(response, caller)
        return response.SerializeToString()

    async def _orphans_named(self, name: str) -> dict[str, Reservation]:
        """By watch id, the sessions of the whole server that a new one of this name replaces."""
        return {
            each.watch_id: Reservation(
                self._catalogue.find(each.env_id).game.spec, each.num_agents, each.memory_bytes
            )
            for each in (await self._summaries(name) if name else ())
            if not each.attached
        }

    async def _summaries(self, name: str | None = None) -> list[pb.SessionSummary]:
        """The whole server's sessions, or those of a name, oldest first."""
        others = set(range(self.plan.processes)) - {self.number}
        request, found = pb.ListSessionsRequest(), []
        calls = [self._peers.call(process, "list_own", request) for process in others]
        for answer in await asyncio.gather(*calls):
            listed = pb.ListSessionsResponse.FromString(answer).sessions
            found += [each for each in listed if name in (None, each.name)]
        own = self.registry.entries.values()
        found += [each.summary() for each in own if name in (None, each.session.request.name)]
        return sorted(found, key=lambda each: -each.age_seconds) if others else found

    async def _call_owner(self, name: str, watch_id: str) -> None:
        request = pb.EvictSessionRequest(name_or_id=watch_id)
        if (owner := self.plan.owner_of(watch_id)) == self.number:
            await RPCS[name].serve(self, request, Caller())
        else:
            await self._peers.call(owner, name, request)

    async def _close_session(self, request: pb.CloseSessionRequest, _: Caller) -> bytes:
        self.registry.end(self.registry.find(request.session_id).watch_id, "was closed")
        return b""

    async def _attach(self, request: pb.AttachRequest, caller: Caller) -> bytes:
        self.registry.entry(request.session_id)
        response = pb.AttachResponse(peer=caller.peer)
        self.placement.describe(response, caller)
        return response.SerializeToString()

    async def _restore(self, request: pb.RestoreRequest, _: Caller) -> Answer:
        session, flags = self.registry.find(request.session_id), self.plan.flags
        is_allowed = flags.allow_ale_snapshots or flags.private
        has_state = request.snapshots or any(name.startswith("clone") for name in request.assign)
        if session.spec.options.emulator == "ale" and has_state and not is_allowed:
            raise Refusal(
                Code.PERMISSION_DENIED,
                "this server gives no client's snapshot to ale-py, whose reader trusts its input; "
                "leave out emulator='ale', or start the server with --allow-ale-snapshots",
            )
        if request.check_only:
            return await reading.check_snapshots(session, request)
        return await session.change("restore", request)

    async def _evict_session(self, request: pb.EvictSessionRequest, _: Caller) -> bytes:
        self.plan.access.check_operator(request.operator_token)
        wanted, everyone = request.name_or_id, await self._summaries()
        found = [each for each in everyone if wanted and each.name == wanted]
        if not found and len(wanted) >= SHORT_ID:
            found = [each for each in everyone if each.watch_id.startswith(wanted)]
            if len(found) > 1:
                raise invalid(f"{len(found)} ids begin with {wanted}; give the whole id")
        if not found:
            raise Refusal(
                Code.NOT_FOUND,
                f"no session has the name or id {wanted[:100]!r}; `tickwire sessions` lists them",
            )
        for each in found:
            await self._call_owner("evict_own", each.watch_id)
        return pb.EvictSessionResponse(sessions=found).SerializeToString()

    async def _list_environments(self, request: pb.ListEnvironmentsRequest, _: Caller) -> bytes:
        environments = [
            pb.Environment(
                env_id=env_id,
                defaults=option_codec.to_message(entry.defaults),
                players=player_names(entry.game.simulation.count_players(entry.game, None)),
            )
            for env_id, entry in self._catalogue.matching(request.pattern).items()
        ]
        return pb.ListEnvironmentsResponse(environments=environments).SerializeToString()

    async def _list_sessions(self, request: pb.ListSessionsRequest, _: Caller) -> bytes:
        return pb.ListSessionsResponse(sessions=await self._summaries()).SerializeToString()

    async def _list_own(self, request: pb.ListSessionsRequest, _: Caller) -> bytes:
        sessions = [entry.summary() for entry in self.registry.entries.values()]
        return pb.ListSessionsResponse(sessions=sessions).SerializeToString()

    async def _keep_time(self) -> None:
        """Time for which this process was suspended counts against no client."""
        every = min(HEARTBEAT_SECONDS, self.plan.limits.session_ttl / 4)
        while True:
            self._ledger.add(HEARTBEATS, 1)
            sessions = [entry.session for entry in self.registry.entries.values()]
            self._ledger.set(UNRECOVERABLE, sum(not each.can_recover for each in sessions))
            before = time.monotonic()
            await asyncio.sleep(every)
            if self.placement.is_ready and not self.is_stopping:
                self.registry.age(min(time.monotonic() - before, 2 * every))


def _agents_in(request: pb.CreateSessionRequest) -> int:
    if (agents := request.num_agents if request.HasField("num_agents") else 1) < 1:
        raise invalid(f"num_agents={agents} must be at least 1")
    return agents


def _check_plain_observations(request: pb.CreateSessionRequest, spec: BatchSpec) -> None:
    frame = spec.description.frame
    if request.plain_observations and (len(frame.shape) > 1 or frame.low.dtype.names):
        raise invalid(
            "plain_observations is for small vectors, not screens or records; leave it out"
        )


def _seat_reservation(whole: BatchSpec) -> Reservation:
    """A seat is one agent, but may need a batch of its whole world."""
    return Reservation(whole.game.spec, 1, session_bytes(whole))


def _reservation(spec: BatchSpec) -> Reservation:
    return Reservation(spec.game.spec, spec.agents, session_bytes(spec))


Serve = Callable[[Service, Any, Caller], Awaitable[Answer]]


class Rpc(NamedTuple):
    """One row of RPCS."""

    method: str | None  # its name in the protocol's service, if clients can call it by itself
    request: Any  # its message class
    serve: Serve
    moves_agents: bool = False

    def sendable(self, answer: Answer, copies: int) -> Answer:
        """The answer, or a refusal if there is no memory for the copies that sending it takes.

        grpcio ends the whole process when it cannot allocate.
        """
        try:
            if isinstance(answer, bytes) and len(answer) >= HUGE:
                check_memory_for(copies * len(answer))
        except OSError as error:
            return moved_without_reply(error) if self.moves_agents else as_refusal(error)
        return answer


def _change(name: str) -> Serve:
    return lambda service, request, _: service.registry.find(request.session_id).change(
        name, request
    )


def _for_owner(read: Callable[[Session, Any], Awaitable[bytes]]) -> Serve:
    return lambda service, request, _: read(service.registry.find(request.session_id), request)


def _for_anyone(read: Callable[[Session, Any], Awaitable[bytes]]) -> Serve:
    return lambda service, request, _: read(
        service.registry.find_to_watch(request.session_id), request
    )


def _ending(ending: str) -> Serve:
    async def end(service: Service, request: pb.EvictSessionRequest, _: Caller) -> bytes:
        service.registry.end(request.name_or_id, ending)
        return b""

    return end


RPCS = {
    "list_environments": Rpc(
        "ListEnvironments", pb.ListEnvironmentsRequest, Service._list_environments
    ),
    "list_sessions": Rpc("ListSessions", pb.ListSessionsRequest, Service._list_sessions),
    "evict_session": Rpc("EvictSession", pb.EvictSessionRequest, Service._evict_session),
    "create_session": Rpc("CreateSession", pb.CreateSessionRequest, Service._create_session),
    "close_session": Rpc("CloseSession", pb.CloseSessionRequest, Service._close_session),
    "attach": Rpc(None, pb.AttachRequest, Service._attach),
    "reset": Rpc("Reset", pb.ResetRequest, _change("reset"), moves_agents=True),
    "step": Rpc("Step", pb.StepRequest, _change("step"), moves_agents=True),
    "rollout": Rpc("Rollout", pb.RolloutRequest, _change("rollout"), moves_agents=True),
    "set_periods": Rpc("SetPeriods", pb.SetPeriodsRequest, _change("set_periods")),
    "restore": Rpc("Restore", pb.RestoreRequest, Service._restore, moves_agents=True),
    "snapshot": Rpc("Snapshot", pb.SnapshotRequest, _for_owner(reading.snapshot)),
    "observe": Rpc("Observe", pb.ObserveRequest, _for_anyone(reading.observe)),
    "render": Rpc("Render", pb.RenderRequest, _for_anyone(reading.render)),
    # Only the server's own processes can call these.
    "list_own": Rpc(None, pb.ListSessionsRequest, Service._list_own),
    "evict_own": Rpc(None, pb.EvictSessionRequest, _ending("was closed by the server's operator")),
    "replace_own": Rpc(
        None, pb.EvictSessionRequest, _ending("was replaced by a newer session of the same name")
    ),
}
"""Every request that the server takes, by the name that PlayRequest gives it."""
