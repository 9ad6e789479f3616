"""REINFORCE with a learned baseline (Williams, 1992)."""

from dataclasses import dataclass

import gymnasium
import numpy as np

from tickwire.sweep._learners.arrays import ArrayPolicy
from tickwire.sweep._learners.network import Adam, Network, forward
from tickwire.sweep._learners.spaces import count_actions, flat_observations
from tickwire.sweep._training import Policy, Training
from tickwire.sweep._validation import Count, Fraction

_BASELINE_STEPS = 4
_BASELINE_RATE = 0.02
# The standard deviation of continuous actions in training, as a share of half their range. Much
# noise finds Pendulum's swing, but it favours the ends of the range, so it falls over the budget.
_FIRST_NOISE, _LAST_NOISE = 1.0, 0.1


@dataclass(eq=False)
class NetworkPolicy(ArrayPolicy):
    """The policy that `reinforce` returns: a network's best action for standardised inputs."""

    kind = "network"

    centre: np.ndarray
    scale: np.ndarray
    first: np.ndarray
    second: np.ndarray
    # The lowest and highest continuous action. Empty if actions are discrete.
    bounds: np.ndarray

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        outputs = forward(self.first, self.second, self.standardise(self.flatten(observations)))
        return self.to_range(outputs) if self.bounds.size else outputs.argmax(1) + self.first_action

    def sizes(self) -> tuple[int, int]:
        return len(self.centre), self.second.shape[1]

    def standardise(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs - self.centre) / self.scale

    def to_range(self, outputs: np.ndarray) -> np.ndarray:
        low, high = self.bounds
        actions = low + (outputs.reshape(-1, *low.shape) + 1) / 2 * (high - low)
        return actions.clip(low, high).astype(low.dtype)


def reinforce(
    training: Training,
    *,
    learning_rate: Fraction = 0.01,
    hidden: Count = 32,
    episodes_per_update: Count = 8,
) -> Policy:
    """Learn from whole episodes, with discrete or continuous actions. Return the greedy policy.

    The learning rate falls linearly to zero as the budget is spent.
    """
    agent = _ActorAndBaseline(training, hidden)
    playing: list[list[tuple]] = [[] for _ in range(training.envs.num_envs)]
    finished: list[tuple] = []
    episodes = 0
    while training.running:
        inputs = agent.policy.flatten(training.observations)
        choices, actions = agent.explore(inputs)
        step = training.step(actions)
        rows = zip(inputs, choices, step.rewards.tolist(), step.discounts.tolist(), strict=True)
        for episode, row in zip(playing, rows, strict=True):
            episode.append(row)
        reached = agent.policy.flatten(step.reached) if step.ended.any() else inputs
        for index in np.flatnonzero(step.ended):
            # The time limit is no part of the task, so the baseline stands in for what it cut off.
            total = float(agent.value(reached[index, None])[0])
            for seen, choice, reward, discount in reversed(playing[index]):
                total = reward + discount * total
                finished.append((seen, choice, total))
            playing[index] = []
            episodes += 1
        if episodes >= episodes_per_update:
            all_seen, all_choices, returns = map(np.array, zip(*finished, strict=True))
            agent.learn(all_seen, all_choices, returns, learning_rate * (1 - training.progress))
            finished, episodes = [], 0
    return agent.policy


class _ActorAndBaseline:
    """The two networks that one call of `reinforce` trains, with their optimisers."""

    def __init__(self, training: Training, hidden: int) -> None:
        inputs = flat_observations(training.envs, "reinforce").low.size
        actions = training.envs.single_action_space
        if isinstance(actions, gymnasium.spaces.Box):
            outputs, bounds = actions.low.size, np.stack([actions.low, actions.high])
        else:
            outputs, bounds = count_actions(training.envs, "reinforce"), np.empty(0)
        self._training = training
        self._rng = training.rng
        self._actor = Network(inputs, hidden, outputs, self._rng)
        self._baseline = Network(inputs, hidden, 1, self._rng)
        self._actor_adam = Adam([self._actor.first, self._actor.second])
        self._baseline_adam = Adam([self._baseline.first, self._baseline.second])
        self._return_scale: float | None = None
        self.policy = NetworkPolicy(
            np.zeros(inputs), np.ones(inputs), self._actor.first, self._actor.second, bounds
        ).fitted_to(training.envs)

    def explore(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the policy drew, and the actions that this stands for."""
        outputs = self._actor(self.policy.standardise(inputs))
        if self.policy.bounds.size:
            choices = self._rng.normal(outputs, self._noise())
            return choices, self.policy.to_range(choices)
        choices = (outputs + self._rng.gumbel(size=outputs.shape)).argmax(1)
        return choices, choices + self.policy.first_action

    def value(self, inputs: np.ndarray) -> np.ndarray:
        return self._baseline(self.policy.standardise(inputs))[:, 0] * (self._return_scale or 1)

    def learn(
        self, inputs: np.ndarray, choices: np.ndarray, returns: np.ndarray, rate: float
    ) -> None:
        if self._return_scale is None:
            # Both networks still give zeros, so the units can be set without changing them.
            spread = inputs.std(0)
            self.policy.centre = inputs.mean(0)
            self.policy.scale = np.where(spread > 1e-6, spread, 1)
            self._return_scale = float(np.abs(returns).max()) or 1.0
        advantages = returns - self.value(inputs)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        inputs = self.policy.standardise(inputs)
        slopes = self._log_probability_slopes(inputs, choices) * advantages[:, None] / len(inputs)
        self._actor_adam.ascend(self._actor.gradients(inputs, slopes), rate)
        for _ in range(_BASELINE_STEPS):
            errors = returns[:, None] / self._return_scale - self._baseline(inputs)
            gradients = self._baseline.gradients(inputs, errors / len(inputs))
            self._baseline_adam.ascend(gradients, _BASELINE_RATE)

    def _noise(self) -> float:
        return _FIRST_NOISE + (_LAST_NOISE - _FIRST_NOISE) * self._training.progress

    def _log_probability_slopes(self, inputs: np.ndarray, choices: np.ndarray) -> np.ndarray:
        outputs = self._actor(inputs)
        if self.policy.bounds.size:
            return (choices - outputs) / self._noise() ** 2
        odds = np.exp(outputs - outputs.max(1, keepdims=True))
        return np.eye(outputs.shape[1])[choices] - odds / odds.sum(1, keepdims=True)
