"""What can go wrong."""

from types import TracebackType


class TickwireError(Exception):
    """The base of every error that Tickwire raises."""


class InvalidRequest(TickwireError, ValueError):
    """A request was refused. Nothing has changed, and the environment can still be used."""


class ServerUnavailable(TickwireError, ConnectionError):
    """The server could not be reached, or did not answer within the timeout."""


class SessionLost(TickwireError):
    """The server no longer has these agents, so their trajectories cannot continue."""


class _Refusing:
    """Turns the ValueError of a check that the server shares into an InvalidRequest."""

    def __enter__(self) -> None:
        return

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        if isinstance(error, ValueError) and not isinstance(error, TickwireError):
            raise InvalidRequest(str(error)) from None


refusing = _Refusing()
