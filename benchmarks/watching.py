"""What watching costs the agents: `python benchmarks/watching.py`.

A Python client steps Pong in alternating rounds, with the watch page frozen and running. Chromium
runs on this machine, so its own work counts against the agents too.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator

import numpy as np

import tickwire

CHROMIUM_FLAGS = [
    "--headless",
    "--window-size=1280,800",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CHROMIUM_SETTLES_SECONDS = 8
PATIENCE_SECONDS = 60
REPLY_BYTES = b"tickwire_reply_bytes_total"
PICTURE_BYTES = 210 * 160 * 3


def seconds_to_step(envs: tickwire.VectorEnv, actions: np.ndarray) -> float:
    start = time.perf_counter()
    for batch in actions:
        envs.step(batch)
    return time.perf_counter() - start


@contextlib.contextmanager
def watch_page(url: str) -> Iterator[int]:
    """Opens the page in Chromium, and gives the id of its process group."""
    flags = [*CHROMIUM_FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = ["chromium", *flags, f"--user-data-dir={profile}", url]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, process_group=0) as chromium:
            try:
                time.sleep(CHROMIUM_SETTLES_SECONDS)
                yield chromium.pid
            finally:
                os.killpg(chromium.pid, signal.SIGKILL)


def check_is_watched(url: str) -> None:
    def reply_bytes() -> float:
        with urllib.request.urlopen(f"{url}/metrics") as reply:
            return next(float(line.split()[1]) for line in reply if line.startswith(REPLY_BYTES))

    before, deadline = reply_bytes(), time.monotonic() + PATIENCE_SECONDS
    while reply_bytes() - before < 3 * PICTURE_BYTES:
        if time.monotonic() > deadline:
            sys.exit("the page is not fetching pictures, so there is nothing to measure")
        time.sleep(0.5)


def measure(address: str, url: str, agents: int, rounds: int, steps: int) -> list[float]:
    """The speed while watched, as a ratio to the speed unwatched, in each round."""
    envs = tickwire.make_vec("ALE/Pong-v5", agents, preset="dqn", address=address)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(len(envs.action_names), size=(steps, agents))
    ratios = []
    with watch_page(url) as chromium:
        check_is_watched(url)
        for _ in range(rounds):
            os.killpg(chromium, signal.SIGSTOP)
            alone = seconds_to_step(envs, actions)
            os.killpg(chromium, signal.SIGCONT)
            ratios.append(alone / seconds_to_step(envs, actions))
        check_is_watched(url)
    envs.close()
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--steps", type=int, default=200, help="steps in a round")
    args = parser.parse_args()
    command = [sys.executable, "-m", "tickwire", "serve", "--port", "0", "--web-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address, url = (server.stdout.readline().split()[-1] for _ in range(2))
            ratios = measure(address, url, args.agents, args.rounds, args.steps)
        finally:
            server.terminate()
    print(f"watched / unwatched, {args.agents} agents, median of {args.rounds} rounds:", end=" ")
    low, median, high = np.percentile(ratios, [25, 50, 75])
    print(f"{median:.2f} (quartiles {low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
