"""EnvPool's Gymnasium interface."""

from typing import Any

import gymnasium
import numpy as np

import tickwire
from tickwire.envpool._pool import PoolBase, State


class Pool(PoolBase, gymnasium.vector.VectorEnv, gymnasium.Env):  # type: ignore[misc]
    """A batch with EnvPool's info keys. As there, its spaces are those of one agent."""

    is_vector_env = True

    def __init__(self, task_id: str, num_envs: int = 1, **arguments: Any) -> None:
        super().__init__(task_id, num_envs, **arguments)
        self.metadata = self.vector_env.metadata
        self.observation_space = self.single_observation_space = self.spec.observation_space
        self.action_space = self.single_action_space = self.spec.action_space

    def reset(
        self, env_id: Any = None, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start new games. Unlike EnvPool, which warns and drops a `seed`, this uses it."""
        options = dict(options or {})
        if (mask := options.pop("reset_mask", None)) is not None:
            if env_id is not None:
                raise tickwire.InvalidRequest("give env_id or options['reset_mask'], not both")
            if np.shape(mask) != (self.num_envs,) or not np.any(mask):
                raise tickwire.InvalidRequest(
                    f"reset_mask must be {self.num_envs} booleans, of which at least one is True"
                )
            env_id = np.flatnonzero(mask)
        observations, *_, info = self.convert(self._reset(env_id, seed, options))
        return observations, info

    def convert(self, state: State) -> tuple[Any, ...]:
        info = {key[5:]: values for key, values in state.items() if key.startswith("info:")}
        info["players"] = {"env_id": info.pop("players.env_id")}
        info["elapsed_step"] = state["elapsed_step"]
        return state["obs"], state["reward"], state["done"] & ~state["trunc"], state["trunc"], info

    def close_extras(self, **_: Any) -> None:
        self._close()
