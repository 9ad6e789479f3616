"""Starting a Python module as a child process that has a connection to its parent."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection, Pipe

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"
_PR_SET_PDEATHSIG = 1
# The engine's threads fill the cores, so a library's own would only get in the way.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Child:
    """The parent's end. The module calls `connect_to_parent` for the other."""

    def __init__(self, module: str, descriptors: Sequence[int] = ()) -> None:
        """Raises OSError if the process cannot be started."""
        self.connection, theirs = Pipe()
        environment = {k: v for k, v in os.environ.items() if k != "TICKWIRE_TOKEN"}
        # The child inherits this mask, which protects it until it has chosen to ignore them.
        usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,  # an allowed environment may print
                pass_fds=(theirs.fileno(), *descriptors),
                env=_ENVIRONMENT | environment,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
            theirs.close()

    def end(self) -> str:
        """Kills the process unless it is ending by itself, and says how it ended."""
        try:
            status = self.process.wait(0.2)
        except subprocess.TimeoutExpired:
            self.process.kill()
            status = self.process.wait()
        self.connection.close()
        return f"died of signal {-status}" if status < 0 else f"exited with status {status}"


def connect_to_parent() -> Connection:
    # A terminal or a service manager signals every process, but the supervisor directs the stop.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    if sys.platform == "linux":  # a process that hangs would never notice its connection closing
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    logging.basicConfig(level="WARNING", format=LOG_FORMAT)
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)  # a child of its own would hide this process's death
    return Connection(descriptor)
