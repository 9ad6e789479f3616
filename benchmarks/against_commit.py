"""This checkout beside another, in turns: `python benchmarks/against_commit.py FOLDER`.

FOLDER is a checkout whose core has been compiled, such as a `git worktree` of a release. Each
contender is a process of its own that uses only the public client, with a server of its own.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tickwire._cli.bench import GAMES
from tickwire._cli.benchmarks.race import Lap, Rules
from tickwire._cli.benchmarks.report import Comparison, with_means
from tickwire_engine.cores import usable_cores

HERE = Path(__file__).resolve().parent.parent
PLAYER = """
import sys, time, numpy as np, tickwire
game, agents, batch, served = sys.argv[1], *map(int, sys.argv[2:])
server = tickwire.LocalServer() if served else None
options = {"preset": "dqn", "address": server and server.address}
if agents == 1:
    env = tickwire.make(game, **options)
    env.reset(seed=0)
    step = lambda actions: any(env.step(actions[0])[2:4]) and env.reset()
elif batch == agents:
    env = tickwire.make_vec(game, agents, **options)
    env.reset(seed=0)
    step = env.step
else:
    env = tickwire.make_vec(game, agents, batch_size=batch, **options)
    env.async_reset(seed=0)
    step = lambda actions: env.send(actions, env.recv()[4]["env_id"])
plan, steps = np.random.default_rng(0).integers(len(env.action_names), size=(1009, batch)), 0
for line in sys.stdin:
    for _ in range(agents // batch):
        step(plan[0])
    began, first = time.perf_counter(), steps
    while (elapsed := time.perf_counter() - began) < float(line):
        step(plan[(steps := steps + 1) % len(plan)])
    print((steps - first) * batch / elapsed, flush=True)
"""


@contextlib.contextmanager
def player(checkout: Path, *arguments: object) -> Iterator[Lap]:
    paths = os.pathsep.join(str(checkout / part) for part in ("engine", "client", "server"))
    with subprocess.Popen(
        [sys.executable, "-P", "-c", PLAYER, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": paths},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def lap(seconds: float) -> float:
            assert process.stdout is not None
            print(seconds, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield lap


def comparisons(other: Path, rules: Rules) -> Iterator[Comparison]:
    for agents, batch in ((1, 1), (8, 8), (16, 16), (64, 64), (64, 32)):
        for game in GAMES.split(","):
            work = f"ALE/{game}-v5", agents, batch
            ways = {"in process": player(HERE, *work, 0), "over gRPC": player(HERE, *work, 1)}
            rates = rules.race(ways | {"other": player(other, *work, 1)})
            for way in ways:
                title = f"{agents} in batches of {batch} {way}"
                yield Comparison(game, title, rates[way], other.name, rates["other"])


if __name__ == "__main__":
    turns = Rules(rounds=3, seconds=0.5, cores=usable_cores())
    for line in with_means(comparisons(Path(sys.argv[1]).resolve(), turns)):
        print(f"| {' | '.join(line)} |", flush=True)
