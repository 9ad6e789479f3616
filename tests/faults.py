"""A seeded fault run: `python -m tests.faults [FAULTS] [SEED]`. It needs Debian's nginx.

Clients play, each in a process of its own, while connections are cut, a proxy reloads, the server's
processes are killed, the server restarts, processes are suspended and the machine is loaded. Each
client then plays the same game again in its own process, and the two trajectories must be equal.
"""

import collections
import contextlib
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import tickwire
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.proxies import Nginx
from tests.relay import Relay
from tests.servers import TROUBLED, Server, eventually

CLIENTS = [
    ("ALE/Breakout-v5", 4, {"preset": "dqn", "wire": "delta", "batch_size": 2, "action_delay": 5}),
    ("Breakout-v0", 3, {"stack": 3, "stack_over": "ticks", "screen_size": 42, "wire": "newest"}),
    ("Seaquest-ram-v0", 1, {"episodic_life": True, "autoreset_mode": "SameStep", "wire": "full"}),
    ("CartPole-v1", 70, {"decision_period": 3, "clock": "academy", "batch_size": 35}),
    ("CartPole-v1", 3, {"stack": 2, "decision_period_max": 4, "wire": "delta", "batch_size": 1}),
    ("Pong-ram-v0", 32, {"decision_period": 1}),  # it is spread over both processes
]
# With how often each comes, in 25.
KINDS = {
    "cut": 4,
    "lose request": 3,
    "lose reply": 4,
    "reload proxy": 2,
    "kill process": 3,
    "kill in a checkpoint": 2,
    "kill in a recovery": 1,
    "kill supervisor": 1,
    "kill all": 1,
    "restart": 1,
    "suspend server": 1,
    "suspend client": 1,
    "heavy load": 1,
}
PATIENCE = 280
KEEPALIVE, LONGER_THAN_KEEPALIVES = 0.5, 1.2


@contextlib.contextmanager
def suspended(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.suspend()
    yield
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()


@contextlib.contextmanager
def heavy_load():
    """Eight busy processes for each core."""
    count = 8 * len(os.sched_getaffinity(0))
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def inflict(kind, dice, server, proxy, relay, clients, traps):
    if kind == "cut":
        relay.cut()
    elif kind.startswith("lose"):
        relay.lose_next(kind.split()[1])
    elif kind == "reload proxy":
        proxy.reload()
    elif kind == "restart":
        assert server.end() == 0, server.log()
        server.restart()
    elif kind == "kill process":
        kill([dice.choice(eventually(server.processes, PATIENCE))])
    elif kind.startswith("kill in"):  # the process that finds this file kills itself
        (trap := traps / kind.split()[-1]).touch()
        if kind == "kill in a recovery":
            kill(eventually(server.processes, PATIENCE))
        eventually(lambda: not trap.exists(), PATIENCE)
    elif kind.startswith("kill"):
        kill(server.family() if kind == "kill all" else [])
        server.restart(signal.SIGKILL)
    elif kind == "heavy load":
        with heavy_load():
            time.sleep(LONGER_THAN_KEEPALIVES)
    else:
        client = psutil.Process(dice.choice(clients).pid)
        with suspended(server.family() if kind == "suspend server" else [client]):
            time.sleep(LONGER_THAN_KEEPALIVES)


def play(number, address, seed, turns, finished, verdict):
    """A client's process. It sends how many decisions it compared."""
    env_id, agents, options = CLIENTS[number]

    def go_on():
        turns[number] += 1
        time.sleep(0.02)  # keeps the cores free for the server, and the comparison short
        return not finished.value

    with tickwire.make_vec(env_id, agents, address=address, timeout=PATIENCE, **options) as envs:
        disturbed = pipelined_traces(envs, 1, seed, go_on)
    with tickwire.make_vec(env_id, agents, **options) as envs:
        assert disturbed == lock_step_traces(envs, len(disturbed[0]), seed), env_id
    verdict.send(sum(map(len, disturbed)))


def run(faults, seed):
    """Returns how many faults there were of each kind, and how many decisions were compared."""
    dice, spawn = random.Random(seed), multiprocessing.get_context("spawn")
    kinds = ([kind for kind, share in KINDS.items() for _ in range(share)] * faults)[:faults]
    dice.shuffle(kinds)
    # Without locks, which a suspended client could be holding.
    turns, finished = spawn.RawArray("q", len(CLIENTS)), spawn.RawValue("b")

    def wait_for_every_client():
        before = turns[:]
        eventually(
            lambda: (
                all(map(int.__gt__, turns, before)) or not all(each.is_alive() for each in clients)
            ),
            PATIENCE,
        )
        assert all(each.is_alive() for each in clients), "a client has failed"

    with contextlib.ExitStack() as stack:
        traps = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        troubles = TROUBLED | {"EAGER_CHECKPOINTS": "1", "TRAPS": str(traps)}
        flags = ["--state-dir", traps / "state", "--keepalive", KEEPALIVE, "--log-level=warning"]
        server = Server("--workers", 5, *flags, env=troubles)  # that makes two processes
        stack.callback(server.stop)
        proxy = stack.enter_context(Nginx(server.address))
        # Clients come through the proxy, through a relay that loses things, or straight.
        relay = stack.enter_context(Relay(server.address))
        clients, verdicts = [], []
        for number in range(len(CLIENTS)):
            ours, theirs = spawn.Pipe()
            address = (relay, proxy, server)[number % 3].address
            arguments = number, address, seed, turns, finished, theirs
            clients.append(spawn.Process(target=play, args=arguments))
            clients[-1].start()
            stack.callback(clients[-1].kill)
            theirs.close()
            verdicts.append(ours)
        for number, kind in enumerate(kinds):
            if number % 2 == 0:  # every other fault strikes in the midst of a recovery
                wait_for_every_client()
            time.sleep(dice.uniform(0, 0.05))
            inflict(kind, dice, server, proxy, relay, clients, traps)
            if number % 100 == 99:
                print(number + 1, "faults so far", flush=True)
        wait_for_every_client()
        finished.value = True
        return collections.Counter(kinds), sum(verdict.recv() for verdict in verdicts)


if __name__ == "__main__":
    counts, decisions = run(*(*map(int, sys.argv[1:]), *(1000, 0)[len(sys.argv) - 1 :]))
    print(f"{counts.total()} faults {dict(counts)}; all {decisions:,} decisions equal")
