"""How much a client may ask for. Each limit is checked before anything is allocated."""

from dataclasses import dataclass

from tickwire_server.refusal import Code, Refusal

MIB = 1024 * 1024
MAX_NOOPS = 1000
MAX_STACK = 64
MAX_SCREEN_SIDE = 512
MAX_REPLY_BYTES = 256 * MIB
# Snapshots come back in requests, so these may be as large as replies.
MAX_REQUEST_BYTES = MAX_REPLY_BYTES + MIB


@dataclass(frozen=True)
class Limits:
    """The limits that an operator can change."""

    atari_agents: int = 2048
    cartpole_agents: int = 262_144
    gymnasium_agents: int = 2048
    sessions: int = 256
    session_ttl: float = 300.0
    kept_reply_bytes: int = 1024 * MIB


def check_reply_size(size: int, remedy: str) -> None:
    if size > MAX_REPLY_BYTES:
        raise Refusal(
            Code.RESOURCE_EXHAUSTED,
            f"a reply could take {size / MIB:,.0f} MiB, "
            f"and the limit is {MAX_REPLY_BYTES // MIB} MiB; {remedy}",
        )
