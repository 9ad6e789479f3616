"""A server process's worlds, by name."""

import asyncio
import secrets
from collections.abc import Collection, Iterable

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.stored_pb2 import SavedChange, SavedSession
from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_engine.spec import BatchSpec
from tickwire_server.processes.plan import world_id_of
from tickwire_server.refusal import Refusal
from tickwire_server.sessions.changes import DRAWN_SEED_BITS
from tickwire_server.sessions.session import Host
from tickwire_server.sessions.worlds import saving
from tickwire_server.sessions.worlds.seat import Seat
from tickwire_server.sessions.worlds.terms import Terms
from tickwire_server.sessions.worlds.world import World

# After a restart, players need a moment to connect again, and that must not make them late.
_RECONNECTING_SECONDS = 5.0


class Worlds:
    """Makes a world for the first player who names it, and forgets it after the last."""

    def __init__(self, catalogue: Catalogue, host: Host) -> None:
        self._catalogue, self._host = catalogue, host
        self._worlds: dict[str, World] = {}

    def check(self, request: pb.CreateSessionRequest, leaving: Collection[str]) -> BatchSpec:
        """Refuses what `join` would, once the sessions with these watch ids have gone."""
        world = self._worlds.get(request.world)
        seats = world.seats if world else {}
        taken = [player for player, seat in seats.items() if seat.watch_id not in leaving]
        terms = world.terms if world and taken else Terms(request, self._catalogue)
        spec = terms.spec_for(request)
        terms.seat_for(request, taken)
        return spec

    async def join(self, session_id: str, request: pb.CreateSessionRequest) -> Seat:
        while True:
            await asyncio.sleep(0)  # seats that were just closed get in line for the lock first
            world = self._worlds.get(request.world) or self._new_world(request)
            async with world.lock:
                if world.is_closed:
                    continue
                try:
                    return await self._seat(world, session_id, request)
                finally:
                    if not world.seats:
                        world.close()

    async def recover(self, records: Iterable[bytes]) -> World:
        records = iter(records)
        saved = SavedSession.FromString(next(records))
        world = self._new_world(saved.request)
        try:
            await saving.load(world, saved.world)
            for record in records:
                await world.apply(SavedChange.FromString(record))
                await asyncio.sleep(0)
        except Exception:
            world.journal.file = None  # the caller keeps the file, for the operator
            world.close()
            raise
        if not world.seats:
            world.close()
        await world.checkpoint()
        return world

    def resume(self) -> None:
        """Call it once the recovered worlds can be reached."""
        for world in self._worlds.values():
            world.start_timer(_RECONNECTING_SECONDS)

    def stop(self, reason: Refusal) -> None:
        for world in self._worlds.values():
            world.stop(reason)

    async def _seat(self, world: World, session_id: str, request: pb.CreateSessionRequest) -> Seat:
        world.terms.spec_for(request)
        player = world.terms.seat_for(request, world.seats)
        if not world.seats:
            await world.write_checkpoint()
        joining, seed = pb.PlayRequest(create_session=request), secrets.randbits(DRAWN_SEED_BITS)
        await world.commit(SavedChange(request=joining, session_id=session_id, drawn_seed=seed))
        return world.seats[player]

    def _new_world(self, request: pb.CreateSessionRequest) -> World:
        name, terms = request.world, Terms(request, self._catalogue)
        path = self._host.journal_path(world_id_of(name))
        self._worlds[name] = World(terms, self._host, path, lambda: self._worlds.pop(name))
        return self._worlds[name]
