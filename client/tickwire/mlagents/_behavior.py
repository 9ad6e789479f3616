"""An environment's observations and actions, in the form that ML-Agents expects."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image

import tickwire
from tickwire.mlagents import _protocol_pb2 as protocol


class Behavior:
    """What ML-Agents calls agents that share a policy. Live play and demonstrations both use it."""

    def __init__(self, env: tickwire.Env | tickwire.VectorEnv, name: str | None = None) -> None:
        # The trainer names folders after a behaviour, so the id's namespace has to go.
        self.name = f"{name or env.env_id.rpartition('/')[2]}?team=0"
        self._stacked = bool(env.options.get("stack"))
        self._actions: Any = getattr(env, "single_action_space", env.action_space)

    def spec(self) -> protocol.BehaviorSpec:
        if isinstance(self._actions, spaces.Discrete):
            actions = protocol.ActionSpec(num_branches=1, branch_sizes=[int(self._actions.n)])
        else:
            actions = protocol.ActionSpec(num_continuous=spaces.flatdim(self._actions))
        return protocol.BehaviorSpec(name=self.name, is_training=True, actions=actions)

    def agent_step(
        self,
        agent: int,
        observation: np.ndarray,
        reward: float = 0.0,
        terminated: bool = False,
        truncated: bool = False,
    ) -> protocol.AgentStep:
        frames = observation if self._stacked else observation[None]
        is_screen = frames.dtype == np.uint8 and frames.ndim > 2
        return protocol.AgentStep(
            id=agent,
            observations=[_visual(frames) if is_screen else _vector(frames)],
            reward=reward,
            done=terminated or truncated,
            interrupted=truncated and not terminated,
        )

    def read_actions(self, actions: Sequence[protocol.Action]) -> np.ndarray:
        if isinstance(self._actions, spaces.Discrete):
            return np.array([action.discrete[0] for action in actions])
        middle, reach = self._continuous_range()
        values = np.array([action.continuous for action in actions]).reshape(-1, *middle.shape)
        scaled = (middle + reach * values).astype(self._actions.dtype)
        return scaled.clip(self._actions.low, self._actions.high)

    def write_action(self, action: Any) -> protocol.Action:
        if isinstance(self._actions, spaces.Discrete):
            return protocol.Action(discrete=[int(action)], legacy=[int(action)])
        middle, reach = self._continuous_range()
        values = ((action - middle) / reach).ravel().tolist()
        return protocol.Action(continuous=values, legacy=values)

    def _continuous_range(self) -> tuple[np.ndarray, np.ndarray]:
        """The trainer acts from -1 to 1. That is stretched over each action with two bounds."""
        bounded = self._actions.bounded_below & self._actions.bounded_above
        low = np.where(bounded, self._actions.low, -1.0)
        high = np.where(bounded, self._actions.high, 1.0)
        return (high + low) / 2, (high - low) / 2


def _vector(frames: np.ndarray) -> protocol.Observation:
    values = frames / 255 if frames.dtype == np.uint8 else frames
    floats = protocol.Observation.Floats(values=values.ravel().tolist())
    return protocol.Observation(name="vector", shape=[frames.size], floats=floats)


def _visual(frames: np.ndarray) -> protocol.Observation:
    # As floats, 38 stacks of the dqn preset would pass the trainer's limit on a message.
    # It reads only RGB PNGs, so the channels go three at a time.
    rows, columns = frames.shape[1:3]
    channels = np.moveaxis(frames, 0, 2).reshape(rows, columns, -1)
    count = channels.shape[2]
    padded = np.zeros((rows, columns, count + -count % 3), np.uint8)
    padded[..., :count] = channels
    pngs = io.BytesIO()
    for first in range(0, count, 3):
        Image.fromarray(padded[..., first : first + 3]).save(pngs, "PNG", compress_level=1)
    return protocol.Observation(
        name="screen",
        shape=[count, rows, columns],
        compression=protocol.Observation.PNG,
        pngs=pngs.getvalue(),
        channel_mapping=[*range(count), *[-1] * (-count % 3)],
    )
