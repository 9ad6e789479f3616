"""What can go wrong. The same errors reach a caller in process and over the wire."""

from collections.abc import Sequence
from types import TracebackType


class TickwireError(Exception):
    """The base of every error that Tickwire raises."""


class InvalidRequest(TickwireError, ValueError):
    """A request was refused. No agent has moved, and the environment can still be used."""


class NotReady(InvalidRequest):
    """The request is well formed, but the agent or the installation cannot serve it now."""


class ServerFull(InvalidRequest):
    """The server has no capacity left. Trying later may work."""


class PartlyApplied(TickwireError):
    """A call failed after some agents had moved, or may have. `moved` lists them."""

    def __init__(self, message: str, moved: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.moved = list(moved)


class ServerUnavailable(TickwireError, ConnectionError):
    """The server could not be reached, or did not answer within the timeout.

    After a timeout, `agents` lists the batch's agents on that server.
    """

    def __init__(self, message: str, agents: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.agents = list(agents)


class TimedOut(TickwireError, TimeoutError):
    """`recv` has waited for as long as it was told to. The agents are still on their way."""


class SessionLost(TickwireError):
    """The server no longer has the agents in `agents`, so their trajectories cannot continue."""

    def __init__(self, message: str, agents: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.agents = list(agents)


def list_agents(agents: Sequence[int]) -> str:
    """For a message, which should stay short however large the batch is."""
    return ", ".join(map(str, agents[:10])) + (" and more" if len(agents) > 10 else "")


class _Refusing:
    """Turns a ValueError, such as numpy's for a ragged list, into an InvalidRequest."""

    def __enter__(self) -> None:
        return

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        if isinstance(error, ValueError) and not isinstance(error, TickwireError):
            raise InvalidRequest(str(error)) from None


refusing = _Refusing()
