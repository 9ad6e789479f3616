"""Which gRPC status means which error."""

from tickwire.v1.status import Code
from tickwire_engine.errors import (
    InvalidRequest,
    PartlyApplied,
    ServerFull,
    ServerUnavailable,
    SessionLost,
    TickwireError,
)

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
