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


def trouble(owner, method, troubles, game_of):
    sound = getattr(owner, method)

    def troubled(self, *arguments):
        troubles.get(game_of(self), bool)()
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
    trouble(Agents, "step", in_a_step, lambda agents: agents._spec.game.name)
    trouble(Agents, "render", {"alien": lambda: os._exit(1)}, lambda agents: agents._spec.game.name)

if "tickwire_server" in sys.orig_argv:
    from tickwire_server.sessions.session import Session
    from tickwire_server.transports.play import PlayStream

    bug = {"CartPole-v0": lambda: int("a bug")}
    trouble(Session, "_longest_period", bug, lambda session: session.request.env_id)
    trouble(PlayStream, "on_last_message", {None: bug["CartPole-v0"]}, lambda s: s._session_id)
