"""Put on a server's PYTHONPATH, this gives some games troubles that the real ones never have."""

import contextlib
import os
import random
import signal
import sys
import time


def compute(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass


def trouble(owner, method, troubles):
    sound = getattr(owner, method)

    def troubled(self, *arguments):
        troubles.get(self.spec.game.name, bool)()
        return (yield from sound(self, *arguments))

    return troubled


is_worker = "tickwire_server.batches.foreign_process" in sys.orig_argv
is_server_process = "tickwire_server.server_process" in sys.orig_argv

if is_worker:
    time.sleep(float(os.environ.get("WORKER_START_SECONDS", "0")))

if is_worker or is_server_process:
    from tickwire_engine import commands
    from tickwire_engine.batch import Batch

    in_a_step = {
        "boxing": lambda: os._exit(1),
        "freeway": lambda: time.sleep(999),
        "enduro": lambda: compute(999),
        "tennis": lambda: 1 / 0,
        "skiing": lambda: compute(0.03),
        "bowling": lambda: [time.sleep(0.02) for _ in range(15)],
    }
    Batch._play = trouble(Batch, "_play", in_a_step)
    Batch._HANDLERS[commands.Render] = trouble(Batch, "_render", {"alien": lambda: os._exit(1)})

if is_server_process and "SERVER_HAS_BUGS" in os.environ:
    from tickwire_server.sessions import changes
    from tickwire_server.transports.play import PlayStream

    changes._longest_period = PlayStream._parse = lambda *_: int("a bug")

if is_server_process and "EAGER_CHECKPOINTS" in os.environ:
    from tickwire_server.journal import journal

    journal._LEAST_WORK_SECONDS, journal._WORK_PER_CHECKPOINT = 0.01, 4


def with_trap(function, name, chance, applies=lambda *_: True):
    """Before a call, the process may take the file of that name from TRAPS, and kill itself."""

    def trapped(*arguments):
        if random.random() < chance and applies(*arguments):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(os.environ["TRAPS"], name))
                os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)

    return trapped


if is_server_process and "TRAPS" in os.environ:
    from tickwire_server.journal.file import JournalFile
    from tickwire_server.sessions import recovery
    from tickwire_server.sessions.session import Session

    JournalFile._write = with_trap(
        JournalFile._write, "checkpoint", 0.2, lambda file, *_: file._next_path.exists()
    )
    # A replay has no turn. A recovery that gets through it is caught just before it would serve.
    Session._apply = with_trap(Session._apply, "recovery", 0.2, lambda *given: given[-1] is None)
    recovery.sync_folder = with_trap(recovery.sync_folder, "recovery", 1)
