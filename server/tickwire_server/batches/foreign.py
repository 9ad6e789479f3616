"""A batch in a child process, where code that is not ours can crash or hang on its own."""

import asyncio
import itertools
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tickwire_engine import commands
from tickwire_engine.spec import BatchSpec
from tickwire_server.batches import foreign_process
from tickwire_server.processes.child import Child
from tickwire_server.processes.ledger import Ledger
from tickwire_server.processes.plan import RESTARTS
from tickwire_server.processes.watchdog import STILL_LOADING, Watchdog
from tickwire_server.refusal import Refusal

log = logging.getLogger(__name__)

_numbers = itertools.count()


class WorkerDied(Exception):
    """The batch is gone with its process. The message completes "its worker ..."."""

    def __init__(self, cause: str, *, is_to_blame: bool) -> None:
        super().__init__(cause)
        self.is_to_blame = is_to_blame  # the worker was busy with this batch
        self.is_hopeless = cause.startswith(STILL_LOADING)  # it has had all the time it will get


class Worker:
    """One child process, and the thread that talks to it, one message at a time."""

    def __init__(self, timeout: float, ledger: Ledger) -> None:
        self.batches: dict[int, BatchSpec] = {}
        self.cause_of_death: str | None = None
        self._child, self._ledger = Child(foreign_process.__name__), ledger
        self._watchdog = Watchdog(self._child.process.pid, timeout)
        self._thread = ThreadPoolExecutor(1)

    @property
    def is_alive(self) -> bool:
        return self.cause_of_death is None and self._child.process.poll() is None

    def ask(self, number: int, message: Any, is_loading: bool) -> "Future[Any]":
        can_recover = all(spec.description.can_save for spec in self.batches.values())
        return self._thread.submit(self._exchange, number, message, is_loading, can_recover)

    def _exchange(self, number: int, message: Any, is_loading: bool, can_recover: bool) -> Any:
        connection, watchdog, verdict = self._child.connection, self._watchdog, None
        if was_alive := self.is_alive:
            try:
                connection.send((number, message))
                watchdog.note_progress()
                while verdict is None:
                    if connection.poll(watchdog.interval):
                        return connection.recv()
                    verdict = watchdog.verdict(is_loading=is_loading, can_recover=can_recover)
            except (EOFError, OSError):
                pass
            except MemoryError:  # half a message has been read or written
                verdict = "sent more than the server had memory for"
        if self.cause_of_death is None:
            ending = self._child.end()
            self.cause_of_death = verdict or ending
            self._ledger.add(RESTARTS, 1)
            log.warning("worker %d %s", self._child.process.pid, self.cause_of_death)
        raise WorkerDied(self.cause_of_death, is_to_blame=was_alive)


class Workers:
    """The child processes of one server process. Each starts when it is first needed."""

    def __init__(self, most: int, timeout: float, ledger: Ledger) -> None:
        self._most, self._timeout, self._ledger = most, timeout, ledger
        self._workers: list[Worker] = []

    def least_loaded(self) -> Worker:
        workers = self._workers = [worker for worker in self._workers if worker.is_alive]
        if len(workers) < self._most and all(worker.batches for worker in workers):
            workers.append(Worker(self._timeout, self._ledger))
        return min(workers, key=lambda each: sum(spec.agents for spec in each.batches.values()))


class ForeignBatch:
    """See `LocalBatch`. Each of its commands may also raise WorkerDied."""

    checks_at_start = False

    def __init__(self, spec: BatchSpec, workers: Workers) -> None:
        self._spec, self._number, self._worker = spec, next(_numbers), workers.least_loaded()
        self._worker.batches[self._number] = spec
        self.timing: Any = None

    async def open(self) -> None:
        await self.start(self._spec)

    async def start(self, command: Any) -> Any:
        # An environment may load things at its first reset or picture too.
        is_loading = not isinstance(command, commands.Step | commands.Rollout)
        while True:
            answer = await asyncio.wrap_future(self._worker.ask(self._number, command, is_loading))
            if isinstance(answer, Refusal):
                raise answer
            if isinstance(answer, tuple):
                result, self.timing = answer[0], answer[1] or self.timing
                return result
            command = foreign_process.GO_ON

    def close(self) -> None:
        if self._worker.batches.pop(self._number, None):
            self._worker.ask(self._number, foreign_process.CLOSE, is_loading=True)
