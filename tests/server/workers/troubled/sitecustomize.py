"""Put on a server's PYTHONPATH, this gives some games troubles that the real ones never have."""

import os
import signal
import sys
import time
from pathlib import Path


def compute(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass


def trouble(owner, method, troubles):
    sound = getattr(owner, method)

    def troubled(self, *arguments):
        troubles.get(self._spec.game.name, bool)()
        return sound(self, *arguments)

    setattr(owner, method, troubled)


if "tickwire_server.workers.process" in sys.orig_argv:
    time.sleep(float(os.environ.get("WORKER_START_SECONDS", "0")))
    signal.signal(
        signal.SIGUSR1, lambda *_: Path(os.environ["MODULES"]).write_text(" ".join(sys.modules))
    )
    from tickwire_server.workers.agents import Agents

    in_a_step = {
        "boxing": lambda: os._exit(1),
        "freeway": lambda: time.sleep(999),
        "enduro": lambda: compute(999),
        "tennis": lambda: 1 / 0,
        "skiing": lambda: compute(0.03),
        "bowling": lambda: [time.sleep(0.02) for _ in range(15)],
    }
    trouble(Agents, "step", in_a_step)
    trouble(Agents, "render", {"alien": lambda: os._exit(1)})

if "tickwire_server" in sys.orig_argv:
    from tickwire_server.sessions.session import Session
    from tickwire_server.transports.play import PlayStream

    if "SERVER_HAS_BUGS" in os.environ:
        Session._longest_period = PlayStream._accept = lambda *_: int("a bug")
