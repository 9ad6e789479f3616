"""Sequence numbers, and the kept replies that make a retry safe."""

from dataclasses import dataclass

import numpy as np

from tickwire.v1.status import Code
from tickwire_engine.rows import Rows
from tickwire_server.refusal import Refusal

Answer = bytes | Refusal
"""A serialized response, or the failure in its place."""


@dataclass(slots=True, eq=False)
class CachedReply:
    """A numbered request, serialized, and its answer once there is one."""

    sequence: int
    request: bytes
    rows: Rows
    answer: Answer | None = None

    @property
    def size(self) -> int:
        return len(self.answer) if isinstance(self.answer, bytes) else 0


class ReplyBudget:
    """Holds all of a process's cached replies to a size, by dropping the oldest."""

    def __init__(self, most_bytes: int) -> None:
        self._free_bytes = most_bytes
        self._caches: dict[CachedReply, ReplyCache] = {}

    def add(self, cached: CachedReply, cache: "ReplyCache") -> None:
        self._caches[cached] = cache
        self._free_bytes -= cached.size
        while self._free_bytes < 0:
            oldest = next(iter(self._caches))
            self._caches[oldest].drop(oldest.sequence)

    def remove(self, cached: CachedReply) -> None:
        if self._caches.pop(cached, None):
            self._free_bytes += cached.size


class ReplyCache:
    """A session's last sequence number, and each reply until one of its agents changes again."""

    def __init__(self, agents: int, budget: ReplyBudget) -> None:
        self.last = 0
        self.entries: dict[int, CachedReply] = {}
        self._latest_of = np.zeros(agents, np.uint64)
        self._budget = budget

    def earlier_answer(self, sequence: int, request: bytes) -> Answer | None:
        """The answer, if this is a retry. None if it is the next request. Otherwise it raises."""
        if sequence == self.last + 1:
            return None
        cached = self.entries.get(sequence)
        if cached is not None and cached.request == request:
            return cached.answer
        if cached is not None:
            cause = "was used for a different request"
        elif sequence > self.last:
            cause = "leaves a gap"
        else:
            cause = "is old, and its reply is no longer kept"
        raise Refusal(
            Code.OUT_OF_RANGE, f"sequence={sequence} {cause}; the next is {self.last + 1}"
        )

    def accept(self, rows: Rows, count: int, cached: CachedReply | None) -> None:
        """Notes a request that changes these agents. One without a number is not cached."""
        if self.entries:
            everyone = count == len(self._latest_of)
            for sequence in list(self.entries) if everyone else set(self._latest_of[rows].tolist()):
                self.drop(sequence)
        if cached is not None:
            self._latest_of[rows] = self.last = cached.sequence
            self.entries[cached.sequence] = cached

    def keep(self, cached: CachedReply, answer: Answer) -> None:
        if cached.sequence in self.entries:  # its session may have been closed meanwhile
            cached.answer = answer
            self._budget.add(cached, self)

    def drop(self, sequence: int) -> None:
        if cached := self.entries.pop(sequence, None):
            self._budget.remove(cached)

    def clear(self) -> None:
        for sequence in list(self.entries):
            self.drop(sequence)
