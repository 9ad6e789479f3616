"""A world's checkpoint: the SavedWorld of stored.proto."""

from typing import Any

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.stored_pb2 import SavedSeat, SavedSession, SavedWorld
from tickwire.v1.tensor import pack, unpack
from tickwire_engine.outcome import Outcome
from tickwire_engine.rows import EVERYONE
from tickwire_server.batches import checkpoints
from tickwire_server.sessions.replies import CachedReply
from tickwire_server.sessions.worlds.seat import Seat

_COLUMNS = ("observations", "rewards", "terminated", "truncated")


async def checkpoint(world: Any) -> bytes:
    """A SavedSession, whose request is that of the world's first player."""
    saved = SavedWorld(spare_seed=world.spare_seed, is_seed_drawn=world.is_seed_drawn)
    if world.match is not None:
        saved.match.extend(world.match.requests)
        for batch in world.match.batches:
            saved.batches.add(values=await batch.start(checkpoints.Save()))
    saved.seats.extend(map(_saved_seat, world.seats.values()))
    return SavedSession(request=world.terms.request, world=saved).SerializeToString()


async def load(world: Any, saved: SavedWorld) -> None:
    """Into a world that is new."""
    world.spare_seed, world.is_seed_drawn = saved.spare_seed, saved.is_seed_drawn
    if saved.match:
        match = await world.new_match(list(saved.match))
        for batch, groups in zip(match.batches, saved.batches, strict=True):
            await batch.start(checkpoints.Load(groups.values[:]))
    for each in saved.seats:
        world.seats[each.player] = seat = Seat(each.session_id, each.request, world, each.player)
        _load_seat(seat, each)


def _saved_seat(seat: Seat) -> SavedSeat:
    saved = SavedSeat(
        session_id=seat.id,
        request=seat.request,
        player=seat.player,
        sequence=seat.replies.last,
        period=seat.timing.period[0],
        period_max=seat.timing.period_max[0],
        has_started=bool(seat.started[0]),
        is_playing=seat.is_playing,
        is_due=seat.is_due,
        missed=seat.missed,
        score=seat.score,
        decisions=seat.decisions,
        ticks=seat.ticks,
    )
    for cached in seat.replies.entries.values():
        if isinstance(cached.answer, bytes):
            saved.reply.sequence, saved.reply.request = cached.sequence, cached.request
            saved.reply.response = cached.answer
    if seat.waiting is not None:
        saved.waiting.CopyFrom(pb.PlayRequest(**{seat.waiting.name: seat.waiting.request}))
        saved.is_played = seat.waiting.is_played
    if seat.untold is not None:
        for name in _COLUMNS:
            pack(getattr(seat.untold, name), saved.untold[name])
        for key, values in seat.untold.info.items():
            pack(values, saved.untold_info[key])
    return saved


def _load_seat(seat: Seat, saved: SavedSeat) -> None:
    seat.timing.period, seat.timing.period_max = np.array([[saved.period], [saved.period_max]])
    seat.started[0], seat.is_playing, seat.is_due = (
        saved.has_started,
        saved.is_playing,
        saved.is_due,
    )
    seat.missed, seat.score = saved.missed, saved.score
    seat.decisions, seat.ticks = saved.decisions, saved.ticks
    if saved.HasField("reply"):
        cached = CachedReply(saved.reply.sequence, saved.reply.request, EVERYONE)
        seat.replies.accept(EVERYONE, 1, cached)
        seat.replies.keep(cached, saved.reply.response)
    if name := saved.waiting.WhichOneof("request"):
        seat.accept(name, getattr(saved.waiting, name))
        assert seat.waiting is not None
        seat.waiting.is_played = saved.is_played
    seat.replies.last = saved.sequence
    if saved.untold:
        observations, rewards, terminated, truncated = (unpack(saved.untold[n]) for n in _COLUMNS)
        info = {key: unpack(tensor) for key, tensor in saved.untold_info.items()}
        seat.untold = Outcome(observations, rewards, terminated, truncated, info)
