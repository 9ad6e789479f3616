"""Stable-Baselines3's PPO as a learner. Importing this module does not import it."""

import importlib.util
import io
from typing import Any

import gymnasium
import numpy as np

import tickwire
from tickwire.sweep._training import Policy, Training
from tickwire.sweep._validation import Count, Fraction


def require_extra() -> None:
    if importlib.util.find_spec("stable_baselines3") is None:
        raise tickwire.TickwireError("PPO needs the extra `sb3`: install Tickwire with it")


class ModelPolicy:
    """A trained Stable-Baselines3 model as a policy, which `ppo` and `load` give their caller."""

    suffix = ".zip"

    def __init__(self, model: Any, options: dict[str, Any]) -> None:
        self._model = model
        self._options = options

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        from tickwire import sb3
        from tickwire.sweep._learners.ppo_hooks import to_inputs

        inputs = to_inputs(sb3.lay_out(observations, self._options), self._model.observation_space)
        # On Atari the likeliest action can stall a game for good, so it is the custom to sample.
        on_atari = "observation" in self._options
        return self._model.predict(inputs, deterministic=not on_atari)[0]

    def sizes(self) -> tuple[int, int]:
        flatdim = gymnasium.spaces.flatdim
        return flatdim(self._model.observation_space), flatdim(self._model.action_space)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        # Without our buffer the file is plain Stable-Baselines3.
        self._model.save(file, exclude=["rollout_buffer_class"])
        return file.getvalue()


def ppo(
    training: Training,
    *,
    learning_rate: Fraction = 0.001,
    n_steps: Count = 32,
    minibatches: Count = 4,
    n_epochs: Count = 4,
    gae_lambda: Fraction = 0.95,
    clip_range: Fraction = 0.2,
    ent_coef: Fraction = 0.01,
) -> Policy:
    """Train with a CNN on screens and an MLP on anything else. The names are Stable-Baselines3's.

    The learning rate falls linearly to zero as the budget is spent.
    """
    from stable_baselines3 import PPO

    from tickwire.sweep._learners import ppo_hooks

    envs = ppo_hooks.TrainingVecEnv(training)
    model = PPO(
        "CnnPolicy" if ppo_hooks.shows_screens(envs.observation_space) else "MlpPolicy",
        envs,
        learning_rate=learning_rate,
        n_steps=n_steps,
        batch_size=max(2, n_steps * envs.num_envs // minibatches),
        n_epochs=n_epochs,
        gae_lambda=gae_lambda,
        clip_range=clip_range,
        ent_coef=ent_coef,
        rollout_buffer_class=ppo_hooks.TickRolloutBuffer,
        seed=int(training.rng.integers(2**31)),
        device="cpu",
    )
    model.learn(2**62, callback=ppo_hooks.TrainingCallback(training, envs, learning_rate))
    return ModelPolicy(model, training.envs.options)


def load(
    path: str, data: bytes, env: tickwire.Env | tickwire.VectorEnv, rng: np.random.Generator
) -> ModelPolicy:
    require_extra()
    from tickwire.sweep._learners.model_files import open_model

    try:
        model = open_model(data)
    except Exception as error:
        raise tickwire.InvalidRequest(
            f"{path} cannot be used as a PPO model of Stable-Baselines3: {error}"
        ) from error
    model.set_random_seed(int(rng.integers(2**31)))
    return ModelPolicy(model, env.options)
