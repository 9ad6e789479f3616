"""Which sessions this process has: their ids, who is attached to them, and their expiry."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire_server.processes.plan import journal_id_of, watch_id_of
from tickwire_server.refusal import Refusal
from tickwire_server.sessions.capacity import Capacity, Reservation
from tickwire_server.sessions.description import current_options, player_names, timing, value_range
from tickwire_server.sessions.session import Session

log = logging.getLogger(__name__)

_ENDINGS_REMEMBERED = 1024
_RATE_SECONDS = 5
UNKNOWN = (
    "is unknown to this server, which may have restarted without its journal, "
    "or a load balancer may have sent the request to another server than before"
)


class Caller(NamedTuple):
    """Where a request comes from."""

    peer: str = ""  # the client's address
    is_forwarded: bool = False  # it came through another process of this server
    # A stream's way to attach itself to a session that it creates, before anyone can see that.
    attach: Callable[[str], None] | None = None


class Registration:
    """A session in the Registry, with what the server knows of its client."""

    def __init__(self, session: Session, reservation: Reservation, peer: str) -> None:
        self.session, self.reservation, self.peer = session, reservation, peer
        self.created_at = self.requested_at = time.monotonic()
        self.unattended_seconds = 0.0
        self.on_replaced: Callable[[], None] | None = None  # set while a stream is attached
        self._counts = deque([(self.created_at, session.decisions)], _RATE_SECONDS)

    def note_rate(self, now: float) -> None:
        if now - self._counts[-1][0] >= 0.99:
            self._counts.append((now, self.session.decisions))

    def summary(self) -> pb.SessionSummary:
        session, now, (then, decisions_then) = self.session, time.monotonic(), self._counts[0]
        current, step = timing(session.batch.timing), session.latest_step
        options = option_codec.to_message(session.spec.options.as_dict())
        return pb.SessionSummary(
            watch_id=session.watch_id,
            env_id=session.request.env_id,
            num_agents=session.spec.agents,
            options=current_options(options, current),
            decisions=session.decisions,
            ticks=session.ticks,
            age_seconds=now - self.created_at,
            attached=self.on_replaced is not None,
            name=session.request.name,
            peer=self.peer,
            idle_seconds=0 if session.turns.in_flight else now - self.requested_at,
            decisions_per_second=(session.decisions - decisions_then) / max(now - then, 0.001),
            timing=current,
            step_period_range=value_range(None if step is None else step.periods),
            step_delay_range=value_range(None if step is None else step.delays),
            memory_bytes=self.reservation.memory,
            seat=session.describe_seat(),
            players=player_names(session.spec.description.players),
        )


class Registry:
    """This process's sessions by id. The Service owns it."""

    def __init__(self, capacity: Capacity, session_ttl: float) -> None:
        self.entries: dict[str, Registration] = {}
        self.watched: dict[str, Registration] = {}
        self._capacity, self._session_ttl = capacity, session_ttl
        self._endings: dict[str, str] = {}  # by watch id

    def add(self, session: Session, reservation: Reservation, peer: str) -> None:
        """The reservation has been counted, and is released when the session ends."""
        entry = Registration(session, reservation, peer)
        self.entries[session.id] = self.watched[session.watch_id] = entry

    def find(self, session_id: str) -> Session:
        """For a request from the session's owner."""
        entry = self.entry(session_id)
        entry.requested_at = time.monotonic()
        return entry.session

    def find_to_watch(self, any_id: str) -> Session:
        return self.watched[any_id].session if any_id in self.watched else self.find(any_id)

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

    def end(self, watch_id: str, ending: str, level: int = logging.INFO) -> None:
        """`ending` completes "the session ...", for the log and for whoever asks for it later."""
        if (entry := self.watched.pop(watch_id, None)) is None:
            return
        del self.entries[entry.session.id]
        self.note_ending(watch_id, ending)
        self._capacity.count(entry.reservation, -1)
        entry.session.close(self._not_found(watch_id))
        log.log(level, "%s %s", entry.session, ending)

    def note_ending(self, watch_id: str, ending: str) -> None:
        self._endings[watch_id] = ending
        if len(self._endings) > _ENDINGS_REMEMBERED:
            del self._endings[next(iter(self._endings))]

    def age(self, elapsed: float) -> None:
        """`elapsed` is how long the server has run since the last call."""
        now, life = time.monotonic(), self._session_ttl
        for watch_id, entry in list(self.watched.items()):
            entry.note_rate(now)
            if entry.on_replaced is not None or entry.session.turns.in_flight:
                entry.unattended_seconds = 0.0
            elif entry.unattended_seconds >= life:
                self.end(watch_id, f"expired after {life:g} s without a client")
            else:
                entry.unattended_seconds += elapsed

    def _not_found(self, any_id: str) -> Refusal:
        ids = (any_id, watch_id_of(any_id), journal_id_of(any_id))
        ending = next((self._endings[each] for each in ids if each in self._endings), UNKNOWN)
        return Refusal(Code.NOT_FOUND, f"the session {ending}; create a new one")
