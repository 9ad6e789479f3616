"""What a session's journal records hold: the messages of stored.proto."""

from typing import Any

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire.v1.stored_pb2 import SavedChange, SavedReply, SavedSession
from tickwire_engine import commands
from tickwire_engine.simulations.simulation import blobs
from tickwire_server.batches import checkpoints
from tickwire_server.refusal import Refusal
from tickwire_server.sessions.encoding import Parts, field, head
from tickwire_server.sessions.replies import CachedReply

SHORT_ID = 8
_FIELDS = {each.name: each.number for each in pb.PlayRequest.DESCRIPTOR.fields}


def label(watch_id: str, request: pb.CreateSessionRequest) -> str:
    """Names a session in the log. It never has the session's id, which is a secret."""
    name = f" {request.name!r}" if request.name else ""
    return f"session {watch_id[:SHORT_ID]}{name} ({request.num_agents or 1} x {request.env_id})"


def change_record(name: str, request: bytes, drawn_seed: int | None) -> bytes:
    request = head(_FIELDS[name], len(request)) + request
    record = head(SavedChange.REQUEST_FIELD_NUMBER, len(request)) + request
    if drawn_seed is not None:
        record += SavedChange(drawn_seed=drawn_seed).SerializeToString()
    return record


async def checkpoint(session: Any) -> Parts:
    """A SavedSession. Call it while none of the session's requests is running."""
    saved = SavedSession(session_id=session.id, request=session.request)
    if not session.spec.description.can_save:
        saved.cannot_be_saved = True
        return [saved.SerializeToString()]
    groups = await session.batch.start(checkpoints.Save())
    saved.sequence = session.replies.last
    saved.decisions, saved.ticks = session.decisions, session.ticks
    saved.agents.extend(np.flatnonzero(session.started).tolist())
    timing = session.batch.timing
    fixed = ~session.started & (timing.period == timing.period_max)
    if session.spec.options.clock == "episode":
        saved.set_periods.agents.extend(np.flatnonzero(fixed).tolist())
        saved.set_periods.periods.extend(timing.period[fixed].tolist())
    parts: Parts = [saved.SerializeToString()]
    for group in groups:
        parts += field(SavedSession.GROUPS_FIELD_NUMBER, [group])
    for cached in session.replies.entries.values():
        parts += field(SavedSession.REPLIES_FIELD_NUMBER, _saved_reply(cached, session.agents))
    return parts


async def load(session: Any, saved: SavedSession) -> None:
    """Into a session whose batch is new."""
    batch, agents = session.batch, np.array(saved.agents[:], np.intp)
    if waiting := saved.set_periods.agents[:]:
        periods = np.array(saved.set_periods.periods[:])
        await batch.start(commands.SetPeriods(np.array(waiting), periods))
    if saved.snapshots:
        await batch.start(commands.Restore(agents, blobs(saved.snapshots[:])))
    await batch.start(checkpoints.Load(saved.groups[:]))
    if len(agents):
        session.writer.set_bases(agents, await batch.start(commands.Observe(agents)))
    session.started[:] = np.isin(session.agents, agents)
    session.decisions, session.ticks = saved.decisions, saved.ticks
    session.replies.clear()
    for reply in saved.replies:
        cached = CachedReply(reply.sequence, reply.request, np.array(reply.agents[:], np.intp))
        session.replies.accept(cached.rows, len(reply.agents), cached)
        code, message = reply.failure.code, reply.failure.message
        session.replies.keep(cached, Refusal(Code(code), message) if code else reply.response)
    session.replies.last = saved.sequence


def _saved_reply(cached: CachedReply, everyone: np.ndarray) -> Parts:
    saved = SavedReply(sequence=cached.sequence, agents=everyone[cached.rows].tolist())
    parts = field(SavedReply.REQUEST_FIELD_NUMBER, [cached.request])
    if isinstance(answer := cached.answer, Refusal):
        saved.failure.code, saved.failure.message = answer.code, answer.message
    elif answer is not None:
        parts += field(SavedReply.RESPONSE_FIELD_NUMBER, [answer])
    return [saved.SerializeToString(), *parts]
