"""Real servers for tests."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

# Under nohup, servers would inherit that SIGHUP is ignored. Windows has no such signal.
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

TICKWIRE = [sys.executable, "-m", "tickwire"]
TROUBLED = {"PYTHONPATH": str(Path(__file__).parent / "server/troubled")}


class Server:
    def __init__(self, *flags, env=None, within=()):
        """`within` is a command that ends by running the server in its own place."""
        self._within = within
        self._flags, self.env = [str(flag) for flag in flags], os.environ | (env or {})
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self._start("0")

    def _start(self, port):
        self.process = subprocess.Popen(
            [*self._within, *TICKWIRE, "serve", "--port", port, *self._flags],
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=self.env,
            text=True,
        )
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), self.log()
        self.address = line.split()[-1]
        self.port = self.address.rpartition(":")[2]
        has_web = "--web-port" in self._flags
        self.web_url = self.process.stdout.readline().split()[-1] if has_web else None

    def restart(self, how=signal.SIGTERM):
        self.end(how)
        self._start(self.port)

    def end(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.stdout.close()
        return self.process.wait(60)

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.end(signal.SIGKILL)
        print(self.log(), file=sys.stderr)  # pytest shows it if the test failed
        self._log.close()

    def processes(self):
        """The server processes, which are the supervisor's children."""
        return [child for child in psutil.Process(self.process.pid).children() if is_alive(child)]

    def workers(self):
        """Their children, which run allowed environments and ale-py."""
        return [each for parent in self.processes() for each in parent.children() if is_alive(each)]

    def family(self):
        return [psutil.Process(self.process.pid), *self.processes(), *self.workers()]

    def signal_all(self, how):
        for process in self.family():
            process.send_signal(how)

    def log(self):
        self._log.seek(0)
        return self._log.read()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.02)
    return result
