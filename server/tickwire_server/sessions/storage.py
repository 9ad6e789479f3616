"""The state directory, which carries sessions over a restart.

A file is deleted before its session takes a request. So after a hard kill there is nothing to load,
and a client is told that its session is lost, never taken back to an older state.
"""

import asyncio
import fcntl
import logging
import os
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.stored_pb2 import SavedReply, SavedSession
from tickwire_server.envelope import Envelope
from tickwire_server.refusal import Code, Refusal
from tickwire_server.sessions.ledger import Kept, Reply, as_bytes
from tickwire_server.sessions.registry import Tenancy
from tickwire_server.sessions.service import Service
from tickwire_server.sessions.session import Session

log = logging.getLogger(__name__)

ENVELOPE = Envelope(b"TICKSESS", version=1)
_MOST_BYTES = 2**31 - 1


class StateDirectory:
    def __init__(self, path: Path) -> None:
        """Raises OSError if the directory cannot be written, or another server is using it."""
        self._path = path
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = os.open(path / "lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError("another server is using it; give each its own") from None

    async def save(self, service: Service) -> None:
        await asyncio.gather(*map(self._save_one, list(service.registry.tenancies.values())))
        self._sync()

    async def load(self, service: Service) -> None:
        files = sorted(self._path.glob("*.session"))
        failures = await asyncio.gather(*(_load(file, service) for file in files))
        for file, failure in zip(files, failures, strict=True):
            if failure is None:
                file.unlink()
            else:
                aside = file.rename(file.with_suffix(".unloaded"))
                log.error("%s %s. Rename it to %s to try again", aside, failure, file.name)
        self._sync()

    async def _save_one(self, tenancy: Tenancy) -> None:
        if not tenancy.session.spec.description.can_save:
            log.warning("%s is lost: its environment cannot be saved", tenancy)
            return
        file = self._path / f"{tenancy.watch_id}.partial"
        try:
            data = ENVELOPE.seal((await _saved(tenancy.session)).SerializeToString())
            with open(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            file.rename(file.with_suffix(".session"))
        except (OSError, Refusal) as error:
            file.unlink(missing_ok=True)
            log.error("%s is lost: it could not be saved: %s", tenancy, error)
        else:
            log.info("%s saved", tenancy)

    def _sync(self) -> None:
        directory = os.open(self._path, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)


async def _saved(session: Session) -> SavedSession:
    agents, started = np.arange(session.spec.agents), np.flatnonzero(session.started)
    saved = SavedSession(
        session_id=session.offer.session_id,
        request=session.request,
        agents=started.tolist(),
        snapshots=await session.snapshots(started, len(started)) if len(started) else [],
        sequence=session.ledger.last,
    )
    table = session.crew.table
    fixed = ~session.started & (table.period == table.period_max)
    if session.spec.options.clock == "episode":
        saved.set_periods.agents.extend(agents[fixed].tolist())
        saved.set_periods.periods.extend(table.period[fixed].tolist())
    for kept in session.ledger.kept.values():
        reply = saved.replies.add(
            sequence=kept.sequence,
            request=as_bytes(kept.request),
            agents=agents[kept.rows].tolist(),
        )
        if isinstance(refusal := kept.reply.exception(), Refusal):
            reply.failure.code, reply.failure.message = refusal.code, refusal.message
        else:
            reply.response = kept.reply.result()
    return saved


async def _load(file: Path, service: Service) -> str | None:
    """Returns what went wrong, if anything did."""
    try:
        saved = SavedSession.FromString(ENVELOPE.open(file.read_bytes(), _MOST_BYTES))
    except ValueError as error:
        return str(error)
    except (OSError, DecodeError) as error:
        return f"cannot be read: {error}"
    try:
        session = await service.open_session(saved.request, saved.session_id)
        if saved.set_periods.agents:
            await session.set_periods(saved.set_periods)
        if saved.agents:
            await session.restore(pb.RestoreRequest(agents=saved.agents, snapshots=saved.snapshots))
    except (Refusal, ValueError) as error:
        service.registry.end(saved.session_id, f"could not be loaded after a restart: {error}")
        return f"cannot be loaded: {error}"
    for reply in saved.replies:
        kept = _kept(reply)
        session.ledger.record(kept.rows, len(reply.agents), kept)
        session.ledger.shelve(kept, len(reply.response))
    session.ledger.last = saved.sequence
    return None


def _kept(saved: SavedReply) -> Kept:
    reply = Reply()
    if saved.HasField("failure"):
        reply.refuse(Refusal(Code(saved.failure.code), saved.failure.message))
    else:
        reply.set_result(saved.response)
    return Kept(saved.sequence, saved.request, np.array(saved.agents, np.intp), reply)
