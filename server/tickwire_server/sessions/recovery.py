"""Bringing a process's sessions back from the state directory, and leaving them there at a stop."""

import asyncio
import contextlib
import errno
import logging
import os
import struct
from collections import Counter
from collections.abc import Generator
from pathlib import Path

from google.protobuf.message import DecodeError

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.stored_pb2 import SavedSession
from tickwire_engine.snapshots.envelope import Envelope
from tickwire_server.batches.foreign import WorkerDied
from tickwire_server.journal.file import SUFFIX, JournalFile, journals_in, sync_folder
from tickwire_server.processes.plan import watch_id_of
from tickwire_server.refusal import as_refusal
from tickwire_server.sessions.saving import SHORT_ID, label
from tickwire_server.sessions.service import Service
from tickwire_server.sessions.session import MOST_DEATHS, Session

log = logging.getLogger(__name__)

# Releases before the journal saved each session in one of these when they stopped.
_OLD_ENVELOPE, _OLD_SUFFIX = Envelope(b"TICKSESS", version=1), ".session"
_MOST_BYTES = 2**31 - 1
_POSITION = struct.Struct("<I")
_CANNOT_BE_SAVED = "Gymnasium cannot save its environment"


class _Lost(Exception):
    """The message completes "the session was lost in a restart, because ..."."""


async def recover_sessions(service: Service, folder: Path) -> tuple[int, int]:
    """Returns how many were recovered, and how many lost.

    It takes one at a time and no requests meanwhile, so that it knows which one kills the process.
    """
    _convert_old_files(service, folder)
    own = [p for p in journals_in(folder) if service.plan.owner_of(p.stem) == service.number]
    recovered = 0
    for path in own:
        watch_id = path.stem
        try:
            await _recover(service, path)
            recovered += 1
        except _Lost as cause:
            service.registry.note_ending(watch_id, f"was lost in a restart, because {cause}")
            if path.exists():
                _set_aside(path, f"session {watch_id[:SHORT_ID]} is lost, because {cause}")
        with contextlib.suppress(OSError):
            path.with_suffix(".replays").unlink()
    if own:  # after a power cut, the journals that were just replaced must not come back
        with contextlib.suppress(OSError):
            sync_folder(folder)
    return recovered, len(own) - recovered


async def save_sessions(service: Service, is_overdue: asyncio.Future[None]) -> list[str]:
    """Syncs every journal, and returns a line for each session that will be lost.

    A last checkpoint spares the next server a replay. A session that is busy until `is_overdue`
    goes without: its journal has the request already.
    """
    sessions = [entry.session for entry in service.registry.entries.values()]
    checkpoints = asyncio.gather(*(session.checkpoint() for session in sessions))
    await asyncio.wait([checkpoints, is_overdue], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
    return [line for session in sessions if (line := _finish_journal(session))]


def _finish_journal(session: Session) -> str | None:
    journal = session.journal
    if journal.is_being_replaced:
        return f"{session} is not synced to the disk; --stop-timeout allows it more time"
    is_kept = journal.sync_and_close()
    if not session.spec.description.can_save:
        log.warning("%s is lost: %s", session, _CANNOT_BE_SAVED)
    elif is_kept:
        log.info("%s saved", session)
    elif journal.failure is not None:
        return f"{session} is lost: {journal.failure}"
    return None


async def _recover(service: Service, path: Path) -> None:
    file = JournalFile(path)
    try:
        records = file.read()
        saved = SavedSession.FromString(records[0])
    except ValueError as error:
        raise _Lost(f"its journal {error}") from None
    except (OSError, DecodeError, MemoryError) as error:
        raise _Lost(f"its journal cannot be read: {error!r}") from None
    # A copy, since a session keeps its request, and so would keep this whole message's memory.
    request = pb.CreateSessionRequest.FromString(saved.request.SerializeToString())
    if saved.cannot_be_saved:
        log.warning("%s is lost: %s", label(path.stem, request), _CANNOT_BE_SAVED)
        file.delete()
        raise _Lost(_CANNOT_BE_SAVED)
    while True:
        try:
            with contextlib.closing(_noting_progress(records, path)) as replayed:
                if saved.HasField("world"):
                    session: object = await service.recover_world(replayed)
                else:
                    session = await service.recover_session(saved.session_id, request, replayed)
        except WorkerDied:
            continue  # it counts as a death, as that of this process would
        except _Lost:
            raise
        except Exception as error:
            raise _Lost(f"it could not be rebuilt: {as_refusal(error)}") from None
        log.info("%s recovered from a checkpoint and %d change(s)", session, len(records) - 1)
        return


def _noting_progress(records: list[bytes], journal: Path) -> Generator[bytes, None, None]:
    """Keeps, in a file beside the journal, the record at which each unfinished replay stopped.

    Kills from outside fall at different records, while a deadly change always stops at the same.
    """
    path = journal.with_suffix(".replays")
    try:
        # On a read-only disk this fails, and it should: the session may have gone on without its
        # journal, which could not be deleted.
        notes = open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)  # noqa: SIM115
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise _Lost(f"{path.parent} cannot be written: {error.strerror}") from None
        yield from records
        return
    with notes:
        earlier = notes.read()
        if max(Counter(_POSITION.iter_unpack(earlier)).values(), default=0) >= MOST_DEATHS:
            raise _Lost(f"replaying its journal killed the process {MOST_DEATHS} times")
        for position, record in enumerate(records):
            with contextlib.suppress(OSError):  # a full disk
                os.pwrite(notes.fileno(), _POSITION.pack(position), len(earlier))
            yield record


def _convert_old_files(service: Service, folder: Path) -> None:
    """Each becomes a journal's checkpoint. With --fronts, they were in a folder for each."""
    for path in [*folder.glob(f"*{_OLD_SUFFIX}"), *folder.glob(f"front-*/*{_OLD_SUFFIX}")]:
        try:
            content = _OLD_ENVELOPE.open(path.read_bytes(), _MOST_BYTES)
            watch_id = watch_id_of(SavedSession.FromString(content).session_id)
        except FileNotFoundError:  # another process has just taken it
            continue
        except (ValueError, OSError, DecodeError, MemoryError) as error:
            if service.number == 0:
                _set_aside(path, f"{path} {error}")
            continue
        if service.plan.owner_of(watch_id) == service.number:
            file = JournalFile(folder / f"{watch_id}{SUFFIX}")
            try:
                file.start([content])
                file.sync_and_close()
                path.unlink()
            except OSError as error:  # it stays as it is, for a later start
                file.delete()
                cause = f"its file could not be made a journal: {error.strerror}"
                service.registry.note_ending(watch_id, f"was not loaded, because {cause}")
                log.error("%s was not loaded, because %s", path, cause)


def _set_aside(path: Path, trouble: str) -> None:
    with contextlib.suppress(OSError):
        aside = path.rename(path.with_suffix(".unloaded"))
        trouble += f". Rename {aside} to {path.name} to try again"
    log.error("%s", trouble)
