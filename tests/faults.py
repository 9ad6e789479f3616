"""A seeded fault run: `python -m tests.faults [FAULTS] [SEED]`.

Clients play while connections are cut, workers are killed and stopped, and the server restarts.
Each then plays the same game again undisturbed, and the two trajectories must be equal.
"""

import collections
import concurrent.futures
import contextlib
import random
import sys
import tempfile
import threading
import time

import psutil

import tickwire
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.relay import Relay
from tests.servers import Server, eventually

CLIENTS = [
    ("ALE/Breakout-v5", 4, {"preset": "dqn", "wire": "delta", "batch_size": 2}),
    ("Breakout-v0", 2, {"stack": 3, "stack_over": "ticks", "screen_size": 42, "wire": "newest"}),
    ("Seaquest-ram-v0", 1, {"episodic_life": True, "autoreset_mode": "SameStep", "wire": "full"}),
    ("CartPole-v1", 70, {"decision_period": 3, "clock": "academy", "batch_size": 35}),
    ("CartPole-v1", 3, {"stack": 2, "decision_period_max": 4, "wire": "delta", "batch_size": 1}),
]
KINDS = [
    "cut",
    "lose request",
    "lose reply",
    "kill",
    "cut",
    "kill",
    "stop",
    "lose reply",
    "restart",
]
PATIENCE = 280


def inflict(kind, dice, server, relay):
    if kind == "cut":
        relay.cut()
    elif kind.startswith("lose"):
        relay.lose_next(kind.split()[1])
    elif kind == "restart":
        server.restart()
    else:
        with contextlib.suppress(psutil.NoSuchProcess):
            worker = dice.choice(eventually(server.workers, PATIENCE))
            worker.kill() if kind == "kill" else worker.suspend()


def run(faults, seed):
    """Returns how many faults there were of each kind, and how many decisions were compared."""
    dice, done = random.Random(seed), threading.Event()
    kinds = (KINDS * faults)[:faults]
    dice.shuffle(kinds)
    turns = [0] * len(CLIENTS)

    def play(number, envs):
        def go_on():
            turns[number] += 1
            time.sleep(0.002)  # leaves the cores some room, and the replay some brevity
            return not done.is_set()

        return pipelined_traces(envs, 1, seed, go_on)

    with contextlib.ExitStack() as stack:
        state = stack.enter_context(tempfile.TemporaryDirectory())
        server = Server("--workers", 2, "--worker-timeout", 1.5, "--state-dir", state)
        stack.callback(server.stop)
        relay = stack.enter_context(Relay(server.address))
        batches = [
            stack.enter_context(
                tickwire.make_vec(
                    env_id, agents, address=relay.address, timeout=PATIENCE, **options
                )
            )
            for env_id, agents, options in CLIENTS
        ]
        with concurrent.futures.ThreadPoolExecutor(len(batches)) as threads:
            playing = [threads.submit(play, *each) for each in enumerate(batches)]
            try:
                for number, kind in enumerate(kinds):
                    time.sleep(dice.uniform(0, 0.1))
                    inflict(kind, dice, server, relay)
                    if number % 2:  # every other fault strikes in the midst of a recovery
                        before = list(turns)
                        eventually(
                            lambda before=before: (
                                all(map(int.__gt__, turns, before))
                                or any(each.done() for each in playing)
                            ),
                            seconds=PATIENCE,
                        )
            finally:
                done.set()
            traces = [each.result() for each in playing]

    with tickwire.LocalServer() as calm:
        for (env_id, agents, options), disturbed in zip(CLIENTS, traces, strict=True):
            with tickwire.make_vec(
                env_id, agents, address=calm.address, timeout=PATIENCE, **options
            ) as envs:
                assert disturbed == lock_step_traces(envs, len(disturbed[0]), seed), env_id
    return collections.Counter(kinds), sum(len(trace) for batch in traces for trace in batch)


if __name__ == "__main__":
    counts, decisions = run(*(*map(int, sys.argv[1:]), *(500, 0)[len(sys.argv) - 1 :]))
    print(f"{counts.total()} faults {dict(counts)}; all {decisions:,} decisions equal")
