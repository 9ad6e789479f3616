"""The state directory, which carries sessions over a restart.

A file is deleted before its session takes a request. So after a hard kill there is nothing to load,
and a client is told that its session is lost, never taken back to an older state.
"""

import asyncio
import contextlib
import fcntl
import logging
import os
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire.v1.stored_pb2 import SavedReply, SavedSession
from tickwire_engine.snapshots.envelope import Envelope
from tickwire_server.refusal import Refusal, as_refusal
from tickwire_server.sessions.reading import one_for_each
from tickwire_server.sessions.registry import Registration
from tickwire_server.sessions.replies import CachedReply, Reply, as_bytes
from tickwire_server.sessions.service import Service
from tickwire_server.sessions.session import Session
from tickwire_server.workers import commands

log = logging.getLogger(__name__)

ENVELOPE = Envelope(b"TICKSESS", version=1)
_MOST_BYTES = 2**31 - 1


class StateDirectory:
    """The folder of `--state-dir`, which one front process holds locked."""

    def __init__(self, path: Path) -> None:
        """Raises OSError if the directory cannot be written, or another server is using it."""
        self._path = path
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = os.open(path / "lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError("another server is using it; give each its own") from None
        (probe := path / "probe.partial").touch()  # better to learn it now than when stopping
        probe.unlink()

    async def save(self, service: Service, is_overdue: asyncio.Event) -> list[str]:
        """Saves each session as soon as it is idle. Returns a line for each that is lost.

        It stops waiting for requests in hand once `is_overdue` is set.
        """
        entries = list(service.registry.entries.values())
        causes = await asyncio.gather(*(self._save_one(each, is_overdue) for each in entries))
        pairs = zip(entries, causes, strict=True)
        return [f"{entry} is lost: {cause}" for entry, cause in pairs if cause is not None]

    async def load(self, service: Service) -> None:
        """Raises OSError if a file cannot be put out of the way."""
        files = sorted(self._path.glob("*.session"))
        failures = await asyncio.gather(*(_load(file, service) for file in files))
        for file, failure in zip(files, failures, strict=True):
            if failure is None:
                file.unlink()
            else:
                aside = file.rename(file.with_suffix(".unloaded"))
                log.error("%s %s. Rename it to %s to try again", aside, failure, file.name)
        self._sync()

    async def _save_one(self, entry: Registration, is_overdue: asyncio.Event) -> str | None:
        """Returns what went wrong, if anything did."""
        if not entry.session.spec.description.can_save:
            log.warning("%s is lost: its environment cannot be saved", entry)
            return None
        while entry.session.in_flight:
            if is_overdue.is_set():
                return "a request was still running; --stop-timeout allows it more time"
            await asyncio.sleep(0.005)
        file = self._path / f"{entry.watch_id}.partial"
        try:
            data = ENVELOPE.seal((await _saved(entry.session)).SerializeToString())
            with open(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            file.rename(file.with_suffix(".session"))
            self._sync()
        except OSError as error:
            with contextlib.suppress(OSError):
                file.unlink()
            return f"it could not be written to {self._path}: {error.strerror}"
        except Exception as error:
            return f"it could not be saved: {as_refusal(error)}"
        log.info("%s saved", entry)
        return None

    def _sync(self) -> None:
        directory = os.open(self._path, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)


async def _saved(session: Session) -> SavedSession:
    agents, started = session.agents, np.flatnonzero(session.started)
    saved = SavedSession(
        session_id=session.created.session_id,
        request=session.request,
        agents=started.tolist(),
        sequence=session.replies.last,
    )
    if count := len(started):
        snapshots = one_for_each(session, started, count, lambda own, _: commands.Snapshot(own))
        saved.snapshots.extend(await snapshots)
    table = session.shards.table
    fixed = ~session.started & (table.period == table.period_max)
    if session.spec.options.clock == "episode":
        saved.set_periods.agents.extend(agents[fixed].tolist())
        saved.set_periods.periods.extend(table.period[fixed].tolist())
    for cached in session.replies.entries.values():
        reply = saved.replies.add(
            sequence=cached.sequence,
            request=as_bytes(cached.request),
            agents=agents[cached.rows].tolist(),
        )
        if isinstance(answer := cached.reply.answer, Refusal):
            reply.failure.code, reply.failure.message = answer.code, answer.message
        elif answer is not None:
            reply.response = answer
    return saved


async def _load(file: Path, service: Service) -> str | None:
    """Returns what went wrong, if anything did."""
    try:
        saved = SavedSession.FromString(ENVELOPE.open(file.read_bytes(), _MOST_BYTES))
    except ValueError as error:
        return str(error)
    except (OSError, DecodeError, MemoryError) as error:
        return f"cannot be read: {error!r}"
    name, saved.request.name = saved.request.name, ""  # or namesakes would replace one another
    try:
        session = await service.open_session(saved.request, saved.session_id)
        session.request.name = name
        if saved.set_periods.agents:
            await session.set_periods(saved.set_periods)
        if saved.agents:
            await session.restore(pb.RestoreRequest(agents=saved.agents, snapshots=saved.snapshots))
    except Exception as error:
        cause = as_refusal(error)
        service.registry.end(saved.session_id, f"could not be loaded after a restart: {cause}")
        return f"cannot be loaded: {cause}"
    for reply in saved.replies:
        cached = _cached(reply)
        session.replies.record(cached.rows, len(reply.agents), cached)
        session.replies.charge(cached, len(reply.response))
    session.replies.last = saved.sequence
    # A session keeps its request, and so would keep this whole message's memory.
    session.request = pb.CreateSessionRequest.FromString(session.request.SerializeToString())
    return None


def _cached(saved: SavedReply) -> CachedReply:
    failure = saved.failure
    answer = Refusal(Code(failure.code), failure.message) if failure.code else saved.response
    return CachedReply(
        saved.sequence, saved.request, np.array(saved.agents, np.intp), Reply(answer)
    )
