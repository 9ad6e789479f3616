"""A learner of your own, which also chooses how long each decision lasts.

    tickwire sweep examples/sweeps/choosing.toml --out runs/choosing

It is Q-learning on a grid over CartPole's observations. A choice is an action with a period, and
each decision has a price, so the agent learns when it can afford to look away.
"""

import numpy as np

from tickwire import sweep

PERIODS = np.array([1, 2, 4])
# The edges of the grid's cells: position, speed, angle and angular speed.
EDGES = [[-0.8, 0.8], [-0.5, 0.5], [-0.1, -0.03, 0, 0.03, 0.1], [-0.6, -0.2, 0, 0.2, 0.6]]
SHAPE = [len(edges) + 1 for edges in EDGES]


def cells(observations: np.ndarray) -> np.ndarray:
    places = [np.digitize(axis, edges) for axis, edges in zip(observations.T, EDGES, strict=True)]
    return np.ravel_multi_index(places, SHAPE)


def actions_and_periods(choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return choices % 2, PERIODS[choices // 2]


def learn(training: sweep.Training, price: float = 0.0, rate: float = 0.2) -> sweep.Policy:
    rng, agents = training.rng, training.envs.num_envs
    values = np.zeros((np.prod(SHAPE), 2 * len(PERIODS)))
    while training.running:
        left = 1 - training.progress
        here = cells(training.observations)
        random_choices = rng.integers(values.shape[1], size=agents)
        choices = np.where(rng.random(agents) < 0.3 * left, random_choices, values[here].argmax(1))
        step = training.step(*actions_and_periods(choices))
        # Both the rewards and the discounts already allow for the step's length.
        targets = step.rewards - price + step.discounts * values[cells(step.reached)].max(1)
        values[here, choices] += rate * left * (targets - values[here, choices])

    return lambda observations: actions_and_periods(values[cells(observations)].argmax(1))
