"""Every RPC, free of any transport: a request message in, a serialized response out."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from google.protobuf.message import Message

from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_server.limits import Limits
from tickwire_server.refusal import Code, Refusal, invalid
from tickwire_server.sessions.ledger import Reply, Shelf
from tickwire_server.sessions.metrics import Metrics
from tickwire_server.sessions.offer import offer
from tickwire_server.sessions.registry import Registry, new_id
from tickwire_server.sessions.requests import check_fields_are_known
from tickwire_server.sessions.session import Session
from tickwire_server.simulations.catalogue import Catalogue
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.crew import Crew, describe
from tickwire_server.workers.pool import Pool

log = logging.getLogger(__name__)

_AUTORESET: dict[int, Any] = {
    pb.AUTORESET_UNSPECIFIED: "disabled",
    pb.AUTORESET_DISABLED: "disabled",
    pb.AUTORESET_NEXT_STEP: "next_step",
    pb.AUTORESET_SAME_STEP: "same_step",
}
_AT_ONCE = frozenset({"reset", "step", "set_periods"})
STOPPING = Refusal(Code.UNAVAILABLE, "the server is stopping; repeat the request when it is back")


def call_name(rpc: str) -> str:
    """`Service.call` takes an RPC's name as PlayRequest spells it: SetPeriods is set_periods."""
    return re.sub(r"(?<=.)([A-Z])", r"_\1", rpc).lower()


class Service:
    def __init__(self, catalogue: Catalogue, pool: Pool, limits: Limits) -> None:
        self.registry = Registry(limits)
        self._catalogue = catalogue
        self._pool = pool
        self._shelf = Shelf(limits.kept_reply_bytes)
        self._metrics = Metrics()
        self._stopping = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._expiry = asyncio.create_task(self._expire(min(1.0, limits.session_ttl / 4)))

    def call(self, name: str, request: Message) -> Reply:
        """Serve the RPC with that `call_name`. The reply fails only with a Refusal."""
        try:
            if self._stopping:
                raise Refusal(STOPPING.code, STOPPING.message)
            check_fields_are_known(request)
            if name in ("rollout", "evict_session"):
                raise invalid(f"this server does not serve {name}; upgrade it")
            for field in ("name", "delays"):
                if getattr(request, field, None):
                    raise invalid(f"this server does not take `{field}`; leave it out")
            if name in _AT_ONCE:  # accepted before this returns, so they keep their order
                session = self.registry.find(request.session_id).session  # type: ignore[attr-defined]
                reply: Reply = getattr(session, name)(request)
                return reply
            work = getattr(self, f"_{name}")(request)
        except Exception as error:
            reply = Reply()
            reply.refuse(_as_refusal(error))
            return reply
        reply = Reply()
        task = asyncio.create_task(self._finish(work, reply))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return reply

    def attach(self, session_id: str, on_replaced: Callable[[], None]) -> Callable[[], None]:
        """Keep a session alive until the returned function is called, or another attaches."""
        return self.registry.attach(session_id, on_replaced)

    def has_session(self, session_id: str) -> bool:
        return session_id in self.registry.tenancies

    def metrics(self) -> bytes:
        restarts = sum(seat.restarts for seat in self._pool.seats)
        return self._metrics.render(len(self.registry.tenancies), self.registry.agents, restarts)

    async def drain(self) -> None:
        """Refuse new requests, and finish those in hand."""
        self._stopping = True
        self._expiry.cancel()
        while self._tasks or any(t.session.in_flight for t in self.registry.tenancies.values()):
            await asyncio.sleep(0.005)

    async def open_session(self, request: pb.CreateSessionRequest, session_id: str) -> Session:
        entry = self._catalogue.find(request.env_id)
        agents = request.num_agents if request.HasField("num_agents") else 1
        if agents < 1:
            raise invalid(f"num_agents={agents} must be at least 1")
        if request.autoreset not in _AUTORESET:
            raise invalid(f"autoreset={request.autoreset} has no meaning; use a value of Autoreset")
        given = option_codec.from_message(request.options)
        self.registry.reserve(entry.game.spec.family, agents)
        crew = None

        def on_failure(cause: str) -> None:
            self.registry.end(session_id, f"failed, because {cause}", logging.ERROR)
            if crew is not None:
                crew.close(Refusal(Code.INTERNAL, f"the session could not be made: {cause}"))

        try:
            options = entry.resolve(request.env_id, given, agents)
            description = await describe(self._pool, entry.game, options)
            options = description.settle(options)
            spec = SessionSpec(
                entry.game, options, description, agents, _AUTORESET[request.autoreset]
            )
            response = offer(spec, session_id, request.plain_observations)
            crew = Crew(self._pool, spec, on_failure)
            await crew.open()
        except BaseException:
            self.registry.release(entry.game.spec.family, agents)
            if crew is not None:
                crew.close(STOPPING)
            raise
        session = Session(request, response, spec, crew, self._shelf, self._metrics)
        self.registry.add(session)
        return session

    async def _create_session(self, request: pb.CreateSessionRequest) -> bytes:
        return (await self.open_session(request, new_id())).offer.SerializeToString()

    async def _close_session(self, request: pb.CloseSessionRequest) -> bytes:
        self.registry.find(request.session_id)
        self.registry.end(request.session_id, "was closed")
        return b""

    def _observe(self, request: pb.ObserveRequest) -> Awaitable[bytes]:
        return self.registry.find_to_watch(request.session_id).session.observe(request)

    def _render(self, request: pb.RenderRequest) -> Awaitable[bytes]:
        return self.registry.find_to_watch(request.session_id).session.render(request)

    def _snapshot(self, request: pb.SnapshotRequest) -> Awaitable[bytes]:
        return self.registry.find(request.session_id).session.snapshot(request)

    def _restore(self, request: pb.RestoreRequest) -> Awaitable[bytes]:
        return self.registry.find(request.session_id).session.restore(request)

    async def _attach(self, request: pb.AttachRequest) -> bytes:
        self.registry.find(request.session_id)
        return b""

    async def _list_environments(self, request: pb.ListEnvironmentsRequest) -> bytes:
        environments = [
            pb.Environment(env_id=env_id, defaults=option_codec.to_message(entry.defaults))
            for env_id, entry in self._catalogue.matching(request.pattern).items()
        ]
        return pb.ListEnvironmentsResponse(environments=environments).SerializeToString()

    async def _list_sessions(self, _: pb.ListSessionsRequest) -> bytes:
        sessions = [
            pb.SessionSummary(
                watch_id=tenancy.watch_id,
                env_id=tenancy.session.request.env_id,
                num_agents=tenancy.session.spec.agents,
                options=tenancy.session.offer.options,
                decisions=tenancy.session.decisions,
                ticks=tenancy.session.ticks,
                age_seconds=time.monotonic() - tenancy.created_at,
                attached=tenancy.on_replaced is not None,
            )
            for tenancy in self.registry.tenancies.values()
        ]
        return pb.ListSessionsResponse(sessions=sessions).SerializeToString()

    async def _finish(self, work: Awaitable[bytes], reply: Reply) -> None:
        try:
            reply.set_result(data := await work)
            self._metrics.reply_bytes += len(data)
        except Exception as error:
            reply.refuse(_as_refusal(error))

    async def _expire(self, every: float) -> None:
        while True:
            await asyncio.sleep(every)
            self.registry.expire()


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, ValueError):  # how the checks that clients share say no
        return invalid(error)
    log.error("a request failed", exc_info=error)
    return Refusal(Code.INTERNAL, f"the server failed with {error!r}; its log has more")
