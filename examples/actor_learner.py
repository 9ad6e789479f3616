"""Actor processes play CartPole on one server, and a learner trains on what they send.

    python examples/actor_learner.py [--actors 4] [--address HOST:PORT]

Each actor plays whole episodes with the newest weights and sends back their policy gradient. The
learner applies gradients as they come, so actors never wait for one another.
"""

import argparse
import contextlib
import multiprocessing
from multiprocessing.queues import Queue
from typing import Any

import numpy as np

import tickwire

AGENTS_PER_ACTOR = 8
DISCOUNT = 0.99
LEARNING_RATE = 0.15
SOLVED = 450
MOST_UPDATES = 1500


def play(envs: tickwire.VectorEnv, weights: np.ndarray, random: np.random.Generator) -> Any:
    """One episode of each agent under a logistic policy. Returns the gradient and mean score."""
    observations, _ = envs.reset(seed=int(random.integers(2**62)))
    playing = np.ones(envs.num_envs, bool)
    directions, rewards = [], []
    while playing.any():
        right = 1 / (1 + np.exp(-observations @ weights))
        actions = (random.random(envs.num_envs) < right).astype(int)
        directions.append(((actions - right) * playing)[:, None] * observations)
        observations, reward, terminated, truncated, _ = envs.step(actions)
        rewards.append(reward * playing)
        playing &= ~(terminated | truncated)

    returns = np.array(rewards)
    for step in reversed(range(len(returns) - 1)):
        returns[step] += DISCOUNT * returns[step + 1]
    advantages = returns - returns.mean(axis=1, keepdims=True)
    return np.einsum("ta,taw->w", advantages, np.array(directions)), np.sum(rewards) / envs.num_envs


def act(address: str, seed: int, weights: Any, results: "Queue[Any]") -> None:
    random = np.random.default_rng(seed)
    # An environment belongs to the process that made it, so each actor makes its own.
    with tickwire.make_vec("CartPole-v1", AGENTS_PER_ACTOR, address=address) as envs:
        while True:
            results.put(play(envs, np.array(weights[:]), random))


def learn(weights: Any, results: "Queue[Any]") -> float:
    scale, scores = np.zeros(len(weights)), []
    for update in range(1, MOST_UPDATES + 1):
        gradient, score = results.get(timeout=120)
        scale += (gradient**2 - scale) / min(update, 20)  # RMSProp
        weights[:] = np.array(weights[:]) + LEARNING_RATE * gradient / (np.sqrt(scale) + 1e-8)
        scores.append(score)
        recent = float(np.mean(scores[-5:]))
        if update % 10 == 0 or recent >= SOLVED:
            print(f"update {update}: mean score {recent:.0f}", flush=True)
        if recent >= SOLVED:
            break
    return recent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--actors", type=int, default=4)
    parser.add_argument("--address", help="by default, a private server")
    args = parser.parse_args()

    context = multiprocessing.get_context("spawn")
    weights, results = context.Array("d", 4), context.Queue(maxsize=1)
    with contextlib.ExitStack() as stack:
        address = args.address or stack.enter_context(tickwire.LocalServer()).address
        for seed in range(args.actors):
            actor = context.Process(target=act, args=(address, seed, weights, results))
            actor.start()
            stack.callback(actor.terminate)
        print(f"final score {learn(weights, results):.0f} of 500")


if __name__ == "__main__":
    main()
