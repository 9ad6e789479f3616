"""Scores a fixed policy."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

import tickwire
from tickwire.sweep._scores import RunningScores, step_info
from tickwire.sweep._training import Policy

# The options that a policy can choose for each decision, in the order of `step`'s arguments.
CHOOSABLE = ("decision_period", "action_delay")


class Evaluation(NamedTuple):
    """What `evaluate` measured: means over the episodes, and each episode's score."""

    means: dict[str, float]
    scores: list[float]
    # For each option that the policy chose: pairs of a value and its number of decisions.
    choices: dict[str, list[tuple[int, int]]]


def decide(policy: Policy, observations: np.ndarray) -> list[Any]:
    """A policy's actions, then its periods and its delays as far as it chooses them."""
    decision = policy(observations)
    parts = decision if isinstance(decision, tuple) else [decision]
    # Actions of a Dict or a Tuple space stay as they are.
    return [part if isinstance(part, dict | tuple | None) else np.asarray(part) for part in parts]


def evaluate(policy: Policy, envs: tickwire.VectorEnv, seed: int) -> Evaluation:
    """Play one episode with each agent.

    Counting the first episodes to end, from whichever agents, would favour short ones.
    """
    # A seeded reset zeroes the academy clock, so only a later episode shows its effect.
    counted = 1 if envs.options.get("clock") == "academy" else 0
    played = np.zeros(envs.num_envs, int)
    scores, decisions, ticks = np.zeros((3, envs.num_envs))
    running_scores = RunningScores(envs.num_envs)
    chosen: dict[str, Counter[int]] = {}
    observations, _ = envs.reset(seed=seed)
    while (played <= counted).any():
        decision = decide(policy, observations)
        observations, rewards, terminated, truncated, info = envs.step(*decision)
        ended = terminated | truncated
        finished, totals = running_scores.add(rewards, ended, info)
        counting = played == counted
        decisions += counting
        for name, values in zip(CHOOSABLE, decision[1:], strict=False):
            if values is not None:
                counted_values = np.broadcast_to(values, counting.shape)[counting]
                chosen.setdefault(name, Counter()).update(counted_values.tolist())
        ticks += counting * step_info(info, ended, "ticks")
        scores = np.where(counting & finished, totals, scores)
        played += finished
    if not np.isfinite(scores).all():
        raise tickwire.TickwireError(f"an episode scored {scores[~np.isfinite(scores)][0]}")
    means = {
        "score": float(scores.mean()),
        "decisions_per_episode": float(decisions.mean()),
        "ticks_per_episode": float(ticks.mean()),
    }
    choices = {name: sorted(counts.items()) for name, counts in chosen.items()}
    return Evaluation(means, scores.tolist(), choices)
