"""Behaviour cloning: learn CartPole from a recording, by way of a Minari dataset.

    python examples/clone_behaviour.py                    # records a scripted player first
    python examples/clone_behaviour.py games.tickwire     # or clones your own CartPole recording

It needs the extra `minari`.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import minari
import numpy as np

import tickwire
from tickwire import recording

DATASET = "cartpole/cloning-v0"
EVALUATION_SEEDS = range(1000, 1010)

Player = Callable[[np.ndarray], int]


def scripted(observation: np.ndarray) -> int:
    """Push towards where the pole is going."""
    return int(observation @ [0.1, 0.5, 10.0, 2.0] > 0)


def play(env: tickwire.Env | recording.Recorder, player: Player, seed: int) -> float:
    observation, _ = env.reset(seed=seed)
    score, ended = 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(player(observation))
        score += float(reward)
        ended = terminated or truncated
    return score


def clone(dataset: minari.MinariDataset) -> Player:
    """Fit a logistic regression from observations to actions, by Newton's method."""
    episodes = list(dataset.iterate_episodes())
    # An episode's last observation has no action.
    seen = np.concatenate([episode.observations[:-1] for episode in episodes])
    actions = np.concatenate([episode.actions for episode in episodes])
    inputs = np.column_stack([seen.reshape(len(seen), -1), np.ones(len(seen))])
    weights = np.zeros(inputs.shape[1])
    penalty = 0.001
    for _ in range(20):
        chances = (1 + np.tanh(inputs @ weights / 2)) / 2
        slope = inputs.T @ (actions - chances) - penalty * weights
        curvature = inputs.T * chances * (1 - chances) @ inputs + penalty * np.eye(len(weights))
        weights += np.linalg.solve(curvature, slope)
    return lambda observation: int(np.append(observation, 1) @ weights > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description="Learn CartPole from a recording.")
    parser.add_argument("recording", nargs="?", type=Path)
    path = parser.parse_args().recording
    with tempfile.TemporaryDirectory() as folder:
        # Leave this line out to keep the dataset, in Minari's own folder.
        os.environ["MINARI_DATASETS_PATH"] = folder
        if path is None:
            path = Path(folder) / "scripted.tickwire"
            with recording.Recorder(tickwire.make("CartPole-v1", decision_period=2), path) as env:
                for seed in range(10):
                    play(env, scripted, seed)
        recording.write_minari(path, DATASET)

        dataset = minari.load_dataset(DATASET)
        print(f"The dataset has {dataset.total_episodes} episodes, {dataset.total_steps} steps.")
        player = clone(dataset)
        with dataset.recover_environment() as fresh:
            scores = [play(fresh, player, seed) for seed in EVALUATION_SEEDS]
    print(f"The clone's mean score on {len(scores)} new seeds: {np.mean(scores):.1f}")


if __name__ == "__main__":
    main()
