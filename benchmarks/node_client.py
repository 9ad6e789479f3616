"""The Node client's speed as a ratio to the Python client's: `python benchmarks/node_client.py`.

All play the same games with the same actions on one server, each with its default wire, in
alternating rounds. It needs `scripts/setup_clients.sh npm` first.
"""

import argparse
import contextlib
import json
import time
from collections import defaultdict
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np

import tickwire

ENV_ID = "ALE/Pong-v5"
NODE_CLIENTS = {"Node": "fresh", "Node with into": "reused"}
# V8 takes about a thousand steps to compile the client.
WARM_UP_ROUNDS = 10


def measure(address: str, agents: int, rounds: int, steps: int) -> dict[str, np.ndarray]:
    """Each client's decisions a second, in each round."""
    seconds: dict[str, list[float]] = defaultdict(list)
    random = np.random.default_rng(0)
    command = ["node", str(Path(__file__).with_suffix(".mjs")), address, ENV_ID, str(agents)]
    with contextlib.ExitStack() as on_exit:
        envs = tickwire.make_vec(ENV_ID, agents, preset="dqn", address=address)
        on_exit.callback(envs.close)
        envs.reset(seed=0)
        nodes = {
            name: on_exit.enter_context(Popen([*command, mode], stdin=PIPE, stdout=PIPE, text=True))
            for name, mode in NODE_CLIENTS.items()
        }
        for _ in range(WARM_UP_ROUNDS + rounds):
            actions = random.integers(len(envs.action_names), size=(steps, agents))
            start = time.perf_counter()
            for batch in actions:
                envs.step(batch)
            seconds["Python"].append(time.perf_counter() - start)
            for name, node in nodes.items():
                assert node.stdout
                print(json.dumps(actions.tolist()), file=node.stdin, flush=True)
                seconds[name].append(float(node.stdout.readline()))
    return {
        name: steps * agents / np.array(each[WARM_UP_ROUNDS:]) for name, each in seconds.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--steps", type=int, default=100, help="steps in a round")
    args = parser.parse_args()
    with tickwire.LocalServer() as server:
        rates = measure(server.address, args.agents, args.rounds, args.steps)
    print(f"{ENV_ID}, dqn preset, {args.agents} agents: medians of {args.rounds} rounds")
    for name, each in rates.items():
        low, ratio, high = np.percentile(each / rates["Python"], [25, 50, 75])
        print(
            f"{name:16} {np.median(each):7,.0f} decisions/s, "
            f"{ratio:.2f} of Python (quartiles {low:.2f} to {high:.2f})"
        )


if __name__ == "__main__":
    main()
