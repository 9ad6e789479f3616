"""Stable-Baselines3's `VecEnv` over one batched session."""

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

import tickwire

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import base_vec_env
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn
except ImportError as error:
    raise ImportError(
        "tickwire.sb3 needs Stable-Baselines3: install Tickwire with its extra `sb3`"
    ) from error

__all__ = ["VecEnv", "lay_out"]


class VecEnv(base_vec_env.VecEnv):
    """`num_envs` agents, as `make_vec_env` or `make_atari_env` and `VecFrameStack` show them.

    Screens have their channels last, and a stack is joined along the last axis. The info of a
    game's last step has `episode`, as from a `Monitor` beneath every wrapper: the whole game's
    unclipped score `r`, its ticks `l`, and the seconds `t` since this object was made.

    `seed` gives agent i the seed `seed + i` at the first reset. The other arguments are those
    of `tickwire.make_vec`, whose result is the attribute `vector_env`.
    """

    def __init__(
        self, env_id: str, num_envs: int = 1, *, seed: int | None = None, **arguments: Any
    ) -> None:
        for name in ("autoreset_mode", "batch_size"):
            if name in arguments:
                raise tickwire.InvalidRequest(
                    f"{name}={arguments[name]!r} does not apply: Stable-Baselines3 steps all "
                    "agents together and resets them in the same step; leave it out"
                )
        arguments.setdefault("render_mode", "rgb_array")
        self._adopt(
            tickwire.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **arguments)
        )
        if seed is not None:
            self.seed(seed)

    @classmethod
    def over(cls, envs: gymnasium.vector.VectorEnv) -> Self:
        """Adapts a batch that exists, with or without Gymnasium's vector wrappers on it."""
        if (mode := envs.metadata["autoreset_mode"]) != AutoresetMode.SAME_STEP:
            raise tickwire.InvalidRequest(
                f"the batch has {mode}, but Stable-Baselines3 resets in the same step; "
                "make it with autoreset_mode=AutoresetMode.SAME_STEP"
            )
        adapter = cls.__new__(cls)
        adapter._adopt(envs)
        return adapter

    def _adopt(self, envs: gymnasium.vector.VectorEnv) -> None:
        self.vector_env = envs
        self._session = cast(tickwire.VectorEnv, envs.unwrapped)
        self._lay_out = functools.partial(lay_out, options=self._session.options)
        self._scores = np.zeros(envs.num_envs)
        self._started = time.monotonic()
        space = cast(gymnasium.spaces.Box, envs.single_observation_space)
        low, high = self._lay_out(np.stack([space.low, space.high]))
        laid_out = gymnasium.spaces.Box(low, high, dtype=low.dtype.type)
        super().__init__(envs.num_envs, laid_out, envs.single_action_space)
        self.metadata = {**envs.metadata, **self.metadata}

    def reset(self) -> np.ndarray:
        if any(self._options):
            refused = self._options
            self._reset_options()
            raise tickwire.InvalidRequest(
                f"reset options {refused} are not taken; give options to VecEnv(...) instead"
            )
        observations, info = self.vector_env.reset(seed=self._seeds)  # type: ignore[arg-type]
        self._reset_seeds()
        self._scores[:] = 0
        self.reset_infos = _split(info)
        return self._lay_out(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        self._scores += rewards
        dones = terminated | truncated
        infos = _split(info)
        if dones.any():
            final_infos = _split(info["final_info"])
            for agent in np.flatnonzero(dones).tolist():
                self.reset_infos[agent] = infos[agent]
                infos[agent] = self._finish(agent, info["final_obs"][agent], final_infos[agent])
        for agent_info, timed_out in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            agent_info["TimeLimit.truncated"] = timed_out
        return self._lay_out(observations), rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.vector_env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        images: Any = self.vector_env.render()
        return list(images or [None] * self.num_envs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "decision_period":
            values = self._periods().tolist()
        elif attr_name in ("observation_space", "action_space"):
            values = [getattr(self, attr_name)] * self.num_envs
        else:
            values = [getattr(self._session, attr_name)] * self.num_envs
        return [values[agent] for agent in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name != "decision_period":
            raise AttributeError(f"{attr_name!r} cannot be set; only 'decision_period' can")
        periods = self._periods().tolist()
        for agent in self._get_indices(indices):
            periods[agent] = value
        self._session.decision_period = periods

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name not in ("render", "snapshot"):
            raise AttributeError(
                f"{method_name!r} cannot be called on single agents, which live on the server; "
                "use 'render' or 'snapshot', or the batch's methods on `vector_env`"
            )
        results = getattr(self._session, method_name)(*args, **kwargs)
        return [results[agent] for agent in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        # `evaluate_policy` asks this before it trusts info["episode"].
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _periods(self) -> np.ndarray:
        return np.broadcast_to(self._session.decision_period, self.num_envs)

    def _finish(self, agent: int, observation: np.ndarray, info: dict[str, Any]) -> dict[str, Any]:
        info["terminal_observation"] = self._lay_out(observation[None])[0]
        if info.get("game_over", True):
            info["episode"] = {
                "r": info.get("game_score", float(self._scores[agent])),
                "l": info["episode_ticks"],
                "t": round(time.monotonic() - self._started, 6),
            }
        self._scores[agent] = 0
        return info


def lay_out(observations: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
    """A batch of observations, made with `options`, as a model trained on `VecEnv` takes them."""
    # For grayscale the result is a view, which the trainer's own transpose turns back for free.
    if options.get("observation") == "grayscale":
        observations = observations[..., None]
    if options.get("stack"):
        observations = np.moveaxis(observations, 1, -2)
        observations = observations.reshape(*observations.shape[:-2], -1)
    return observations


def _split(info: dict[str, Any]) -> list[dict[str, Any]]:
    """A dictionary for each agent, from a dictionary of arrays."""
    columns = {
        name: values.tolist() if values.ndim == 1 else values
        for name, values in info.items()
        if isinstance(values, np.ndarray) and not name.startswith(("_", "final_"))
    }
    infos = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if "tick_rewards" in columns:
        for agent_info in infos:
            agent_info["tick_rewards"] = agent_info["tick_rewards"][: agent_info["ticks"]]
    return infos
