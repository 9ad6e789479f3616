"""A shard that lives in the front process: CartPoles, which step faster than a worker answers."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from tickwire_server.refusal import Code, Refusal
from tickwire_server.workers import commands
from tickwire_server.workers.agents import Work
from tickwire_server.workers.keeper import OnDone
from tickwire_server.workers.runner import CommandRunner, advance
from tickwire_server.workers.table import Table

_TURN_SECONDS = 0.002


class FrontShard:
    """Stands in for a Keeper. A short command is done on the spot, and a long one in turns."""

    def __init__(
        self, command: commands.Open, table: Table, on_failure: Callable[[str], None]
    ) -> None:
        self._shard = CommandRunner(command, table)
        self._on_failure = on_failure
        self._waiting: deque[tuple[Work, OnDone]] = deque()
        self._is_working = False

    def submit(self, command: commands.Command, on_done: OnDone) -> None:
        self._waiting.append((self._shard.run(command), on_done))
        if not self._is_working:
            self._work()

    def close(self, reason: Refusal) -> None:
        while self._waiting:
            self._waiting.popleft()[1](None, reason)

    def _work(self) -> None:
        self._is_working, until = True, time.monotonic() + _TURN_SECONDS
        while self._waiting:
            if time.monotonic() > until:
                asyncio.get_running_loop().call_soon(self._work)
                return
            if (ending := advance(self._waiting[0][0])) is None:
                continue
            if ending[1] is not None and ending[1].code == Code.INTERNAL:
                self._on_failure(f"its environment raised {ending[1]}")
            else:
                self._waiting.popleft()[1](*ending)
        self._is_working = False
