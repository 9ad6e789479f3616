"""Every RPC, free of any transport: a request message in, a serialized response out."""

import asyncio
import logging
import mmap
import time
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_server.limits import Limits, check_reply_size
from tickwire_server.refusal import Refusal, as_refusal, invalid
from tickwire_server.sessions import reading, requests
from tickwire_server.sessions.description import creation_response
from tickwire_server.sessions.encoding import HUGE
from tickwire_server.sessions.metrics import Metrics
from tickwire_server.sessions.registry import Registry, new_id
from tickwire_server.sessions.replies import Reply, ReplyBudget
from tickwire_server.sessions.room import Claim, Room, outcome_bytes, session_bytes
from tickwire_server.sessions.session import Session, moved_without_reply
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.pool import Pool
from tickwire_server.workers.shard_group import ShardGroup

_AUTORESET: dict[int, Any] = {
    pb.AUTORESET_UNSPECIFIED: "disabled",
    pb.AUTORESET_DISABLED: "disabled",
    pb.AUTORESET_NEXT_STEP: "next_step",
    pb.AUTORESET_SAME_STEP: "same_step",
}
_STOPPING = Refusal(Code.UNAVAILABLE, "the server is stopping; repeat the request when it is back")

Answer = bytes | Reply | Coroutine[Any, Any, bytes]


