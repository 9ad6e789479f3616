"""One request on a session's stream, and in time its answer."""

from typing import Any, NamedTuple

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine.errors import TickwireError
from tickwire_engine.outcome import Outcome
from tickwire_engine.rows import Rows

EVERYONE = slice(None)
# These change agents, so they carry sequence numbers.
_NUMBERED = frozenset({"reset", "step", "rollout", "restore", "set_periods"})


class Reply(NamedTuple):
    """A request's response: the message (None for a step, which needs none) and its outcome."""

    body: Any
    outcome: Outcome | None = None


class Request:
    """A `PlayRequest` of one kind, such as "step", about some rows of a session.

    Whoever makes it fills in `body`. The stream adds what names the session and the request, and
    sets `answer`.
    """

    __slots__ = ("answer", "body", "is_numbered", "is_sent", "kind", "message", "rows")

    def __init__(self, kind: str, rows: Rows = EVERYONE) -> None:
        self.kind, self.rows = kind, rows
        self.message = pb.PlayRequest()
        self.body: Any = getattr(self.message, kind)
        self.is_numbered = kind in _NUMBERED
        self.is_sent = False
        self.answer: Reply | TickwireError | None = None
        if not isinstance(rows, slice):
            self.body.agents.extend(rows.tolist())

    @property
    def reply(self) -> Reply:
        """Once it has an answer. Raises the answer if that is an error."""
        if isinstance(self.answer, TickwireError):
            raise self.answer
        assert self.answer is not None
        return self.answer

    def asks_the_same(self, other: "Request") -> bool:
        return self.kind == other.kind and self._as_asked() == other._as_asked()

    def _as_asked(self) -> bytes:
        body = type(self.body)()
        body.CopyFrom(self.body)
        for added in {"session_id", "sequence", "wire", "replace_stacks"}.intersection(
            body.DESCRIPTOR.fields_by_name
        ):
            body.ClearField(added)
        data: bytes = body.SerializeToString(deterministic=True)
        return data
