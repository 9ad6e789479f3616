"""The order in which a session's requests run."""

import asyncio

import numpy as np

from tickwire_engine.rows import Rows, any_true


class Turns:
    """Requests start in the order of their arrival, each once its agents are free."""

    def __init__(self, agents: int) -> None:
        self.in_flight = 0  # requests that are running or waiting
        self.busy = np.zeros(agents, bool)
        self.line = asyncio.Lock()
        self.freed = asyncio.Event()

    @property
    def has_backlog(self) -> bool:
        return self.in_flight > 1 and self.line.locked()

    def take(self, rows: Rows) -> "Turn":
        return Turn(self, rows)


class Turn:
    """Use it with `async with`. The next request waits until its end, or `admit_next`."""

    __slots__ = ("_holds_line", "_rows", "_turns")

    def __init__(self, turns: Turns, rows: Rows) -> None:
        self._turns, self._rows, self._holds_line = turns, rows, False

    def admit_next(self) -> None:
        if self._holds_line:
            self._holds_line = False
            self._turns.line.release()

    async def __aenter__(self) -> "Turn":
        turns = self._turns
        turns.in_flight += 1
        try:
            self._holds_line = await turns.line.acquire()
            while turns.in_flight > 1 and any_true(turns.busy[self._rows]):
                turns.freed.clear()
                await turns.freed.wait()
        except BaseException:
            turns.in_flight -= 1
            self.admit_next()
            raise
        turns.busy[self._rows] = True
        return self

    async def __aexit__(self, *_: object) -> None:
        turns = self._turns
        turns.busy[self._rows] = False
        turns.in_flight -= 1
        turns.freed.set()
        self.admit_next()
