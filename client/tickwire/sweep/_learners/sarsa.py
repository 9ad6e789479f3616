"""Sarsa(λ) with tile coding and replacing traces (Sutton and Barto, 2018, section 12.7)."""

import math
from dataclasses import dataclass

import numpy as np

from tickwire.sweep._learners.arrays import ArrayPolicy
from tickwire.sweep._learners.spaces import count_actions, flat_observations
from tickwire.sweep._training import Policy, Training
from tickwire.sweep._validation import Count, Fraction

_TABLE_ROWS = 2**18
# The range over which tiles are sized on an axis without bounds. They go on beyond it.
_UNBOUNDED_RANGE = 6.0
_SMALLEST_TRACE = 0.01
_LONGEST_TRACE = 200


@dataclass(eq=False)
class TilePolicy(ArrayPolicy):
    """The policy that `sarsa` returns: the action whose active tiles have the most weight."""

    kind = "tiles"

    widths: np.ndarray
    # A row for each tiling, in tile widths.
    offsets: np.ndarray
    # Odd numbers that hash a tile's coordinates, and then its tiling, to a row of `weights`.
    multipliers: np.ndarray
    weights: np.ndarray

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        return self.values(self.rows(observations)).argmax(1) + self.first_action

    def sizes(self) -> tuple[int, int]:
        return len(self.widths), self.weights.shape[1]

    def rows(self, observations: np.ndarray) -> np.ndarray:
        """Each agent's active tile in each tiling."""
        places = self.flatten(observations)[:, None] / self.widths + self.offsets
        hashes = np.floor(places).astype(np.int64) @ self.multipliers[:-1]
        return (hashes + np.arange(len(self.offsets)) * self.multipliers[-1]) % len(self.weights)

    def values(self, rows: np.ndarray) -> np.ndarray:
        return self.weights[rows].sum(1)


class Traces:
    """Each agent's eligibility traces: only the weights of its last steps, in a ring."""

    def __init__(self, agents: int, tilings: int, steps: int, weights: int) -> None:
        self._indices = np.zeros((agents, steps, tilings), np.int64)
        self._traces = np.zeros((agents, steps, tilings))
        self._totals = np.zeros(weights)
        self._newest = 0

    def visit(self, indices: np.ndarray) -> None:
        self._traces[self._indices == indices[:, None]] = 0
        self._newest = (self._newest + 1) % self._indices.shape[1]
        self._indices[:, self._newest] = indices
        self._traces[:, self._newest] = 1

    def apply(self, weights: np.ndarray, changes: np.ndarray) -> None:
        """Add each agent's change to the weights that it has traces on."""
        indices, traces = self._indices.ravel(), self._traces.ravel()
        # Agents that meet on a weight share one step between them. A step each would overshoot.
        np.add.at(self._totals, indices, traces)
        shares = 1 / np.maximum(self._totals[indices], 1)
        self._totals[indices] = 0
        np.add.at(weights, indices, (self._traces * changes[:, None, None]).ravel() * shares)

    def fade(self, factors: np.ndarray) -> None:
        self._traces *= factors[:, None, None]


def sarsa(
    training: Training,
    *,
    learning_rate: Fraction = 0.2,
    trace_decay: Fraction = 0.9,
    epsilon: Fraction = 0.1,
    tilings: Count = 8,
    tiles: Count = 4,
) -> Policy:
    """Learn action values after every step, for discrete actions. Return the greedy policy.

    `trace_decay` is λ, for each decision. `tiles` span each axis of an observation. `epsilon`,
    the chance of a random action, falls linearly to zero as the budget is spent.
    """
    space = flat_observations(training.envs, "sarsa")
    choices = count_actions(training.envs, "sarsa")
    rng, agents = training.rng, training.envs.num_envs
    ranges = space.high.astype(np.float64) - space.low
    policy = TilePolicy(
        widths=np.where((ranges > 0) & (ranges < 1e30), ranges, _UNBOUNDED_RANGE) / tiles,
        offsets=np.outer(np.arange(tilings), 2 * np.arange(len(ranges)) + 1) / tilings % 1,
        multipliers=2 * rng.integers(2**30, size=len(ranges) + 1) + 1,
        weights=np.zeros((_TABLE_ROWS, choices)),
    ).fitted_to(training.envs)
    weights = policy.weights.reshape(-1)
    traces = Traces(agents, tilings, _trace_length(trace_decay * training.discount), len(weights))

    def choose(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each agent's action, and the weights that sum to its value."""
        rows = policy.rows(observations)
        # The noise only breaks ties.
        actions = (policy.values(rows) + 1e-9 * rng.random((agents, choices))).argmax(1)
        exploring = rng.random(agents) < epsilon * (1 - training.progress)
        actions = np.where(exploring, rng.integers(choices, size=agents), actions)
        return actions, rows * choices + actions[:, None]

    actions, active = choose(training.observations)
    while training.running:
        step = training.step(actions + policy.first_action)
        actions, following = choose(step.reached)
        errors = step.rewards + step.discounts * weights[following].sum(1) - weights[active].sum(1)
        traces.visit(active)
        traces.apply(weights, learning_rate / tilings * errors)
        traces.fade(trace_decay * step.discounts * ~step.ended)
        active = following
        if step.ended.any():
            opening_actions, opening = choose(training.observations)
            actions[step.ended], active[step.ended] = (
                opening_actions[step.ended],
                opening[step.ended],
            )
    return policy


def _trace_length(fade: float) -> int:
    """The steps after which a trace is too small to keep."""
    if fade >= 1:
        return _LONGEST_TRACE
    return 1 if fade == 0 else min(_LONGEST_TRACE, 1 + int(math.log(_SMALLEST_TRACE, fade)))
