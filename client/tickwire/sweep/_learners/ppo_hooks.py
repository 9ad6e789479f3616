"""Makes Stable-Baselines3 keep a sweep's rules: its seeds, its budget and its discount.

Stable-Baselines3 discounts by one factor for each decision, however long that lasts. Here each
step brings its own.
"""

from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper

from tickwire import sb3
from tickwire.sweep._training import Step, Training


def shows_screens(space: gymnasium.Space) -> bool:
    return space.dtype == np.uint8 and len(space.shape or ()) == 3


def to_inputs(observations: np.ndarray, model_space: gymnasium.Space) -> np.ndarray:
    """Stable-Baselines3 scales the bytes of screens to 0..1, but not those of RAM."""
    if observations.dtype == np.uint8 and model_space.dtype != np.uint8:
        return observations / np.float32(255)
    return observations


class _TrainingSteps(gymnasium.vector.VectorWrapper):
    """A Gymnasium batch whose steps go through a `Training`. `TrainingVecEnv` owns it."""

    last: Step

    def __init__(self, training: Training) -> None:
        super().__init__(training.envs)
        self._training = training

    def reset(self, **_: Any) -> tuple[np.ndarray, dict[str, Any]]:
        return self._training.observations, {}

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        step = self.last = self._training.step(actions)
        # No truncation is reported: `TrainingCallback` values those with the step's own discount.
        truncated = np.zeros_like(step.ended)
        return self._training.observations, step.rewards, step.ended, truncated, step.info


class TrainingVecEnv(VecEnvWrapper):
    """A `Training` as the environment that the model of `ppo` steps, in a trial's process."""

    def __init__(self, training: Training) -> None:
        self.steps = _TrainingSteps(training)
        envs = sb3.VecEnv.over(self.steps)
        space = envs.observation_space
        if space.dtype == np.uint8 and not shows_screens(space):
            space = gymnasium.spaces.Box(0, 1, space.shape, np.float32)
        super().__init__(envs, space)

    def reset(self) -> Any:
        return to_inputs(np.asarray(self.venv.reset()), self.observation_space)

    def step_wait(self) -> Any:
        observations, *rest = self.venv.step_wait()
        return to_inputs(np.asarray(observations), self.observation_space), *rest


class TickRolloutBuffer(RolloutBuffer):
    """The model's buffer of steps, in which each step has its own discount."""

    def reset(self) -> None:
        super().reset()
        # Zero where an episode ended.
        self.discounts = np.zeros((self.buffer_size, self.n_envs), np.float32)

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: np.ndarray) -> None:
        following = np.vstack([self.values[1:], last_values.numpy().reshape(1, -1)])
        errors = self.rewards + self.discounts * following - self.values
        advantage = np.zeros(self.n_envs)
        for step in reversed(range(self.buffer_size)):
            advantage = errors[step] + self.discounts[step] * self.gae_lambda * advantage
            self.advantages[step] = advantage
        self.returns = self.advantages + self.values


class TrainingCallback(BaseCallback):
    """Called by the model to store each discount, lower the learning rate, and stop on budget."""

    model: OnPolicyAlgorithm

    def __init__(self, training: Training, envs: TrainingVecEnv, learning_rate: float) -> None:
        super().__init__()
        self._training = training
        self._envs = envs
        self._learning_rate = learning_rate

    def _on_step(self) -> bool:
        step, buffer = self._envs.steps.last, self.model.rollout_buffer
        assert isinstance(buffer, TickRolloutBuffer)
        buffer.discounts[buffer.pos] = step.discounts * ~step.ended
        cut_off = step.ended & (step.discounts > 0)
        if cut_off.any():
            seen = sb3.lay_out(step.reached[cut_off], self._training.envs.options)
            inputs, _ = self.model.policy.obs_to_tensor(
                to_inputs(seen, self._envs.observation_space)
            )
            with torch.no_grad():
                values = self.model.policy.predict_values(inputs).numpy().ravel()
            self.locals["rewards"][cut_off] += step.discounts[cut_off] * values
        return self._training.running

    def _on_rollout_end(self) -> None:
        rate = self._learning_rate * (1 - self._training.progress)
        self.model.lr_schedule = ConstantSchedule(rate)
