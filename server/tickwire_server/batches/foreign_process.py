"""The child process that runs batches of code that is not ours.

The parent sends a batch's number with one of these, and waits for one answer:

    a BatchSpec    make the batch
    a command      start it
    GO_ON          continue the last one
    CLOSE          free the batch

The answer comes after a short turn. It is GO_ON if there is more to do, or a Refusal, or a pair of
the result and the batch's timing. So the parent shares the child fairly among its sessions, and
sees its progress. A partial of `BatchSpec.resolve` is answered in one turn, with its result or a
Refusal.
"""

import contextlib
import logging
import os
import time
from functools import partial
from types import SimpleNamespace
from typing import Any

from tickwire.v1 import values
from tickwire_engine import commands
from tickwire_engine.batch import Batch
from tickwire_engine.decision.timing import SETTINGS
from tickwire_engine.outcome import ENV_INFO, Outcome
from tickwire_engine.simulations.simulation import blobs
from tickwire_engine.spec import BatchSpec
from tickwire_engine.threads import Threads, Work
from tickwire_server.batches import checkpoints
from tickwire_server.processes.child import connect_to_parent
from tickwire_server.refusal import Refusal, as_refusal

log = logging.getLogger("tickwire_server")

GO_ON, CLOSE = "go on", "close"
_TURN_SECONDS = 0.01


def _work(batches: dict[int, Batch], number: int, message: Any) -> Work[tuple[Any, Any]]:
    result = None
    if isinstance(message, BatchSpec):
        batches[number] = Batch(message, Threads(1))
        yield from batches[number].open()
    else:
        result = yield from checkpoints.start(batches[number], message)
    if isinstance(result, Outcome):
        _serialize_env_info(result)
    if isinstance(message, commands.Step):
        return result, None
    timing = batches[number].timing
    return result, SimpleNamespace(**{name: getattr(timing, name) for name in SETTINGS})


def _serialize_env_info(outcome: Outcome) -> None:
    """An info may hold anything, so only its serialized `Value` goes to the parent."""
    for info in (outcome.info, outcome.final or {}):
        if ENV_INFO in info:
            each = (values.info_to_message(own).SerializeToString() for own in info[ENV_INFO])
            info[ENV_INFO] = blobs(list(each))


def _resolve(resolve: "partial[BatchSpec]") -> BatchSpec | Refusal:
    try:
        return resolve()
    except Exception as error:
        return as_refusal(error)


def _take_turn(work: Work[tuple[Any, Any]]) -> Any:
    turn_ends = time.perf_counter() + _TURN_SECONDS
    try:
        while time.perf_counter() < turn_ends:
            next(work)
    except StopIteration as stop:
        return stop.value
    except Exception as error:
        return as_refusal(error)
    return GO_ON


def _close(batch: Batch) -> None:
    try:
        batch.close()
    except Exception:
        log.exception("an environment failed as it was closed")


def main() -> None:
    parent = connect_to_parent()
    batches: dict[int, Batch] = {}
    work: dict[int, Work[tuple[Any, Any]]] = {}
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            number, message = parent.recv()
            if message == CLOSE:
                work.pop(number, None)
                if number in batches:
                    _close(batches.pop(number))
                parent.send((None, None))
                continue
            if isinstance(message, partial):
                parent.send(_resolve(message))
                continue
            if message != GO_ON:
                work[number] = _work(batches, number, message)
            parent.send(_take_turn(work[number]))
    os._exit(0)  # freeing thousands of emulators one by one would only delay the exit


if __name__ == "__main__":
    main()