class Service:
    """What the transports call. The front process has one, which owns the sessions."""

    def __init__(
        self,
        catalogue: Catalogue,
        pool: Pool,
        limits: Limits,
        check_operator: Callable[[str], None],
    ) -> None:
        self._room = Room(limits)
        self.registry = Registry(self._room, limits.session_ttl)
        self._catalogue, self._pool, self._check_operator = catalogue, pool, check_operator
        self._budget = ReplyBudget(min(limits.kept_reply_bytes, limits.memory_bytes // 2))
        self._metrics = Metrics()
        self._is_stopping = False
        self._tasks: dict[Reply, asyncio.Task[bytes]] = {}
        self._creations: set[asyncio.Task[Any] | None] = set()
        every = min(1.0, limits.session_ttl / 4, pool.timeout / 4)
        self._clock = asyncio.create_task(self._keep_time(every))

    def call(self, name: str, request: Any, peer: str = "") -> Reply:
        """Serves one of the RPCS. A change is accepted before this returns, so order is kept."""
        try:
            if self._is_stopping:
                return Reply(_STOPPING)
            requests.check_fields_are_known(request)
            answer = RPCS[name].serve(self, request, peer)
        except Exception as error:
            return Reply(as_refusal(error))
        if isinstance(answer, Reply):
            reply = answer
        elif isinstance(answer, bytes):
            reply = Reply(answer)
        else:
            reply = Reply()
            task = self._tasks[reply] = asyncio.create_task(answer)
            task.add_done_callback(lambda _: self._finish(reply))
        reply.when_done(self._metrics.note_reply)
        return reply

    def abandon_creation(self, reply: Reply) -> None:
        """Its client has gone, so nobody would ever learn the session's id."""

        def close(answer: bytes | Refusal) -> None:
            if isinstance(answer, bytes):
                session_id = pb.CreateSessionResponse.FromString(answer).session_id
                self.registry.end(session_id, "was left by its client as it opened")

        reply.when_done(close)
        if task := self._tasks.get(reply):
            task.cancel()

    def metrics(self) -> bytes:
        restarts = sum(slot.restarts for slot in self._pool.slots)
        room = self._room
        return self._metrics.render(len(self.registry.entries), room.agents, room.memory, restarts)

    def stop_accepting(self) -> None:
        self._is_stopping = True
        for creation in filter(None, self._creations):
            creation.cancel()

    @property
    def is_idle(self) -> bool:
        entries = self.registry.entries.values()
        return not self._tasks and not any(each.session.in_flight for each in entries)

    async def open_session(
        self, request: pb.CreateSessionRequest, session_id: str, peer: str = ""
    ) -> Session:
        spec = self._spec_for(request)
        created = creation_response(spec, session_id)
        claim = Claim(spec.game.spec, spec.agents, session_bytes(spec))
        for orphan in self._check_room(claim, request.name):
            self.registry.end(orphan, "was replaced by a newer session of the same name")

        def on_lost(cause: str) -> None:
            self.registry.end(session_id, f"failed, because {cause}", logging.ERROR)
            # It may not have got as far as the registry.
            shards.close(Refusal(Code.INTERNAL, f"the session could not be made, because {cause}"))

        shards = ShardGroup(self._pool, spec, on_lost)
        self._room.take(claim)
        try:
            await shards.open()
            parts = self._room, self._budget, self._metrics
            session = Session(request, created, spec, shards, *parts)
        except BaseException:
            self._room.release(claim)
            shards.close(_STOPPING)
            raise
        self.registry.add(session, claim, peer)
        return session

    def _spec_for(self, request: pb.CreateSessionRequest) -> SessionSpec:
        entry = self._catalogue.find(request.env_id)
        agents = request.num_agents if request.HasField("num_agents") else 1
        if agents < 1:
            raise invalid(f"num_agents={agents} must be at least 1")
        if request.autoreset not in _AUTORESET:
            raise invalid(f"autoreset={request.autoreset} has no meaning; use a value of Autoreset")
        requests.check_name(request.name)
        given = requests.checked(option_codec.from_message, request.options)
        self._check_room(Claim(entry.game.spec, agents), request.name)
        options = entry.resolve(request.env_id, given, agents)
        description = entry.game.simulation.describe(entry.game, options)
        options, plain = description.settle(options), request.plain_observations
        spec = SessionSpec(entry.game, options, description, agents, _AUTORESET[request.autoreset])
        if plain and len(description.frame.shape) > 1:
            raise invalid("plain_observations is for small vectors, not screens; leave it out")
        longest = options.decision_period_max or max(options.decision_period)
        remedy = "use fewer agents, smaller observations or a shallower stack"
        check_reply_size(agents * outcome_bytes(spec, plain, longest), remedy)
        return spec

    def _check_room(self, claim: Claim, name: str) -> list[str]:
        """Returns the ids of the sessions that must make way."""
        orphans = self.registry.orphans_named(name)
        self._room.check(claim, [each.claim for each in orphans.values()])
        return list(orphans)

    async def _create_session(self, request: pb.CreateSessionRequest, peer: str) -> bytes:
        self._creations.add(asyncio.current_task())
        try:
            return (await self.open_session(request, new_id(), peer)).created.SerializeToString()
        finally:
            self._creations.discard(asyncio.current_task())

    def _close_session(self, request: pb.CloseSessionRequest, _: str) -> bytes:
        self.registry.entry(request.session_id)
        self.registry.end(request.session_id, "was closed")
        return b""

    def _attach(self, request: pb.AttachRequest, peer: str) -> bytes:
        self.registry.entry(request.session_id)
        return pb.AttachResponse(peer=peer).SerializeToString()

    def _evict_session(self, request: pb.EvictSessionRequest, _: str) -> bytes:
        self._check_operator(request.operator_token)
        evicted = self.registry.evict(request.name_or_id)
        return pb.EvictSessionResponse(sessions=evicted).SerializeToString()

    def _list_environments(self, request: pb.ListEnvironmentsRequest, _: str) -> bytes:
        environments = [
            pb.Environment(env_id=env_id, defaults=option_codec.to_message(entry.defaults))
            for env_id, entry in self._catalogue.matching(request.pattern).items()
        ]
        return pb.ListEnvironmentsResponse(environments=environments).SerializeToString()

    def _list_sessions(self, request: pb.ListSessionsRequest, _: str) -> bytes:
        sessions = [entry.summary() for entry in self.registry.entries.values()]
        return pb.ListSessionsResponse(sessions=sessions).SerializeToString()

    def _finish(self, reply: Reply) -> None:
        task = self._tasks.pop(reply)
        if task.cancelled():
            reply.finish(_STOPPING)
        elif isinstance(error := task.exception(), Exception):
            reply.finish(as_refusal(error))
        else:
            reply.finish(task.result())

    async def _keep_time(self, every: float) -> None:
        """Time for which this process was suspended counts against no worker and no client."""
        while True:
            before = time.monotonic()
            await asyncio.sleep(every)
            elapsed = min(time.monotonic() - before, 2 * every)
            self._pool.check(elapsed)
            if not self._is_stopping:
                self.registry.age(elapsed)


class Rpc(NamedTuple):
    """One row of RPCS."""

    method: str | None  # its name in the protocol's service, unless only Play carries it
    request: Any  # its message class
    serve: Callable[[Service, Any, str], Answer]
    moves_agents: bool = False

    def sendable(self, answer: bytes | Refusal, copies: int) -> bytes | Refusal:
        """The answer, or a refusal if there is no memory for the copies that sending it takes.

        grpcio ends the whole process when it cannot allocate.
        """
        try:
            if isinstance(answer, bytes) and len(answer) >= HUGE:
                mmap.mmap(-1, copies * len(answer), mmap.MAP_PRIVATE).close()
        except OSError as error:
            return moved_without_reply(error) if self.moves_agents else as_refusal(error)
        return answer


def _for_owner(serve: Callable[[Session, Any], Answer]) -> Callable[[Service, Any, str], Answer]:
    return lambda service, request, _: serve(service.registry.find(request.session_id), request)


def _for_anyone(serve: Callable[[Session, Any], Answer]) -> Callable[[Service, Any, str], Answer]:
    return lambda service, request, _: serve(
        service.registry.find_to_watch(request.session_id), request
    )


RPCS = {
    "list_environments": Rpc(
        "ListEnvironments", pb.ListEnvironmentsRequest, Service._list_environments
    ),
    "list_sessions": Rpc("ListSessions", pb.ListSessionsRequest, Service._list_sessions),
    "evict_session": Rpc("EvictSession", pb.EvictSessionRequest, Service._evict_session),
    "create_session": Rpc("CreateSession", pb.CreateSessionRequest, Service._create_session),
    "close_session": Rpc("CloseSession", pb.CloseSessionRequest, Service._close_session),
    "attach": Rpc(None, pb.AttachRequest, Service._attach),
    "reset": Rpc("Reset", pb.ResetRequest, _for_owner(Session.reset), moves_agents=True),
    "step": Rpc("Step", pb.StepRequest, _for_owner(Session.step), moves_agents=True),
    "rollout": Rpc("Rollout", pb.RolloutRequest, _for_owner(Session.rollout), moves_agents=True),
    "set_periods": Rpc("SetPeriods", pb.SetPeriodsRequest, _for_owner(Session.set_periods)),
    "restore": Rpc("Restore", pb.RestoreRequest, _for_owner(Session.restore), moves_agents=True),
    "snapshot": Rpc("Snapshot", pb.SnapshotRequest, _for_owner(reading.snapshot)),
    "observe": Rpc("Observe", pb.ObserveRequest, _for_anyone(reading.observe)),
    "render": Rpc("Render", pb.RenderRequest, _for_anyone(reading.render)),
}
"""Every request that the server takes, by the name that PlayRequest gives it."""
