"""A batch of worlds for self-play scripts that were written for SuperSuit and the old `gym`."""

from typing import Any

import gymnasium
import numpy as np

from tickwire.vector import make_vec
from tickwire_engine.errors import InvalidRequest

__all__ = ["SelfPlayBatch", "make"]

_DEFAULTS: dict[str, Any] = {"preset": "dqn", "noop_max": 0, "clip_reward": True}


class SelfPlayBatch:
    """`reset` returns observations, and `step` adds rewards, dones and a list of infos.

    An observation has its stack of gray screens on the last axis, and then a plane for each player.
    The agent's own plane is all ones, and the others are zeros. A world's players are done together
    once the last has ended, and the world then starts again in the same step.
    """

    def __init__(self, env_id: str, num_envs: int, **options: Any) -> None:
        options = _DEFAULTS | options
        self.batch = batch = make_vec(env_id, num_envs, autoreset_mode="SameStep", **options)
        settings, players = batch.options, batch.num_players
        if players == 1 or settings["observation"] != "grayscale" or not settings.get("stack"):
            batch.close()
            raise InvalidRequest(
                "tickwire.supersuit stacks gray screens of a game for several players, such as "
                "'atari/pong_v3'; for anything else use tickwire.make_vec"
            )
        depth, *sides = batch.single_observation_space.shape or ()
        self.num_envs = batch.num_envs
        self.single_action_space = self.action_space = batch.single_action_space
        self.single_observation_space = self.observation_space = gymnasium.spaces.Box(
            0, 255, (*sides, depth + players), np.uint8
        )
        own_plane = np.tile(np.eye(players, dtype=np.uint8), (num_envs // players, 1))
        self._planes = np.broadcast_to(own_plane[..., None, None], (num_envs, players, *sides))
        self._steps = np.zeros(num_envs, int)

    def reset(self, seed: int | None = None) -> np.ndarray:
        self._steps[:] = 0
        return self._with_planes(self.batch.reset(seed=seed)[0])

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        """Where an agent is done, `info["episode"]` has its unclipped score and its steps."""
        stacks, rewards, _, _, info = self.batch.step(actions)
        dones, infos = info["first"], list[dict[str, Any]]({} for _ in range(self.num_envs))
        self._steps += 1
        for agent in np.flatnonzero(dones).tolist():
            score = info["final_info"]["game_score"][agent]
            infos[agent]["episode"] = {"r": float(score), "l": int(self._steps[agent])}
        self._steps[dones] = 0
        return self._with_planes(stacks), rewards, dones, infos

    def close(self) -> None:
        self.batch.close()

    def _with_planes(self, stacks: np.ndarray) -> np.ndarray:
        """The result is a view, which costs nothing to a network that moves its channels back."""
        return np.moveaxis(np.concatenate([stacks, self._planes], axis=1), 1, -1)


def make(env_id: str, num_envs: int, **options: Any) -> SelfPlayBatch:
    """The defaults are `preset="dqn"` with clipped rewards and no opening no-ops."""
    return SelfPlayBatch(env_id, num_envs, **options)
