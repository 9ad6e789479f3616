"""How the server says no."""

import errno
import logging

from tickwire.v1.status import Code
from tickwire_engine.errors import InvalidRequest, NotReady, PartlyApplied

log = logging.getLogger(__name__)

_SHORTAGES = {
    errno.ENOMEM: "memory",
    errno.EMFILE: "file descriptors",
    errno.ENFILE: "file descriptors",
}
# The engine's errors, the narrowest first.
_CODES = {
    NotReady: Code.FAILED_PRECONDITION,
    InvalidRequest: Code.INVALID_ARGUMENT,
    PartlyApplied: Code.ABORTED,
}


class Refusal(Exception):
    """A request cannot be served. The message names the cause and the remedy.

    Any process may raise one, and the transports pass it on to the client.
    """

    def __init__(self, code: Code, message: str, server_full: bool = False) -> None:
        super().__init__(code, message, server_full)
        self.code = code
        self.message = message
        self.server_full = server_full  # the same request may work later

    def __str__(self) -> str:
        return self.message

    def copy(self) -> "Refusal":
        """One to raise. A kept exception would keep its traceback's frames, and their memory."""
        return Refusal(self.code, self.message, self.server_full)

    @property
    def metadata(self) -> list[tuple[str, str]]:
        """What goes with the status of a unary call."""
        return [("tickwire-reason", "REASON_SERVER_FULL")] if self.server_full else []


def invalid(cause: object) -> Refusal:
    return Refusal(Code.INVALID_ARGUMENT, str(cause))


def as_refusal(error: Exception) -> Refusal:
    """What to tell a client about any exception. One that nobody foresaw is logged."""
    if isinstance(error, Refusal):
        return error.copy()
    for kind, code in _CODES.items():
        if isinstance(error, kind):
            return Refusal(code, str(error))
    log.error("a request failed", exc_info=error)
    number = errno.ENOMEM if isinstance(error, MemoryError) else getattr(error, "errno", 0)
    if number in _SHORTAGES:
        message = f"the server ran out of {_SHORTAGES[number]}"
        return Refusal(Code.RESOURCE_EXHAUSTED, message, server_full=True)
    return Refusal(Code.INTERNAL, f"the server met {type(error).__name__}: {error!s:.1000}")


def moved_without_reply(error: Exception) -> Refusal:
    return Refusal(
        Code.ABORTED,
        f"the agents have moved, but their reply is lost, because {as_refusal(error)}; "
        "observe them to go on, and name fewer at a time",
    )
