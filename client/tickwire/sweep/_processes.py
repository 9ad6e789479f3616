"""Runs trials in processes on this machine, each with a server of its own.

A multiprocessing pool would need a `__main__` guard in the user's script, and would lose every
running trial when one of them crashed.
"""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from multiprocessing import connection as pipes
from typing import Any, cast

import cloudpickle

from tickwire.sweep._trial import ONE_THREAD, Result, Trial, TrialServer, failure

_GRACE_SECONDS = 2


def run_in_processes(
    trials: list[Trial], server: TrialServer, jobs: int, on_progress: Callable[[Trial, float], None]
) -> Generator[tuple[Trial, Result]]:
    waiting = deque(trials)
    workers: dict[Any, _TrialProcess] = {}
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                worker = _TrialProcess()
                workers[worker.pipe] = worker
                worker.start(server, waiting.popleft())
            for pipe in pipes.wait(list(workers)):
                worker = workers[pipe]
                message = worker.receive()
                if not isinstance(message, Result):
                    on_progress(worker.trial, message)
                    continue
                yield worker.trial, message
                # A failure may have left the process or its server unfit for the next trial.
                if waiting and not message.error:
                    worker.start(server, waiting.popleft())
                else:
                    workers.pop(pipe).stop()
    finally:
        for worker in workers.values():
            worker.stop()


class _TrialProcess:
    """The sweep's handle on a child process, which runs one trial after another."""

    trial: Trial

    def __init__(self) -> None:
        self.pipe, theirs = pipes.Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )

    def start(self, server: TrialServer, trial: Trial) -> None:
        self.trial = trial
        # If the process has ended, `receive` says how.
        with contextlib.suppress(ConnectionError):
            self.pipe.send_bytes(cloudpickle.dumps((server, trial)))

    def receive(self) -> Result | float:
        try:
            return cast(Result | float, self.pipe.recv())
        except (EOFError, OSError):
            status = self._process.wait()
            how = f"signal {-status}" if status < 0 else f"exit status {status}"
            return Result(error=f"the trial's process ended with {how}")

    def stop(self) -> None:
        self.pipe.close()
        try:
            self._process.wait(2 * _GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


# Ctrl-C is for the parent, which then closes the pipe.
_BOOT = f"""
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from {__name__} import work
work()
"""


def work() -> None:
    pipe = pipes.Connection(int(sys.argv[1]))
    os.set_inheritable(pipe.fileno(), False)
    main = threading.get_ident()
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pipe.recv_bytes())
        except (EOFError, OSError):
            # The parent is done or dead. Unwind, to clear the server's files away, or else go.
            signal.pthread_kill(main, signal.SIGTERM)
            time.sleep(_GRACE_SECONDS)
            os._exit(0)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=listen, daemon=True).start()
    try:
        server, trial = cloudpickle.loads(requests.get())
        with server.open() as connection:
            while True:
                result = trial.run(connection, pipe.send)
                sys.stdout.flush()
                pipe.send(result)
                _, trial = cloudpickle.loads(requests.get())
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except Exception as error:
        pipe.send(failure(error))
