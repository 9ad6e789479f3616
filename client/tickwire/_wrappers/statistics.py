"""True scores, where `episodic_life` and `clip_reward` hide them from a sum of rewards."""

import time
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from tickwire_engine.errors import InvalidRequest


def record_game_statistics(env: Any) -> Any:
    """Wrap an Atari environment or batch, in place of Gymnasium's `RecordEpisodeStatistics`.

    When a game ends, `info["episode"]` has its unclipped score over all lives, `r`, its ticks,
    `l`, and its seconds, `t`. A batch marks those agents in `info["_episode"]`.
    """
    if getattr(env.unwrapped, "family", None) != "atari":
        raise InvalidRequest(
            "record_game_statistics is for Tickwire's Atari games; "
            "elsewhere, Gymnasium's RecordEpisodeStatistics gives the true score"
        )
    return BatchGameStatistics(env) if isinstance(env, VectorEnv) else GameStatistics(env)


class GameStatistics(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """`record_game_statistics` over one environment."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._began = time.perf_counter()

    def step(
        self, action: Any, *more: Any, **named: Any
    ) -> tuple[Any, SupportsFloat, Any, Any, Any]:
        observation, reward, terminated, truncated, info = self.env.step(action, *more, **named)
        if info["game_over"]:
            began, self._began = self._began, time.perf_counter()
            seconds = round(self._began - began, 6)
            info["episode"] = {"r": info["game_score"], "l": info["episode_ticks"], "t": seconds}
        return observation, reward, terminated, truncated, info


class BatchGameStatistics(VectorWrapper):
    """`record_game_statistics` over a batch."""

    def __init__(self, envs: VectorEnv) -> None:
        super().__init__(envs)
        self._same_step = envs.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
        self._began = np.full(envs.num_envs, time.perf_counter())

    def step(self, actions: Any, *more: Any, **named: Any) -> tuple[Any, Any, Any, Any, Any]:
        observations, rewards, terminated, truncated, info = self.env.step(actions, *more, **named)
        last = info.get("final_info") if self._same_step else info
        if last is not None and (over := last["game_over"] & (terminated | truncated)).any():
            agents = np.asarray(info.get("env_id", np.arange(self.num_envs)))
            now = time.perf_counter()
            info["episode"] = {
                "r": np.where(over, last["game_score"], 0.0),
                "l": np.where(over, last["episode_ticks"], 0),
                "t": np.where(over, np.round(now - self._began[agents], 6), 0.0),
            }
            info["_episode"] = over
            self._began[agents[over]] = now
        return observations, rewards, terminated, truncated, info
