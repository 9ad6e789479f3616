"""A shard in a worker, with enough kept in the front process to rebuild it exactly in another."""

import logging
from collections import deque
from collections.abc import Callable
from typing import Any

from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal
from tickwire_server.workers import commands
from tickwire_server.workers.commands import Command
from tickwire_server.workers.pool import WorkerSlot
from tickwire_server.workers.shard import OnDone, Shard
from tickwire_server.workers.shared_memory import SharedTable
from tickwire_server.workers.worker import Death, OnResult

log = logging.getLogger(__name__)

# A checkpoint is taken once the work since the last is this many times its cost, and no sooner
# than after this many seconds of work. Both bound the work that a rebuild has to repeat.
_WORK_PER_CHECKPOINT = 150
_LEAST_WORK_SECONDS = 1.0
_MOST_DEATHS_AT_ONE_PLACE = 3
_MOST_FAILED_STARTS = 6


class WorkerShard(Shard):
    """Sends commands to its slot's worker, and keeps a checkpoint and the changes since.

    A ShardGroup owns it. `on_lost` gets the cause if it cannot go on, and must close it.
    """

    def __init__(
        self, agents: range, slot: WorkerSlot, can_rebuild: bool, on_lost: Callable[[str], None]
    ) -> None:
        super().__init__(agents)
        self.can_rebuild = can_rebuild
        self._slot, self._on_lost = slot, on_lost
        self._unanswered: deque[tuple[Command, Any, OnDone]] = deque()
        self._opening: tuple[Command, SharedTable] | None = None
        self._checkpoint: list[Any] = []
        self._changes: list[Command] = []
        self._until_checkpoint = _LEAST_WORK_SECONDS
        self._deaths: list[object] = []  # their places, since the last answer
        slot.shards[self.number] = self

    def submit(self, command: Command, on_done: OnDone, table: Any = None) -> None:
        self._send(command, table, self._finished)
        self._unanswered.append((command, table, on_done))

    def close(self, reason: Refusal) -> None:
        self._slot.remove(self.number)
        self._opening, self._checkpoint, self._changes = None, [], []
        while self._unanswered:
            self._unanswered.popleft()[2](None, reason)

    def recover(self, death: Death) -> None:
        """Rebuilds the agents in the slot's next worker, and repeats what was not answered."""
        if self._opening is not None and not self.can_rebuild:
            self._on_lost(f"its worker {death.cause}, and this session cannot be rebuilt")
            return
        failed_read = None
        if (cause := self._cause_to_give_up(death)) is not None:
            if not self._was_only_reading(death):
                self._on_lost(cause)
                return
            failed_read = self._unanswered.popleft()[2]
            self._deaths.clear()
        if self._opening is not None:
            start = "a checkpoint" if self._checkpoint else "its start"
            log.debug("shard %d: %s and %d changes since", self.number, start, len(self._changes))
            self._send(*self._opening, self._rebuilt)
            self._send(commands.Rebuild(self._checkpoint, self._changes), None, self._rebuilt)
        for command, table, _ in self._unanswered:
            self._send(command, table, self._finished)
        if failed_read is not None:
            failed_read(None, Refusal(Code.INTERNAL, f"the request failed, because {cause}"))

    def _cause_to_give_up(self, death: Death) -> str | None:
        if death.shard == self.number:
            most, cause = _MOST_DEATHS_AT_ONE_PLACE, f"{death.cause} each time that it ran this"
        elif not death.has_started and self._unanswered:  # an idle session can wait
            most, cause = _MOST_FAILED_STARTS, f"{death.cause} each time, before it was ready"
        else:
            return None
        self._deaths.append(death.place)
        if death.is_hopeless:
            return f"its worker {death.cause}"
        return f"its worker {cause}" if self._deaths.count(death.place) >= most else None

    def _was_only_reading(self, death: Death) -> bool:
        if self._opening is None or death.place is None or not self._unanswered:
            return False
        command = self._unanswered[0][0]
        return type(command) is death.place[0] and type(command) not in commands.CHANGES

    def _send(self, command: Command, table: SharedTable | None, on_result: OnResult) -> None:
        if (worker := self._slot.worker()) is not None:
            worker.submit(self.number, command, table, on_result)

    def _rebuilt(self, _: Any, refusal: Refusal | None, seconds: float) -> None:
        if refusal is not None:
            self._on_lost(f"it could not be rebuilt: {refusal}")

    def _finished(self, result: Any, refusal: Refusal | None, seconds: float) -> None:
        command, table, on_done = self._unanswered.popleft()
        self._deaths.clear()
        if isinstance(command, commands.Checkpoint):
            self._until_checkpoint = max(_LEAST_WORK_SECONDS, _WORK_PER_CHECKPOINT * seconds)
            if refusal is None:
                self._checkpoint, self._changes = result, []
        elif refusal is None and isinstance(command, commands.Open):
            self._opening = command, table
        elif refusal is None and self.can_rebuild and type(command) in commands.CHANGES:
            self._remember(command, result, seconds)
        on_done(result, refusal)

    def _remember(self, change: Any, result: Any, seconds: float) -> None:
        if isinstance(change, commands.Rollout):
            self._changes += list(change.steps())[: result.steps]
        else:
            self._changes.append(change)
        self._until_checkpoint -= seconds
        if self._until_checkpoint <= 0:
            self._until_checkpoint = float("inf")
            self.submit(commands.Checkpoint(), lambda *_: None)
