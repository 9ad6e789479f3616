"""What can go wrong, and which gRPC status means what."""

from collections.abc import Sequence
from types import TracebackType

from tickwire.v1.status import Code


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


# The same table is in proto/conformance.json, for clients in every language.
_ERRORS: dict[int, type[TickwireError]] = {
    Code.CANCELLED: ServerUnavailable,
    Code.INVALID_ARGUMENT: InvalidRequest,
    Code.DEADLINE_EXCEEDED: ServerUnavailable,
    Code.NOT_FOUND: SessionLost,
    Code.PERMISSION_DENIED: InvalidRequest,
    Code.RESOURCE_EXHAUSTED: InvalidRequest,
    Code.FAILED_PRECONDITION: InvalidRequest,
    Code.ABORTED: PartlyApplied,
    Code.OUT_OF_RANGE: SessionLost,
    Code.UNIMPLEMENTED: ServerUnavailable,
    Code.UNAVAILABLE: ServerUnavailable,
    Code.UNAUTHENTICATED: InvalidRequest,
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
