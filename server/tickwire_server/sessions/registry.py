"""Which sessions exist: their ids, their room under the limits, and their expiry."""

import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tickwire_server.limits import Limits
from tickwire_server.refusal import Code, Refusal
from tickwire_server.sessions.session import Session

log = logging.getLogger(__name__)

_ENDINGS_REMEMBERED = 1024


def new_id() -> str:
    return secrets.token_hex(16)


@dataclass
class Tenancy:
    session: Session
    watch_id: str = field(default_factory=new_id)
    created_at: float = field(default_factory=time.monotonic)
    used_at: float = field(default_factory=time.monotonic)
    on_replaced: Callable[[], None] | None = None  # set while a stream is attached

    def __str__(self) -> str:
        # Never the session's id: that is its key.
        session = self.session
        return f"session {self.watch_id[:8]} ({session.spec.agents} x {session.request.env_id})"


class Registry:
    def __init__(self, limits: Limits) -> None:
        self.tenancies: dict[str, Tenancy] = {}
        self.agents = Counter(atari=0, cartpole=0, gymnasium=0)
        self._limits = limits
        self._reserved = 0
        self._watched: dict[str, Tenancy] = {}
        self._endings: dict[str, str] = {}

    def reserve(self, family: str, agents: int) -> None:
        if self._reserved >= self._limits.sessions:
            raise Refusal(
                Code.RESOURCE_EXHAUSTED,
                f"the server has its limit of {self._limits.sessions} sessions; "
                "close one, or raise --max-sessions",
            )
        limit = getattr(self._limits, f"{family}_agents")
        if self.agents[family] + agents > limit:
            raise Refusal(
                Code.RESOURCE_EXHAUSTED,
                f"{agents:,} more agent(s) would pass the server's limit of {limit:,}, with "
                f"{self.agents[family]:,} in use; ask for fewer, or raise --max-{family}-agents",
            )
        self._reserved += 1
        self.agents[family] += agents

    def release(self, family: str, agents: int) -> None:
        self._reserved -= 1
        self.agents[family] -= agents

    def add(self, session: Session) -> None:
        tenancy = self.tenancies[session.offer.session_id] = Tenancy(session)
        self._watched[tenancy.watch_id] = tenancy
        log.info("%s opened", tenancy)

    def find(self, session_id: str) -> Tenancy:
        if (tenancy := self.tenancies.get(session_id)) is None:
            raise self._not_found(session_id)
        tenancy.used_at = time.monotonic()
        return tenancy

    def find_to_watch(self, any_id: str) -> Tenancy:
        return self._watched.get(any_id) or self.find(any_id)

    def attach(self, session_id: str, on_replaced: Callable[[], None]) -> Callable[[], None]:
        tenancy = self.find(session_id)
        if tenancy.on_replaced is not None:
            tenancy.on_replaced()
        tenancy.on_replaced = on_replaced

        def detach() -> None:
            if tenancy.on_replaced is on_replaced:
                tenancy.on_replaced, tenancy.used_at = None, time.monotonic()

        return detach

    def end(self, session_id: str, ending: str, level: int = logging.INFO) -> None:
        """`ending` completes "the session ...", for the log and for whoever asks for it later."""
        if (tenancy := self.tenancies.pop(session_id, None)) is None:
            return
        del self._watched[tenancy.watch_id]
        self._endings[session_id] = ending
        if len(self._endings) > _ENDINGS_REMEMBERED:
            del self._endings[next(iter(self._endings))]
        self.release(tenancy.session.spec.game.spec.family, tenancy.session.spec.agents)
        tenancy.session.close(self._not_found(session_id))
        log.log(level, "%s %s", tenancy, ending)

    def expire(self) -> None:
        now, life = time.monotonic(), self._limits.session_ttl
        for session_id, tenancy in list(self.tenancies.items()):
            if tenancy.on_replaced is not None or tenancy.session.in_flight:
                tenancy.used_at = now
            elif now - tenancy.used_at > life:
                self.end(session_id, f"expired after {life:g} s without a client")

    def _not_found(self, session_id: str) -> Refusal:
        ending = self._endings.get(
            session_id, "is unknown to this server, which may have restarted"
        )
        return Refusal(Code.NOT_FOUND, f"the session {ending}; create a new one")
