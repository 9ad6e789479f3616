"""DeepMind's dm_env_rpc service, on our sessions. A world is a session of one agent."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import grpc
from dm_env_rpc.v1 import dm_env_rpc_pb2 as dm
from dm_env_rpc.v1 import dm_env_rpc_pb2_grpc

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.outcome_pb2 import Outcome
from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal
from tickwire_server.sessions.registry import Caller
from tickwire_server.sessions.service import Service
from tickwire_server.transports import dm_env_rpc_settings as settings
from tickwire_server.transports.dm_env_rpc_specs import Specs


def add_dm_env_rpc(server: grpc.aio.Server, service: Service) -> str:
    """Returns the full name of the service that it added."""
    dm_env_rpc_pb2_grpc.add_EnvironmentServicer_to_server(_Servicer(service), server)
    return dm.DESCRIPTOR.services_by_name["Environment"].full_name


class _World:
    """A session, with dm_env_rpc's idea of a sequence: the step after an end opens the next."""

    def __init__(self, service: Service, session: pb.CreateSessionResponse, seed: int | None):
        self.name = session.session_id
        self.specs = Specs(session, service.registry.find(self.name).spec.game.spec.keeps_score)
        self._service = service
        self._seed = seed
        self._running: Outcome | None = None  # the last outcome, while a sequence runs
        self._interrupted = False
        self._turn = asyncio.Lock()  # another connection may restart the world in mid-step

    async def restart(self, seed: int | None, *, by_another: bool = False) -> None:
        """Ends the sequence. An agent that did not ask for this is told in its next step."""
        async with self._turn:
            if seed is not None:
                self._seed = seed
            if not by_another:
                self._running = None
            self._interrupted = self._running is not None

    async def step(self, request: dm.StepRequest) -> dm.StepResponse:
        wanted = self.specs.check_wanted(request.requested_observations)
        async with self._turn:
            outcome, state = await self._advance(request.actions)
            self._running = outcome if state == dm.RUNNING else None
        return dm.StepResponse(state=state, observations=self.specs.observe(outcome, wanted))

    async def _advance(self, actions: Mapping[int, dm.Tensor]) -> tuple[Outcome, int]:
        if self._running is None:
            reset = pb.ResetRequest(session_id=self.name, seed=self._seed)
            self._seed = None
            reply = await self._service.call("reset", reset)
            return pb.ResetResponse.FromString(reply).outcome, dm.RUNNING
        if self._interrupted:
            self._interrupted = False
            return _standing_still(self._running), dm.INTERRUPTED
        step = pb.StepRequest(session_id=self.name)
        self.specs.put_action(actions, step)
        outcome = pb.StepResponse.FromString(await self._service.call("step", step)).outcome
        if outcome.terminated[0]:
            return outcome, dm.TERMINATED
        return outcome, dm.INTERRUPTED if outcome.truncated[0] else dm.RUNNING


def _standing_still(outcome: Outcome) -> Outcome:
    """The same observation after a step of no ticks, so that no reward counts twice."""
    outcome.rewards[:] = outcome.info.raw_reward[:] = [0]
    outcome.info.ticks[:] = [0]
    del outcome.info.tick_rewards[:]
    return outcome


class _Connection:
    """One stream. Each public method answers the request of its name."""

    def __init__(self, service: Service, worlds: dict[str, _World]) -> None:
        self._service = service
        self._worlds = worlds
        self._world: _World | None = None
        self._detach: Callable[[], None] | None = None
        self._replaced = False

    async def create_world(self, request: dm.CreateWorldRequest) -> dm.CreateWorldResponse:
        create, seed = settings.read_world(request.settings)
        session = pb.CreateSessionResponse.FromString(
            await self._service.call_here("create_session", create, Caller())
        )
        sessions = self._service.registry.entries
        for expired in [name for name in self._worlds if name not in sessions]:
            del self._worlds[expired]
        self._worlds[session.session_id] = _World(self._service, session, seed)
        return dm.CreateWorldResponse(world_name=session.session_id)

    async def join_world(self, request: dm.JoinWorldRequest) -> dm.JoinWorldResponse:
        if self._world:
            raise Refusal(Code.FAILED_PRECONDITION, "already in a world; send LeaveWorld first")
        world, seed = self._find(request.world_name), settings.read_seed(request.settings)
        self._detach = self._service.registry.attach(world.name, self._on_replaced, "")
        self._world, self._replaced = world, False
        await world.restart(seed)
        return dm.JoinWorldResponse(specs=world.specs.message)

    async def step(self, request: dm.StepRequest) -> dm.StepResponse:
        return await self._joined().step(request)

    async def reset(self, request: dm.ResetRequest) -> dm.ResetResponse:
        world = self._joined()
        await world.restart(settings.read_seed(request.settings))
        return dm.ResetResponse(specs=world.specs.message)

    async def reset_world(self, request: dm.ResetWorldRequest) -> dm.ResetWorldResponse:
        world = self._find(request.world_name)
        seed = settings.read_seed(request.settings)
        await world.restart(seed, by_another=world is not self._world)
        return dm.ResetWorldResponse()

    async def leave_world(self, request: dm.LeaveWorldRequest) -> dm.LeaveWorldResponse:
        self.close()
        return dm.LeaveWorldResponse()

    async def destroy_world(self, request: dm.DestroyWorldRequest) -> dm.DestroyWorldResponse:
        world = self._find(request.world_name)
        if world is self._world:
            raise Refusal(Code.FAILED_PRECONDITION, "still in this world; send LeaveWorld first")
        await self._service.call("close_session", pb.CloseSessionRequest(session_id=world.name))
        self._worlds.pop(world.name, None)
        return dm.DestroyWorldResponse()

    def close(self) -> None:
        if self._detach:
            self._detach()
        self._world, self._detach, self._replaced = None, None, False

    def _on_replaced(self) -> None:
        self._world, self._detach, self._replaced = None, None, True

    def _find(self, name: str) -> _World:
        if name not in self._worlds or name not in self._service.registry.entries:
            raise Refusal(
                Code.NOT_FOUND,
                f"world {name[:64]!r} is unknown, destroyed or expired; send CreateWorld",
            )
        return self._worlds[name]

    def _joined(self) -> _World:
        if self._replaced:
            raise Refusal(
                Code.ABORTED, "another connection has joined this world; send JoinWorld to go on"
            )
        if self._world is None:
            raise Refusal(Code.FAILED_PRECONDITION, "not in a world; send JoinWorld first")
        return self._world


class _Servicer(dm_env_rpc_pb2_grpc.EnvironmentServicer):
    """The worlds, and the one method of the service. The GrpcPort owns it."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._worlds: dict[str, _World] = {}

    async def Process(
        self, requests: AsyncIterator[dm.EnvironmentRequest], context: grpc.aio.ServicerContext
    ) -> AsyncIterator[dm.EnvironmentResponse]:
        connection = _Connection(self._service, self._worlds)
        try:
            async for request in requests:
                yield dm.EnvironmentResponse(**await _answer(connection, request))
        finally:
            connection.close()


async def _answer(connection: _Connection, request: dm.EnvironmentRequest) -> Mapping[str, Any]:
    kind = request.WhichOneof("payload")
    try:
        if kind in (None, "extension"):
            raise Refusal(
                Code.INVALID_ARGUMENT, "this request is empty or an extension; none is served"
            )
        return {kind: await getattr(connection, kind)(getattr(request, kind))}
    except Refusal as refusal:
        return {"error": {"code": refusal.code, "message": refusal.message}}
