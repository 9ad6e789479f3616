"""`--fronts`: several whole servers under one command, for more workers than one front can feed.

They share nothing. Each has its own port, its own sessions, and a share of the workers and memory.
"""

import argparse
import asyncio
import contextlib
import signal
import sys
from asyncio.subprocess import PIPE, Process

from tickwire_server.flags import limits_from
from tickwire_server.limits import MIB


def take_share(flags: argparse.Namespace) -> None:
    """Turns the command's flags into those of the front that `flags.front` numbers."""
    number, count = flags.front, flags.fronts
    flags.workers = max(1, len(range(number, flags.workers, count)))
    flags.max_memory_mib = max(1, limits_from(flags).memory_bytes // MIB // count)
    flags.max_kept_mib = max(1, flags.max_kept_mib // count)
    if flags.port:
        flags.port += number
    if flags.web_port:
        flags.web_port += number
    if number and flags.host.startswith("unix:"):
        flags.host += f".{number}"
    if number and flags.state_dir is not None:
        flags.state_dir /= f"front-{number}"


async def run_fronts(flags: argparse.Namespace) -> int:
    """Runs them until a signal comes or one of them ends, and returns the exit status.

    A front stops in good order when its standard input closes, so none outlives this process.
    """
    fronts: list[Process] = []
    for number in range(flags.fronts):
        command = [sys.executable, "-P", "-m", "tickwire_server", *sys.argv[1:]]
        fronts.append(
            await asyncio.create_subprocess_exec(
                *command, f"--front={number}", stdin=PIPE, stdout=PIPE
            )
        )
    stopping = asyncio.Event()

    def on_signal() -> None:
        for front in fronts if stopping.is_set() else ():  # asked twice
            with contextlib.suppress(ProcessLookupError):
                front.kill()
        stopping.set()

    for kind in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(kind, on_signal)
    endings = [asyncio.create_task(front.wait()) for front in fronts]
    for ending in endings:
        ending.add_done_callback(lambda _: stopping.set())
    announcing = asyncio.create_task(_announce(fronts, 1 + (flags.web_port is not None)))
    await stopping.wait()
    announcing.cancel()
    for front in fronts:
        assert front.stdin is not None
        front.stdin.close()
    return int(any(await asyncio.gather(*endings)))


async def _announce(fronts: list[Process], lines_from_each: int) -> None:
    """Passes on their addresses, once all are ready."""
    lines = [
        await front.stdout.readline()
        for _ in range(lines_from_each)
        for front in fronts
        if front.stdout is not None
    ]
    if all(lines):
        sys.stdout.buffer.writelines(lines)
        sys.stdout.flush()
