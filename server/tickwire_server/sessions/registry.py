"""Which sessions exist: their ids and names, who is attached to them, and their expiry."""

import hashlib
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal, invalid
from tickwire_server.sessions.description import present_options, timing, value_range
from tickwire_server.sessions.room import Claim, Room
from tickwire_server.sessions.session import Session

log = logging.getLogger(__name__)

_ENDINGS_REMEMBERED = 1024
_RATE_SECONDS = 5
_SHORT_ID = 8
_UNKNOWN = (
    "is unknown to this server, which may have restarted, "
    "or a load balancer may have sent the request to another server than before"
)


def new_id() -> str:
    return secrets.token_hex(16)


class Registration:
    """A session in the Registry, with what the server knows of its client."""

    def __init__(self, session: Session, claim: Claim, peer: str) -> None:
        self.session, self.claim, self.peer = session, claim, peer
        # The same after a restart, and no clue to the session's id.
        self.watch_id = hashlib.sha256(session.created.session_id.encode()).hexdigest()[:32]
        self.created_at = self.requested_at = time.monotonic()
        self.unattended_seconds = 0.0
        self.on_replaced: Callable[[], None] | None = None  # set while a stream is attached
        self._counts = deque([(self.created_at, 0)], _RATE_SECONDS)

    @property
    def name(self) -> str:
        return self.session.request.name

    def __str__(self) -> str:
        # Never the session's id: that is its key.
        game = f"{self.claim.agents} x {self.session.request.env_id}"
        name = f" {self.name!r}" if self.name else ""
        return f"session {self.watch_id[:_SHORT_ID]}{name} ({game})"

    def note_rate(self, now: float) -> None:
        if now - self._counts[-1][0] >= 0.99:
            self._counts.append((now, self.session.decisions))

    def summary(self) -> pb.SessionSummary:
        session, now, (then, decisions_then) = self.session, time.monotonic(), self._counts[0]
        present = timing(session.shards.table)
        return pb.SessionSummary(
            watch_id=self.watch_id,
            env_id=session.request.env_id,
            num_agents=self.claim.agents,
            options=present_options(session.created.options, present),
            decisions=session.decisions,
            ticks=session.ticks,
            age_seconds=now - self.created_at,
            attached=self.on_replaced is not None,
            name=self.name,
            peer=self.peer,
            idle_seconds=0 if session.in_flight else now - self.requested_at,
            decisions_per_second=(session.decisions - decisions_then) / max(now - then, 0.001),
            timing=present,
            step_period_range=value_range(session.step_periods),
            step_delay_range=value_range(session.step_delays),
            memory_bytes=self.claim.memory,
        )


class Registry:
    """The server's sessions by id. The Service owns it."""

    def __init__(self, room: Room, session_ttl: float) -> None:
        self.entries: dict[str, Registration] = {}
        self._room, self._session_ttl = room, session_ttl
        self._watched: dict[str, Registration] = {}
        self._endings: dict[str, str] = {}

    def orphans_named(self, name: str) -> dict[str, Registration]:
        """The sessions that a new one of this name replaces."""
        entries = self.entries.items() if name else ()
        return {key: each for key, each in entries if each.name == name and not each.on_replaced}

    def add(self, session: Session, claim: Claim, peer: str) -> None:
        """The claim has been taken, and is released when the session ends."""
        entry = self.entries[session.created.session_id] = Registration(session, claim, peer)
        self._watched[entry.watch_id] = entry
        log.info("%s opened", entry)

    def find(self, session_id: str) -> Session:
        """For a request from the session's owner."""
        entry = self.entry(session_id)
        entry.requested_at = time.monotonic()
        return entry.session

    def find_to_watch(self, any_id: str) -> Session:
        return self._watched[any_id].session if any_id in self._watched else self.find(any_id)

    def entry(self, session_id: str) -> Registration:
        if (entry := self.entries.get(session_id)) is None:
            raise self._not_found(session_id)
        entry.unattended_seconds = 0.0
        return entry

    def attach(
        self, session_id: str, on_replaced: Callable[[], None], peer: str
    ) -> Callable[[], None]:
        """Keeps a session alive until the returned function is called, or another attaches."""
        entry = self.entry(session_id)
        if entry.on_replaced is not None:
            entry.on_replaced()
        entry.on_replaced, entry.peer = on_replaced, peer

        def detach() -> None:
            if (entry := self.entries.get(session_id)) and entry.on_replaced is on_replaced:
                entry.on_replaced = None

        return detach

    def evict(self, name_or_id: str) -> list[pb.SessionSummary]:
        entries = self.entries.items()
        found = {key: each for key, each in entries if name_or_id and each.name == name_or_id}
        if not found and len(name_or_id) >= _SHORT_ID:
            found = {key: each for key, each in entries if each.watch_id.startswith(name_or_id)}
            if len(found) > 1:
                raise invalid(f"{len(found)} ids begin with {name_or_id}; give the whole id")
        if not found:
            raise Refusal(
                Code.NOT_FOUND,
                f"no session has the name or id {name_or_id[:100]!r}; "
                "`tickwire sessions` lists them",
            )
        summaries = [each.summary() for each in found.values()]
        for session_id in found:
            self.end(session_id, "was closed by the server's operator")
        return summaries

    def end(self, session_id: str, ending: str, level: int = logging.INFO) -> None:
        """`ending` completes "the session ...", for the log and for whoever asks for it later."""
        if (entry := self.entries.pop(session_id, None)) is None:
            return
        del self._watched[entry.watch_id]
        self._endings[session_id] = self._endings[entry.watch_id] = ending
        while len(self._endings) > 2 * _ENDINGS_REMEMBERED:
            del self._endings[next(iter(self._endings))]
        self._room.release(entry.claim)
        entry.session.close(self._not_found(session_id))
        log.log(level, "%s %s", entry, ending)

    def age(self, elapsed: float) -> None:
        """`elapsed` is how long the server has run since the last call."""
        now, life = time.monotonic(), self._session_ttl
        for session_id, entry in list(self.entries.items()):
            entry.note_rate(now)
            if entry.on_replaced is not None or entry.session.in_flight:
                entry.unattended_seconds = 0.0
            elif entry.unattended_seconds >= life:
                self.end(session_id, f"expired after {life:g} s without a client")
            else:
                entry.unattended_seconds += elapsed

    def _not_found(self, any_id: str) -> Refusal:
        ending = self._endings.get(any_id, _UNKNOWN)
        return Refusal(Code.NOT_FOUND, f"the session {ending}; create a new one")
