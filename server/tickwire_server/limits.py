"""How much a client may ask for. Each limit is checked before anything is allocated."""

from collections.abc import Mapping
from dataclasses import dataclass

from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal, invalid

MIB = 1024 * 1024
MAX_NOOPS = 1000
MAX_STACK = 64
MAX_SCREEN_SIDE = 512
MAX_REPLY_BYTES = 256 * MIB
# Snapshots come back in requests, so these may be as large as replies.
MAX_REQUEST_BYTES = MAX_REPLY_BYTES + MIB
MAX_ROLLOUT_STEPS = 10_000
# Listed here, so that reading the flags imports no simulation.
FAMILIES_WITH_FLAGS = ("atari", "cartpole", "gymnasium")

# A rollout may be as much work as this many ticks, or decisions, of all the agents that a server
# hosts by default. That keeps it to seconds.
_ROLLOUT_TICKS_PER_AGENT = 250
_ROLLOUT_DECISIONS_PER_AGENT = 16


@dataclass(frozen=True)
class Limits:
    """The limits that an operator can change, from the flags."""

    agents: Mapping[str, int]  # by family, where that is not the simulation's own default
    sessions: int
    session_ttl: float
    memory_bytes: int
    kept_reply_bytes: int


def check_reply_size(size: int, remedy: str) -> None:
    if size > MAX_REPLY_BYTES:
        raise Refusal(
            Code.RESOURCE_EXHAUSTED,
            f"a reply could take {size / MIB:,.0f} MiB, "
            f"and the limit is {MAX_REPLY_BYTES // MIB} MiB; {remedy}",
        )


def check_rollout_size(steps: int, agents: int, period: float, max_agents: int) -> None:
    if not 1 <= steps <= MAX_ROLLOUT_STEPS:
        raise invalid(f"a rollout of {steps} steps is out of range; use 1 to {MAX_ROLLOUT_STEPS:,}")
    for unit, asked, most in (
        ("decisions", steps * agents, max_agents * _ROLLOUT_DECISIONS_PER_AGENT),
        ("ticks", steps * agents * period, max_agents * _ROLLOUT_TICKS_PER_AGENT),
    ):
        if asked > most:
            raise Refusal(
                Code.RESOURCE_EXHAUSTED,
                f"the rollout could take {asked:,.0f} {unit}, and the limit for this game is "
                f"{most:,}; ask for fewer steps at a time",
            )
