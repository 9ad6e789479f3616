"""Replies, their sequence numbers, and the cache that makes a retry safe."""

import asyncio
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import Message

from tickwire.v1.status import Code
from tickwire_engine.rows import Rows
from tickwire_server.refusal import Refusal


class Reply:
    """The one answer to a request: a serialized response or a refusal, now or later.

    It lives in the front process. Unlike a Future, it calls back at once, and it goes on if its
    caller leaves, since a retry may want it.
    """

    __slots__ = ("_callbacks", "answer")

    def __init__(self, answer: bytes | Refusal | None = None) -> None:
        self.answer = answer
        self._callbacks: list[Callable[[bytes | Refusal], None]] = []

    def finish(self, answer: bytes | Refusal) -> None:
        self.answer = answer
        while self._callbacks:
            self._callbacks.pop(0)(answer)

    def when_done(self, callback: Callable[[bytes | Refusal], None]) -> None:
        if self.answer is None:
            self._callbacks.append(callback)
        else:
            callback(self.answer)

    def __await__(self) -> Generator[Any, None, bytes]:
        """Raises the refusal, if that is the answer."""
        done = asyncio.Event()
        self.when_done(lambda _: done.set())
        yield from done.wait().__await__()
        if isinstance(self.answer, Refusal):
            raise self.answer.copy()
        assert self.answer is not None
        return self.answer


@dataclass(slots=True, eq=False)
class CachedReply:
    """A numbered request with its reply, in a ReplyCache."""

    sequence: int
    request: Message | bytes
    rows: Rows
    reply: Reply
    size: int = 0


class ReplyBudget:
    """Holds all of a server's cached replies to a size, by dropping the oldest."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._caches: dict[CachedReply, ReplyCache] = {}

    def add(self, cached: CachedReply, cache: "ReplyCache") -> None:
        self._caches[cached] = cache
        self._room -= cached.size
        while self._room < 0:
            oldest = next(iter(self._caches))
            self._caches[oldest].drop(oldest.sequence)

    def remove(self, cached: CachedReply) -> None:
        if self._caches.pop(cached, None):
            self._room += cached.size


class ReplyCache:
    """A Session's last sequence number, and each reply until one of its agents changes again."""

    def __init__(self, agents: int, budget: ReplyBudget) -> None:
        self.last = 0
        self.entries: dict[int, CachedReply] = {}
        self._latest_of = np.zeros(agents, np.uint64)
        self._budget = budget

    def earlier_reply(self, request: Any) -> Reply | None:
        """The reply, if this is a retry. None if it is a new request. Otherwise it raises."""
        sequence = request.sequence
        if sequence == self.last + 1 or not request.HasField("sequence"):
            return None
        cached = self.entries.get(sequence)
        if cached is not None and as_bytes(cached.request) == as_bytes(request):
            return cached.reply
        if cached is not None:
            cause = "was used for a different request"
        elif sequence > self.last:
            cause = "leaves a gap"
        else:
            cause = "is old, and its reply is no longer kept"
        raise Refusal(
            Code.OUT_OF_RANGE, f"sequence={sequence} {cause}; the next is {self.last + 1}"
        )

    def record(self, rows: Rows, count: int, cached: CachedReply | None) -> None:
        """Notes a request that changes these agents. One without a number is not cached."""
        if self.entries:
            everyone = count == len(self._latest_of)
            for sequence in list(self.entries) if everyone else set(self._latest_of[rows].tolist()):
                self.drop(sequence)
        if cached is not None:
            self._latest_of[rows] = self.last = cached.sequence
            self.entries[cached.sequence] = cached

    def charge(self, cached: CachedReply, size: int) -> None:
        if cached.sequence in self.entries:  # its session may have been closed meanwhile
            cached.size = size
            self._budget.add(cached, self)

    def drop(self, sequence: int) -> None:
        if cached := self.entries.pop(sequence, None):
            self._budget.remove(cached)

    def clear(self) -> None:
        for sequence in list(self.entries):
            self.drop(sequence)


def as_bytes(request: Message | bytes) -> bytes:
    return request if isinstance(request, bytes) else request.SerializeToString(deterministic=True)
