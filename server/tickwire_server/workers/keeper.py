"""Keeps a shard alive: remembers enough to rebuild it, exactly, in a new worker."""

import itertools
import logging
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tickwire_server.refusal import Code, Refusal
from tickwire_server.workers import commands
from tickwire_server.workers.handle import Death

if TYPE_CHECKING:
    from tickwire_server.workers.pool import Seat

log = logging.getLogger(__name__)

OnDone = Callable[[Any, Refusal | None], None]

# A checkpoint is taken once the work since the last is this many times its cost, and no sooner
# than after this many seconds of work. Both bound the work that a rebuild has to repeat.
_WORK_PER_CHECKPOINT = 150
_LEAST_WORK_SECONDS = 1.0
_MOST_DEATHS_AT_ONE_PLACE = 3
_numbers = itertools.count(1)


class Keeper:
    def __init__(
        self, seat: "Seat", on_failure: Callable[[str], None], uses_every_worker: bool = False
    ) -> None:
        self.number = next(_numbers)
        self.agents = 0
        self.uses_every_worker = uses_every_worker
        self._seat = seat
        self._on_failure = on_failure
        self._waiting: deque[tuple[commands.Command, OnDone]] = deque()
        self._opened: commands.Open | None = None
        self._table = -1
        self._can_rebuild = True
        self._checkpoint: commands.Saved = []
        self._changes: list[commands.Change] = []
        self._until_checkpoint = _LEAST_WORK_SECONDS
        self._deaths: list[object] = []
        seat.keepers[self.number] = self
        seat.choose_core()

    def open(self, command: commands.Open, table: int, on_done: OnDone) -> None:
        self.agents = len(command.agents)
        self._table = table
        self._can_rebuild = command.spec.description.can_save and self._seat.recovers
        self.submit(command, on_done)

    def submit(self, command: commands.Command, on_done: OnDone) -> None:
        """Commands are carried out in order, and each gets its callback exactly once."""
        self._waiting.append((command, on_done))
        self._send(command, self._finished)

    def close(self, reason: Refusal) -> None:
        if self._seat.keepers.pop(self.number, None) and self._seat.handle is not None:
            self._seat.handle.close_shard(self.number)
            self._seat.choose_core()
        while self._waiting:
            self._waiting.popleft()[1](None, reason)

    def recover(self, death: Death) -> None:
        if not self._can_rebuild:
            self._on_failure(f"its worker {death.cause}, and this session cannot be rebuilt")
            return
        if death.shard == self.number or death.could_not_start:
            self._deaths.append(death.place)
            if self._deaths.count(death.place) >= _MOST_DEATHS_AT_ONE_PLACE:
                self._on_failure(f"its worker {death.cause} each time that it ran this session")
                return
        if self._opened is not None:
            start = "a checkpoint" if self._checkpoint else "its start"
            log.debug("shard %d: %s and %d changes since", self.number, start, len(self._changes))
            self._send(self._opened, self._rebuilt)
            self._send(commands.Rebuild(self._checkpoint, self._changes), self._rebuilt)
        for command, _ in self._waiting:
            self._send(command, self._finished)

    def _send(self, command: commands.Command, on_result: Any) -> None:
        worker = self._seat.worker()
        if isinstance(command, commands.Open):
            worker.share_file(self._table)
        worker.submit(self.number, command, on_result)

    def _rebuilt(self, _: Any, refusal: Refusal | None, seconds: float) -> None:
        if refusal is not None:
            self._on_failure(f"it could not be rebuilt: {refusal}")

    def _finished(self, result: Any, refusal: Refusal | None, seconds: float) -> None:
        if refusal is not None and refusal.code == Code.INTERNAL:
            self._on_failure(f"its environment raised {refusal}")  # so its state is unknown
            return
        command, on_done = self._waiting.popleft()
        self._deaths.clear()
        if isinstance(command, commands.Change):
            self._remember(command, seconds)
        elif isinstance(command, commands.Checkpoint):
            self._checkpoint, self._changes = result, []
            self._until_checkpoint = max(_LEAST_WORK_SECONDS, _WORK_PER_CHECKPOINT * seconds)
        elif isinstance(command, commands.Open):
            self._opened = command
        on_done(result, refusal)

    def _remember(self, change: commands.Change, seconds: float) -> None:
        if not self._can_rebuild:
            return
        self._changes.append(change)
        self._until_checkpoint -= seconds
        if self._until_checkpoint <= 0:
            self._until_checkpoint = float("inf")
            self.submit(commands.Checkpoint(), lambda *_: None)
