"""What can go wrong, and which gRPC status means what."""

from collections.abc import Sequence
from enum import IntEnum
from types import TracebackType


class TickwireError(Exception):
    """The base of every error that Tickwire raises."""


class InvalidRequest(TickwireError, ValueError):
    """A request was refused, and the environment can still be used.

    No agent has moved on any server, unless the error is a `PartlyApplied`.
    """


class ServerFull(InvalidRequest):
    """The server has no room now. Trying later may work."""


class PartlyApplied(InvalidRequest):
    """A call failed after some agents had moved, or may have. `moved` lists them."""

    def __init__(self, message: str, moved: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.moved = list(moved)


class ServerUnavailable(TickwireError, ConnectionError):
    """The server could not be reached, or did not answer within the timeout."""


class SessionLost(TickwireError):
    """The server no longer has these agents, so their trajectories cannot continue."""


class Status(IntEnum):
    """The gRPC status codes that the client tells apart."""

    OK = 0
    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    UNAUTHENTICATED = 16


# The same table is in proto/conformance.json, for clients in every language.
_ERRORS: dict[int, type[TickwireError]] = {
    Status.CANCELLED: ServerUnavailable,
    Status.INVALID_ARGUMENT: InvalidRequest,
    Status.DEADLINE_EXCEEDED: ServerUnavailable,
    Status.NOT_FOUND: SessionLost,
    Status.PERMISSION_DENIED: InvalidRequest,
    Status.RESOURCE_EXHAUSTED: InvalidRequest,
    Status.FAILED_PRECONDITION: InvalidRequest,
    Status.ABORTED: PartlyApplied,
    Status.OUT_OF_RANGE: SessionLost,
    Status.UNIMPLEMENTED: ServerUnavailable,
    Status.UNAVAILABLE: ServerUnavailable,
    Status.UNAUTHENTICATED: InvalidRequest,
}


def error_for(status: int, message: str, *, is_full: bool = False) -> TickwireError:
    return (ServerFull if is_full else _ERRORS.get(status, TickwireError))(message)


class _Refusing:
    """Turns the ValueError of a check that the server shares into an InvalidRequest."""

    def __enter__(self) -> None:
        return

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        if isinstance(error, ValueError) and not isinstance(error, TickwireError):
            raise InvalidRequest(str(error)) from None


refusing = _Refusing()
