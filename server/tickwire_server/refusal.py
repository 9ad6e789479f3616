"""How the server says no."""

from enum import IntEnum


class Code(IntEnum):
    """gRPC's status codes, which every transport uses."""

    INVALID_ARGUMENT = 3
    NOT_FOUND = 5
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    INTERNAL = 13
    UNAVAILABLE = 14
    UNAUTHENTICATED = 16


class Refusal(Exception):
    """A request cannot be served. The message names the cause and the remedy."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def invalid(cause: object) -> Refusal:
    return Refusal(Code.INVALID_ARGUMENT, str(cause))
