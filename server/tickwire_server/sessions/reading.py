"""The requests that look at a session's agents and change nothing."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine.rows import Rows
from tickwire_server.limits import check_reply_size
from tickwire_server.refusal import invalid
from tickwire_server.sessions import encoding, requests
from tickwire_server.sessions.room import observation_bytes
from tickwire_server.sessions.session import Session
from tickwire_server.workers import commands
from tickwire_server.workers.shard_group import MakeCommand, Results

_MOST_ATTRIBUTES = 16


async def observe(session: Session, request: pb.ObserveRequest) -> bytes:
    rows, count = _started_rows(session, request)

    def parts() -> encoding.Parts:
        groups = [(at, np.concatenate(each)) for at, each in results]
        number = pb.ObserveResponse.OBSERVATIONS_FIELD_NUMBER
        return session.writer.observations(number, _in_order(groups, count))

    with _room_for(session, size := count * observation_bytes(session.spec)):
        results = await session.shards.ask(rows, lambda own, _: commands.Observe(own))
        return await _joined(parts, size)


async def render(session: Session, request: pb.RenderRequest) -> bytes:
    def command(own: Rows, _: Rows) -> commands.Render:
        return commands.Render(own)

    rows, count = _started_rows(session, request)
    shape = session.spec.description.picture_shape
    if shape is None:  # only a first picture tells its size
        shape = (await one_for_each(session, session.agents[rows][:1], 1, command))[0].shape
    with _room_for(session, size := count * math.prod(shape)):
        pictures = await one_for_each(session, rows, count, command)
        number, first = pb.RenderResponse.IMAGES_FIELD_NUMBER, pictures[0]
        if any(each.shape != first.shape for each in pictures):
            raise invalid("the agents' pictures differ in size; ask for one agent at a time")
        head = encoding.tensor_head(number, None, first.dtype, (count, *first.shape))
        return await _joined(lambda: [head, *map(encoding.raw, pictures)], size)


async def snapshot(session: Session, request: pb.SnapshotRequest) -> bytes:
    if max(len(request.read), len(request.assign)) > _MOST_ATTRIBUTES:
        raise invalid(f"no game has over {_MOST_ATTRIBUTES} attributes; name each once")
    if request.read:
        return await _attributes(session, request)
    session.check_can_save()
    rows, count = _started_rows(session, request)
    assign = {name: requests.array_of(each, name[:80]) for name, each in request.assign.items()}
    for name, values in assign.items():
        if values.shape[:1] != (count,):
            raise invalid(f"{name[:80]} has the shape {values.shape}; give {count} agents' values")

    def command(own: Rows, at: Rows) -> commands.Snapshot:
        return commands.Snapshot(own, {name: values[at] for name, values in assign.items()})

    spec = session.spec
    size = count * (observation_bytes(spec) + spec.game.spec.snapshot_bytes)
    with _room_for(session, size):
        number = pb.SnapshotResponse.SNAPSHOTS_FIELD_NUMBER
        snapshots = await one_for_each(session, rows, count, command)
        return await _joined(
            lambda: [part for each in snapshots for part in encoding.field(number, [each])], size
        )


async def _attributes(session: Session, request: pb.SnapshotRequest) -> bytes:
    if request.assign:
        raise invalid("both read and assign are set; use one of them")
    (rows, count), names = _started_rows(session, request), list(dict.fromkeys(request.read))
    results = await session.shards.ask(rows, lambda own, _: commands.ReadAttributes(own, names))
    parts: encoding.Parts = []
    for name in names:
        values = _in_order([(positions, each[name]) for positions, each in results], count)
        parts += encoding.tensor(pb.SnapshotResponse.ATTRIBUTES_FIELD_NUMBER, values, key=name)
    return b"".join(parts)


async def one_for_each(session: Session, rows: Rows, count: int, make: MakeCommand) -> list[Any]:
    """What a command returns for each agent, in the request's order."""
    gathered: list[Any] = [None] * count
    for positions, things in await session.shards.ask(rows, make):
        for position, thing in zip(np.arange(count)[positions].tolist(), things, strict=True):
            gathered[position] = thing
    return gathered


async def _joined(parts: Callable[[], encoding.Parts], size: int) -> bytes:
    if size < encoding.HUGE:
        return encoding.join(parts())
    return await asyncio.to_thread(lambda: encoding.join(parts()))


def _in_order(results: Results, count: int) -> np.ndarray:
    first: np.ndarray = results[0][1]
    if len(results) == 1:
        return first
    whole = np.empty((count, *first.shape[1:]), first.dtype)
    for positions, part in results:
        whole[positions] = part
    return whole


def _started_rows(session: Session, request: Any) -> tuple[Rows, int]:
    rows, count = requests.rows_of(request.agents, session.spec.agents)
    session.check_started(rows)
    return rows, count


@contextlib.contextmanager
def _room_for(session: Session, reply_bytes: int) -> Iterator[None]:
    check_reply_size(reply_bytes, "ask for fewer agents at a time")
    borrowed = session.room.borrow(reply_bytes)
    try:
        yield
    finally:
        session.room.give_back(borrowed)
