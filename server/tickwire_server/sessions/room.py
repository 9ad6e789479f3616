"""How much sessions and replies take, and how much room the server has left for more."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tickwire.v1.status import Code
from tickwire_engine.simulations.simulation import Spec
from tickwire_server.limits import FAMILIES_WITH_FLAGS, MIB, Limits
from tickwire_server.refusal import Refusal
from tickwire_server.sessions.description import observation_shape
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.table import memory_needed

_INFO_BYTES = 64  # for each agent, at most
# A reply is held by the cache, the transport and the kernel. A checkpoint has a stack too.
_COPIES = 3
# Smaller replies are served even when sessions have taken all the room.
_SMALL_REPLY_BYTES = 8 * MIB


def observation_bytes(spec: SessionSpec) -> int:
    return math.prod(observation_shape(spec)) * spec.description.frame.low.itemsize


def outcome_bytes(spec: SessionSpec, plain: bool, period: int) -> int:
    """The most that one agent's step adds to a reply."""
    size = math.prod(observation_shape(spec)) * 8 if plain else observation_bytes(spec)
    size = (size + _INFO_BYTES) * (2 if spec.autoreset == "same_step" else 1)
    return size + 8 * period * spec.options.tick_rewards


def session_bytes(spec: SessionSpec) -> int:
    return memory_needed(spec) + _COPIES * spec.agents * observation_bytes(spec)


class Claim(NamedTuple):
    """What one session takes of the Room."""

    kind: Spec
    agents: int
    memory: int = 0


class Room:
    """What all sessions hold together, against the Limits. The front process has one."""

    def __init__(self, limits: Limits) -> None:
        self.agents = Counter(dict.fromkeys(FAMILIES_WITH_FLAGS, 0))
        self.memory = 0
        self._sessions = 0
        self._limits = limits

    def check(self, claim: Claim, leaving: Sequence[Claim] = ()) -> None:
        """Raises a Refusal unless the claim fits once those others have been released."""
        limits, family = self._limits, claim.kind.family
        most = limits.agents.get(family, claim.kind.max_agents)
        used = self.agents[family] - sum(c.agents for c in leaving if c.kind.family == family)
        no_room = Refusal(
            Code.RESOURCE_EXHAUSTED,
            f"{claim.agents:,} more agent(s) would pass the server's limit of {most:,}, "
            f"with {used:,} in use; ask for fewer"
            + (f", or raise --max-{family}-agents" if family in FAMILIES_WITH_FLAGS else ""),
            server_full=claim.agents <= most,
        )
        if not no_room.server_full:
            raise no_room
        self._check_memory(claim.memory, sum(each.memory for each in leaving), "the session")
        if self._sessions - len(leaving) >= limits.sessions:
            raise Refusal(
                Code.RESOURCE_EXHAUSTED,
                f"the server has its limit of {limits.sessions} sessions; "
                "close one, or raise --max-sessions",
                server_full=True,
            )
        if used + claim.agents > most:
            raise no_room

    def take(self, claim: Claim) -> None:
        self._count(claim, 1)

    def release(self, claim: Claim) -> None:
        self._count(claim, -1)

    def borrow(self, reply_bytes: int) -> int:
        """Sets memory aside while a large reply is built. Returns how much to `give_back`."""
        if reply_bytes <= _SMALL_REPLY_BYTES:
            return 0
        self._check_memory(size := _COPIES * reply_bytes, 0, "building the reply")
        self.memory += size
        return size

    def give_back(self, size: int) -> None:
        self.memory -= size

    def _count(self, claim: Claim, sign: int) -> None:
        self._sessions += sign
        self.agents[claim.kind.family] += sign * claim.agents
        self.memory += sign * claim.memory

    def _check_memory(self, size: int, leaving: int, what: str) -> None:
        most, used = self._limits.memory_bytes, self.memory - leaving
        if used + size > most:
            raise Refusal(
                Code.RESOURCE_EXHAUSTED,
                f"{what} would take about {size / MIB:,.0f} MiB of memory, and the server's limit "
                f"is {most // MIB:,} MiB, with {used / MIB:,.0f} in use; ask for fewer agents, "
                "smaller observations or a shallower stack, or raise --max-memory-mib",
                server_full=size <= most,
            )
