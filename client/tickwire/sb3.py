"""Stable-Baselines3's `VecEnv` over one batch of agents."""

import functools
import math
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

import tickwire

try:
    from stable_baselines3.common.monitor import Monitor, ResultsWriter
    from stable_baselines3.common.vec_env import base_vec_env
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn
except ImportError as error:
    raise ImportError(
        "tickwire.sb3 needs Stable-Baselines3: install Tickwire with its extra `sb3`"
    ) from error

__all__ = ["VecEnv", "lay_out"]

# Arguments of `make_vec_env` that need an environment object for each agent.
_WAYS_OUT = {
    "vec_env_cls": "leave it out, since Tickwire's own threads step the agents",
    "wrapper_class": "use options, or make_vec_env(lambda: tickwire.make(...), wrapper_class=...)",
    "wrapper_kwargs": "use options, or make_atari_env(lambda: tickwire.make(...), ...)",
}


class VecEnv(base_vec_env.VecEnv):
    """`num_envs` agents, as `make_vec_env` or `make_atari_env` and `VecFrameStack` show them.

    Screens have their channels last, and a stack is joined along the last axis. The info of a
    game's last step has `episode`, as from a `Monitor` beneath every wrapper: the whole game's
    unclipped score `r`, its length `l`, and the seconds `t` since this object was made. `l` counts
    steps; or ticks with `max_pool`, since `make_atari_env` has its `Monitor` beneath the skip.

    `seed` seeds `action_space`, and gives agent i the seed `seed + i` at the first reset.
    `monitor_dir` gets a log of the statistics, which `load_results` reads. The other arguments are
    those of `tickwire.make_vec`, whose result is the attribute `vector_env`.
    """

    _log: ResultsWriter | None = None

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        seed: int | None = None,
        monitor_dir: str | os.PathLike[str] | None = None,
        **arguments: Any,
    ) -> None:
        for name in ("autoreset_mode", "batch_size"):
            if name in arguments:
                raise tickwire.InvalidRequest(
                    f"{name}={arguments[name]!r} does not apply: Stable-Baselines3 steps all "
                    "agents together and resets them in the same step; leave it out"
                )
        for name, way_out in _WAYS_OUT.items():
            if arguments.pop(name, None) is not None:
                raise tickwire.InvalidRequest(f"{name} does not apply to one batch: {way_out}")
        arguments = (arguments.pop("env_kwargs", None) or {}) | arguments
        arguments.setdefault("render_mode", "rgb_array")
        num_envs = arguments.pop("n_envs", num_envs)
        self._adopt(
            tickwire.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **arguments)
        )
        if seed is not None:
            self.seed(seed)
            self.action_space.seed(seed)
        if monitor_dir is not None:
            os.makedirs(monitor_dir, exist_ok=True)
            header: dict[str, Any] = {"t_start": time.time(), "env_id": str(env_id)}
            self._log = ResultsWriter(os.fspath(monitor_dir), header)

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
        self._batch = cast(tickwire.VectorEnv, envs.unwrapped)
        self._batch.widen_info()  # Stable-Baselines3 gives each agent its own values
        self._lay_out: Any = functools.partial(lay_out, options=self._batch.options)
        self._counts_ticks = bool(self._batch.options.get("max_pool"))
        # For each agent's current game: its rewards, its steps, and the ticks of those steps.
        self._totals = np.zeros((3, envs.num_envs))
        self._started = time.monotonic()
        if isinstance(space := envs.single_observation_space, gymnasium.spaces.Box):
            low, high = self._lay_out(np.stack([space.low, space.high]))
            space = gymnasium.spaces.Box(low, high, dtype=low.dtype.type)
        elif self._batch.options.get("stack"):
            envs.close()
            raise tickwire.InvalidRequest(
                f"stack needs a Box of observations here, and these are a {type(space).__name__}; "
                "leave it out, and use VecFrameStack"
            )
        super().__init__(envs.num_envs, space, envs.single_action_space)
        self.metadata = {**envs.metadata, **self.metadata}

    def reset(self) -> Any:
        seeds, options = self._seeds, self._options
        self._reset_options()
        if all(each == options[0] for each in options):
            observations, info = self.vector_env.reset(seed=seeds, options=options[0] or None)  # type: ignore[arg-type]
            self.reset_infos = _split(info, self.num_envs)
        elif self.vector_env is self._batch:
            views = zip(self._batch.envs, seeds, options, strict=True)
            self.reset_infos = [view.reset(seed=seed, options=own)[1] for view, seed, own in views]
            observations = self._batch.observe()
        else:
            raise tickwire.InvalidRequest("a wrapped batch takes one set of reset options for all")
        self._reset_seeds()
        self._totals[:] = 0
        return self._lay_out(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        dones = terminated | truncated
        ticks = info["ticks"] + (info["final_info"]["ticks"] if dones.any() else 0)
        self._totals += rewards, ticks > 0, ticks
        infos = _split(info, self.num_envs)
        if dones.any():
            final_infos = _split(info["final_info"], self.num_envs)
            for agent in np.flatnonzero(dones).tolist():
                self.reset_infos[agent] = infos[agent]
                infos[agent] = self._finish(agent, info["final_obs"][agent], final_infos[agent])
        for agent_info, timed_out in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            agent_info["TimeLimit.truncated"] = timed_out
        return self._lay_out(observations), rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.vector_env.close()
        if self._log is not None:
            self._log.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        images: Any = self.vector_env.render()
        return list(images or [None] * self.num_envs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        views = self._views(indices)
        if attr_name in ("observation_space", "action_space"):
            return [getattr(self, attr_name)] * len(views)
        if not views or hasattr(views[0], attr_name):
            return [getattr(view, attr_name) for view in views]
        return [getattr(self._batch, attr_name)] * len(views)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for view in self._views(indices):
            setattr(view, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return [getattr(view, method_name)(*args, **kwargs) for view in self._views(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        # `evaluate_policy` asks this before it trusts info["episode"].
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _views(self, indices: VecEnvIndices) -> list[Any]:
        views = self._batch.envs
        return [views[agent] for agent in self._get_indices(indices)]

    def _finish(self, agent: int, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        if isinstance(observation, np.ndarray):
            observation = self._lay_out(observation[None])[0]
        info["terminal_observation"] = observation
        if info.get("game_over", True):
            score, steps, ticks = self._totals[:, agent].tolist()
            length = info["episode_ticks"]
            if not self._counts_ticks:  # the presses that open a game or a life are steps too
                period = self._batch.settings_of(agent)["decision_period"]
                length = int(steps) + math.ceil((length - ticks) / period)
            info["episode"] = {
                "r": round(info.get("game_score", score), 6),
                "l": length,
                "t": round(time.monotonic() - self._started, 6),
            }
            if self._log is not None:
                self._log.write_row(info["episode"])
            self._totals[:, agent] = 0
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


def _split(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """A dictionary for each agent, from a batch's info."""
    infos = _rows(info, count)
    for own in infos:
        if "tick_rewards" in own and "ticks" in own:
            own["tick_rewards"] = own["tick_rewards"][: own["ticks"]]
    return infos


def _rows(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """An agent gets only the keys that Gymnasium's masks say it has."""
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, values in info.items():
        if f"_{name}" in info and name not in ("final_obs", "final_info"):
            if isinstance(values, dict):
                values = _rows(values, count)
            elif values.ndim == 1:
                values = values.tolist()
            for agent in np.flatnonzero(info[f"_{name}"]).tolist():
                rows[agent][name] = values[agent]
    return rows
