"""What the supervisor tells each server process, and what the two note in the ledger."""

import argparse
import hashlib
import secrets
import zlib
from dataclasses import dataclass
from pathlib import Path

from tickwire_server.access import Access
from tickwire_server.limits import Limits

HEARTBEATS = "heartbeats"  # it rises while a process's event loop turns
UNRECOVERABLE = "held:unrecoverable"  # how many of a process's sessions its death would lose
RESTARTS = "worker_restarts"
HEARTBEAT_SECONDS = 0.5


@dataclass(frozen=True)
class Plan:
    """The whole server's settings. Each list has an entry for each process, by its number."""

    flags: argparse.Namespace
    access: Access
    limits: Limits
    addresses: list[str]
    private_addresses: list[str]  # for requests that one process passes on to another
    web_ports: list[int]  # it may end after the first process
    state_dir: Path | None
    ledger_descriptor: int

    @property
    def processes(self) -> int:
        return len(self.addresses)

    def threads_of(self, process: int) -> int:
        return max(1, len(range(process, self.flags.workers, self.processes)))

    def owner_of(self, watch_id: str) -> int:
        """The process that holds a session. Any process can tell from the id, after any restart."""
        return zlib.crc32(watch_id.rpartition("-")[2].encode()) % self.processes

    def new_session_id(self, process: int) -> str:
        while self.owner_of(watch_id_of(session_id := secrets.token_hex(16))) != process:
            pass
        return session_id


def watch_id_of(session_id: str) -> str:
    """Names a session in listings, logs and files, and gives no clue to its secret id."""
    _, dash, world = session_id.partition("-")
    return _digest(session_id) + dash + world


def world_id_of(name: str) -> str:
    """Names a world's journal. Its seats' ids have the same ending, and so the same owner."""
    return f"world-{_digest(name)}"


def new_seat_id(world: str) -> str:
    return f"{secrets.token_hex(16)}-{_digest(world)}"


def journal_id_of(any_id: str) -> str | None:
    """For a seat's id or watch id, its world's id."""
    _, dash, world = any_id.partition("-")
    return f"world-{world}" if dash else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
