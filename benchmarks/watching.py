"""What watching costs the agents: `python benchmarks/watching.py`.

A Python client steps Pong in alternating rounds, with the watch page hidden and shown. Chromium
runs on this machine, so its own work counts against the agents too.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time

import numpy as np
from playwright.sync_api import sync_playwright

import tickwire


def seconds_to_step(envs: tickwire.VectorEnv, actions: np.ndarray) -> float:
    envs.reset(seed=0)
    start = time.perf_counter()
    for batch in actions:
        envs.step(batch)
    return time.perf_counter() - start


def measure(address: str, url: str, agents: int, rounds: int, steps: int) -> list[float]:
    """The speed while watched, as a ratio to the speed unwatched, in each round."""
    envs = tickwire.make_vec("ALE/Pong-v5", agents, preset="dqn", address=address)
    actions = np.random.default_rng(0).integers(len(envs.action_names), size=(steps, agents))
    ratios = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for _ in range(rounds):
            page.goto("about:blank")
            page.wait_for_timeout(500)
            alone = seconds_to_step(envs, actions)
            page.goto(url)
            page.wait_for_selector("#watch-stack canvas")
            page.wait_for_timeout(500)
            ratios.append(alone / seconds_to_step(envs, actions))
    envs.close()
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--steps", type=int, default=500, help="steps in a round")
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
    print(f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
