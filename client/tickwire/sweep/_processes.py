"""Runs trials in processes on this machine.

A multiprocessing pool would need a `__main__` guard in the user's script, and would lose every
running trial when one of them crashed. The processes talk over their standard input and output,
the only pipes that a child inherits in the same way on every system.
"""

import _thread
import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from typing import IO, Any, cast

import cloudpickle

from tickwire.sweep._trial import ONE_THREAD, Result, Trial, run_request

_GRACE_SECONDS = 2
# Ends whatever a child printed as it started, before it could move its output out of the way.
_READY = b"tickwire: ready for trials\n"


def run_in_processes(
    trials: Iterator[Trial],
    connection: dict[str, Any],
    jobs: int,
    on_progress: Callable[[Trial, float], None],
) -> Generator[tuple[Trial, Result]]:
    """The next trial is drawn from `trials` only when a process is free for it."""
    messages: queue.SimpleQueue[tuple[_TrialProcess, Result | float]] = queue.SimpleQueue()
    workers: set[_TrialProcess] = set()
    try:
        while True:
            while len(workers) < jobs and (trial := next(trials, None)):
                workers.add(worker := _TrialProcess(messages))
                worker.start(connection, trial)
            if not workers:
                return
            try:
                # On Windows, Ctrl-C does not end a wait that has no timeout.
                worker, message = messages.get(timeout=1)
            except queue.Empty:
                continue
            if worker not in workers:
                continue
            if not isinstance(message, Result):
                on_progress(worker.trial, message)
                continue
            yield worker.trial, message
            # A failure may have left the process unfit for the next trial.
            if not message.error and (trial := next(trials, None)):
                worker.start(connection, trial)
            else:
                workers.remove(worker)
                worker.stop()
    finally:
        for worker in workers:
            worker.stop()


class _TrialProcess:
    """The sweep's handle on a child process, which runs one trial after another."""

    trial: Trial

    def __init__(self, messages: queue.SimpleQueue[Any]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        threading.Thread(target=self._forward, args=[messages], daemon=True).start()

    def start(self, connection: dict[str, Any], trial: Trial) -> None:
        self.trial = trial
        # If the process has ended, `_forward` says how.
        with contextlib.suppress(OSError):
            _send(self._requests, cloudpickle.dumps((connection, trial)))

    def _forward(self, messages: queue.SimpleQueue[Any]) -> None:
        with cast(IO[bytes], self._process.stdout) as replies:
            any(line.endswith(_READY) for line in replies)
            for message in _received(replies):
                messages.put((self, message))
        status = self._process.wait()
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        messages.put((self, Result(error=f"the trial's process ended with {how}")))

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._requests.close()
        try:
            self._process.wait(2 * _GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _received(pipe: IO[bytes]) -> Iterator[Any]:
    """Each message, until the other process closes the pipe or dies."""
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


# Ctrl-C is for the parent, which then closes the pipe.
_BOOT = f"""
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from {__name__} import work
work()
"""


def work() -> None:
    """The main function of a trial's process. What a learner prints goes to standard error."""
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    is_idle = threading.Event()

    def listen() -> None:
        for request in _received(incoming):
            is_idle.clear()
            requests.put(request)
        # The parent is done or dead. A running trial gets a moment to close its environments.
        requests.put(None)
        if not is_idle.is_set():
            _thread.interrupt_main(signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
        os._exit(0)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=listen, daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        replies.write(_READY)
        for request in iter(requests.get, None):
            result = run_request(request, lambda progress: _send(replies, progress))
            is_idle.set()
            _send(replies, result)
