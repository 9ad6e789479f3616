"""How much sessions and replies take, and how much the whole server has left for more."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tickwire.v1.status import Code
from tickwire_engine.simulations.simulation import Spec
from tickwire_engine.spec import BatchSpec
from tickwire_server.limits import FAMILIES_WITH_FLAGS, MIB, Limits, check_reply_size
from tickwire_server.processes.ledger import Ledger
from tickwire_server.refusal import Refusal

# Columns of the ledger. A process that starts again clears all that begin with HELD.
HELD = "held:"
SESSIONS, MEMORY, LOAD, AGENTS = (HELD + name for name in ("sessions", "memory", "load", "agents:"))

_INFO_BYTES = 64  # for each agent, at most
# An outcome is held by the engine, the cache and the transport.
_COPIES = 3
# Smaller replies are served even when sessions have taken all the memory.
_SMALL_REPLY_BYTES = 8 * MIB
_LOAD_OF_ONE_ATARI_AGENT = 512 * 1024


def outcome_bytes(spec: BatchSpec, plain: bool, period: int) -> int:
    """The most that one agent's step adds to a reply."""
    size = math.prod(spec.observation_shape) * 8 if plain else spec.observation_bytes
    size = (size + _INFO_BYTES) * (2 if spec.autoreset == "same_step" else 1)
    return size + 8 * period * spec.options.tick_rewards


def session_bytes(spec: BatchSpec) -> int:
    return spec.memory_bytes + _COPIES * spec.agents * spec.observation_bytes


class Reservation(NamedTuple):
    """What one session takes of the server's Capacity."""

    kind: Spec
    agents: int
    memory: int = 0

    @property
    def load(self) -> float:
        """A rough measure of its work, in Atari agents. A game's size stands in for its cost."""
        return 1 + self.agents * self.kind.bytes_per_agent / _LOAD_OF_ONE_ATARI_AGENT


class Capacity:
    """What the sessions of all server processes hold together, against the Limits."""

    def __init__(self, limits: Limits, ledger: Ledger) -> None:
        self._limits, self._ledger = limits, ledger

    def check(self, wanted: Reservation, leaving: Sequence[Reservation] = ()) -> None:
        """Raises a Refusal unless `wanted` fits once those others have been released."""
        limits, family = self._limits, wanted.kind.family
        most = limits.agents.get(family, wanted.kind.max_agents)
        used = int(self._ledger.total(AGENTS + family))
        used -= sum(each.agents for each in leaving if each.kind.family == family)
        too_many = Refusal(
            Code.RESOURCE_EXHAUSTED,
            f"{wanted.agents:,} more agent(s) would pass the server's limit of {most:,}, "
            f"with {used:,} in use; ask for fewer"
            + (f", or raise --max-{family}-agents" if family in FAMILIES_WITH_FLAGS else ""),
            server_full=wanted.agents <= most,
        )
        if not too_many.server_full:
            raise too_many
        self._check_memory(wanted.memory, sum(each.memory for each in leaving), "the session")
        if self._ledger.total(SESSIONS) - len(leaving) >= limits.sessions:
            raise Refusal(
                Code.RESOURCE_EXHAUSTED,
                f"the server has its limit of {limits.sessions} sessions; "
                "close one, or raise --max-sessions",
                server_full=True,
            )
        if used + wanted.agents > most:
            raise too_many

    def reserve(self, wanted: Reservation, leaving: Sequence[Reservation]) -> None:
        with self._ledger.locked():
            self.check(wanted, leaving)
            self.count(wanted, 1)

    def count(self, reservation: Reservation, sign: int) -> None:
        """Adds a reservation without a check, or with a sign of -1, releases it."""
        self._ledger.add(SESSIONS, sign)
        self._ledger.add(AGENTS + reservation.kind.family, sign * reservation.agents)
        self._ledger.add(MEMORY, sign * reservation.memory)
        self._ledger.add(LOAD, sign * reservation.load)

    @contextlib.contextmanager
    def for_reply(self, reply_bytes: int, remedy: str) -> Iterator[None]:
        """Sets memory aside while a large reply is built."""
        check_reply_size(reply_bytes, remedy)
        if size := _COPIES * reply_bytes * (reply_bytes > _SMALL_REPLY_BYTES):
            with self._ledger.locked():
                self._check_memory(size, 0, "building the reply")
                self._ledger.add(MEMORY, size)
        try:
            yield
        finally:
            self._ledger.add(MEMORY, -size)

    def _check_memory(self, size: int, leaving: int, what: str) -> None:
        most, used = self._limits.memory_bytes, self._ledger.total(MEMORY) - leaving
        if used + size > most:
            raise Refusal(
                Code.RESOURCE_EXHAUSTED,
                f"{what} would take about {size / MIB:,.0f} MiB of memory, and the server's limit "
                f"is {most // MIB:,} MiB, with {used / MIB:,.0f} in use; ask for fewer agents, "
                "smaller observations or a shallower stack, or raise --max-memory-mib",
                server_full=size <= most,
            )
