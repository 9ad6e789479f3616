"""The requests that look at a session's agents and change nothing."""

import math

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine import commands
from tickwire_server.refusal import invalid
from tickwire_server.sessions import encoding, requests
from tickwire_server.sessions.session import Session

_REMEDY = "ask for fewer agents at a time"


async def observe(session: Session, request: pb.ObserveRequest) -> bytes:
    rows, count = requests.rows_of(request.agents, session.spec.agents)
    number, size = pb.ObserveResponse.OBSERVATIONS_FIELD_NUMBER, session.spec.observation_bytes
    with session.host.capacity.for_reply(count * size, _REMEDY):
        seen = await session.read(rows, commands.Observe(rows))
        return await encoding.joined(lambda: session.writer.observations(number, seen), seen.nbytes)


async def render(session: Session, request: pb.RenderRequest) -> bytes:
    rows, count = requests.rows_of(request.agents, session.spec.agents)
    shape = session.spec.description.picture_shape
    if shape is None:  # only a first picture tells its size
        one = session.agents[rows][:1]
        shape = (await session.read(one, commands.Render(one)))[0].shape
    with session.host.capacity.for_reply(size := count * math.prod(shape), _REMEDY):
        pictures = await session.read(rows, commands.Render(rows))
        number, first = pb.RenderResponse.IMAGES_FIELD_NUMBER, pictures[0]
        if any(each.shape != first.shape for each in pictures):
            raise invalid("the agents' pictures differ in size; ask for one agent at a time")
        head = encoding.tensor_head(number, None, first.dtype, (count, *first.shape))
        return await encoding.joined(lambda: [head, *map(encoding.raw, pictures)], size)


async def snapshot(session: Session, request: pb.SnapshotRequest) -> bytes:
    if request.read:
        return await _attributes(session, request)
    spec = session.spec
    rows, count = requests.rows_of(request.agents, spec.agents)
    assign = requests.attributes_of(request.assign)
    size = count * (spec.observation_bytes + spec.game.spec.snapshot_bytes)
    with session.host.capacity.for_reply(size, _REMEDY):
        number = pb.SnapshotResponse.SNAPSHOTS_FIELD_NUMBER
        snapshots = await session.read(rows, commands.Snapshot(rows, assign))
        return await encoding.joined(
            lambda: [part for each in snapshots for part in encoding.field(number, [each])], size
        )


async def check_snapshots(session: Session, request: pb.RestoreRequest) -> bytes:
    rows, count = requests.rows_of(request.agents, session.spec.agents)
    requests.wire_of(request)
    await session.read(rows, commands.Restore(rows, requests.snapshots_of(request, count), True))
    return b""


async def _attributes(session: Session, request: pb.SnapshotRequest) -> bytes:
    if request.assign:
        raise invalid("both read and assign are set; use one of them")
    requests.check_attribute_count(len(request.read))
    rows, _ = requests.rows_of(request.agents, session.spec.agents)
    command = commands.Get(rows, tuple(dict.fromkeys(request.read)))
    values: dict[str, np.ndarray] = await session.read(rows, command)
    number = pb.SnapshotResponse.ATTRIBUTES_FIELD_NUMBER
    return await encoding.joined(
        lambda: [part for key in values for part in encoding.tensor(number, values[key], key)],
        sum(each.nbytes for each in values.values()),
    )
