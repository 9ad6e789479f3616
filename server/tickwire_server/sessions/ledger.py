"""Sequence numbers, and the replies that are kept so that a retry is safe."""

import asyncio
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import Message

from tickwire._shared.rows import Rows
from tickwire_server.refusal import Code, Refusal


class Reply(asyncio.Future[bytes]):
    """A serialized response. The work goes on if its caller leaves, since a retry may want it."""

    def cancel(self, msg: Any = None) -> bool:
        return False

    def refuse(self, refusal: Refusal) -> None:
        self.set_exception(refusal)
        self.exception()  # nobody need be waiting


@dataclass(slots=True, eq=False)
class Kept:
    sequence: int
    request: Message | bytes
    rows: Rows
    reply: Reply
    size: int = 0


class Shelf:
    """Holds the kept replies of the whole server to a size, by dropping the oldest."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._ledgers: dict[Kept, Ledger] = {}

    def add(self, kept: Kept, ledger: "Ledger") -> None:
        self._ledgers[kept] = ledger
        self._room -= kept.size
        while self._room < 0:
            oldest = next(iter(self._ledgers))
            self._ledgers[oldest].drop(oldest.sequence)

    def remove(self, kept: Kept) -> None:
        if self._ledgers.pop(kept, None):
            self._room += kept.size


class Ledger:
    def __init__(self, agents: int, shelf: Shelf) -> None:
        self.last = 0
        self.kept: dict[int, Kept] = {}
        self._latest_of = np.zeros(agents, np.uint64)
        self._shelf = shelf

    def earlier_reply(self, sequence: int, request: Message) -> Reply | None:
        """The reply, if this is a retry. None if it is the next request. Otherwise it raises."""
        if sequence == self.last + 1:
            return None
        kept = self.kept.get(sequence)
        if kept is not None and as_bytes(kept.request) == as_bytes(request):
            return kept.reply
        if kept is not None:
            cause = "was used for a different request"
        elif sequence > self.last:
            cause = "leaves a gap"
        else:
            cause = "is old, and its reply is no longer kept"
        raise Refusal(
            Code.OUT_OF_RANGE, f"sequence={sequence} {cause}; the next is {self.last + 1}"
        )

    def record(self, rows: Rows, count: int, kept: Kept | None) -> None:
        """Note a request that changes these agents. It has no Kept if it has no number."""
        if self.kept:
            everyone = count == len(self._latest_of)
            for sequence in list(self.kept) if everyone else set(self._latest_of[rows].tolist()):
                self.drop(sequence)
        if kept is not None:
            self._latest_of[rows] = self.last = kept.sequence
            self.kept[kept.sequence] = kept

    def shelve(self, kept: Kept, size: int) -> None:
        kept.size = size
        self._shelf.add(kept, self)

    def drop(self, sequence: int) -> None:
        if kept := self.kept.pop(sequence, None):
            self._shelf.remove(kept)

    def clear(self) -> None:
        for sequence in list(self.kept):
            self.drop(sequence)


def as_bytes(request: Message | bytes) -> bytes:
    return request if isinstance(request, bytes) else request.SerializeToString(deterministic=True)
