"""Two learners for Atari's RAM: linear action values, and the best constant action to beat."""

import numpy as np

from tickwire import sweep

BYTES = 128
FEATURES = BYTES * 256


def features(observations: np.ndarray) -> np.ndarray:
    """Each byte's value is a feature of its own."""
    return observations + 256 * np.arange(BYTES)


def linear(
    training: sweep.Training,
    rate: float = 0.3,
    trace_decay: float = 0.99,
    ticks_per_update: int = 60,
) -> sweep.Policy:
    """Fit a state's value and each action's advantage to λ-returns, and act on the advantages.

    λ (`trace_decay`) and the time between updates count ticks, so they suit every period alike.
    """
    rng, choices = training.rng, training.envs.action_space.nvec[0]  # type: ignore[attr-defined]
    values = np.zeros(FEATURES, np.float32)
    advantages = np.zeros((FEATURES, choices), np.float32)

    def act(observations: np.ndarray, epsilon: float = 0.02) -> np.ndarray:
        noise = 1e-6 * rng.random((len(observations), choices))  # it only breaks ties
        best = (advantages[features(observations)].sum(1) + noise).argmax(1)
        return np.where(
            rng.random(len(best)) < epsilon, rng.integers(choices, size=len(best)), best
        )

    def fit(weights: np.ndarray, active: np.ndarray, targets: np.ndarray) -> None:
        """Move each weight by the mean error of the decisions in which it was active."""
        errors = np.repeat(targets - weights[active].sum(1), BYTES)
        counts = np.bincount(active.ravel(), minlength=len(weights))
        weights += rate / BYTES * np.bincount(active.ravel(), errors, len(weights)) / counts.clip(1)

    while training.running:
        seen, chosen, steps, ticks = [], [], [], 0
        while training.running and ticks < ticks_per_update:
            seen.append(features(training.observations))
            chosen.append(act(training.observations, max(0.05, 0.5 - training.progress)))
            steps.append(training.step(chosen[-1]))
            ticks += steps[-1].ticks.max()

        returns: list[np.ndarray] = []
        for step in reversed(steps):
            future = values[features(step.reached)].sum(1)
            if returns:
                future += trace_decay**step.ticks * ~step.ended * (returns[-1] - future)
            returns.append(step.rewards + step.discounts * future)
        active, actions, targets = map(np.concatenate, (seen, chosen, returns[::-1]))
        gains = targets - values[active].sum(1)
        fit(advantages.reshape(-1), active * choices + actions[:, None], gains)
        fit(values, active, targets)
    return act


def best_constant(training: sweep.Training) -> sweep.Policy:
    """Play one game with each action held, and keep the best. It needs an agent for each."""
    choices = training.envs.action_space.nvec[0]  # type: ignore[attr-defined]
    actions = np.arange(training.envs.num_envs) % choices
    scores, playing = np.zeros(len(actions)), np.ones(len(actions), bool)
    while training.running and playing.any():
        step = training.step(actions)
        scores += playing * step.info["raw_reward"]
        if step.ended.any():
            scores += playing * step.ended * step.info["final_info"]["raw_reward"]
        playing &= ~step.ended
    return lambda observations: np.full(len(observations), actions[scores.argmax()])
