"""An environment's observations and actions, in the form that ML-Agents expects."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image

import tickwire
from tickwire.mlagents import _protocol_pb2 as protocol
from tickwire.mlagents._teams import teams_of


class Behavior:
    """What ML-Agents calls agents that share a policy. Live play and demonstrations both use it.

    `teams` has a number for each player of a world; by default, the game's own.
    """

    def __init__(
        self,
        env: tickwire.Env | tickwire.VectorEnv,
        name: str | None = None,
        teams: Sequence[int] | None = None,
    ) -> None:
        # The trainer names folders after a behaviour, so the id's namespace has to go.
        self._name = name or env.env_id.rpartition("/")[2].rpartition(":")[2]
        self.teams = teams_of(env.env_id, getattr(env, "num_players", 1), teams)
        self._stacked = bool(env.options.get("stack"))
        self._observations = getattr(env, "single_observation_space", env.observation_space)
        self._actions: Any = getattr(env, "single_action_space", env.action_space)
        # For discrete actions, how many choices each branch has, and the first of them.
        self._branches = self._first_choices = np.zeros(0, int)
        if isinstance(actions := self._actions, spaces.Discrete):
            self._branches, self._first_choices = np.array(actions.n), np.array(actions.start)
        elif isinstance(actions, spaces.MultiDiscrete):
            self._branches, self._first_choices = actions.nvec, actions.start
        elif isinstance(actions, spaces.MultiBinary):
            self._branches, self._first_choices = np.full(actions.shape, 2), np.array(0)
        elif not (isinstance(actions, spaces.Box) and np.issubdtype(actions.dtype, np.floating)):
            raise tickwire.InvalidRequest(
                f"{env.env_id} has the actions {actions}, which ML-Agents cannot choose; wrap it "
                "so that it has Discrete, MultiDiscrete or MultiBinary actions, or a Box of floats"
            )

    def team_of(self, agent: int) -> int:
        return self.teams[agent % len(self.teams)]

    def name_of(self, agent: int) -> str:
        """The trainer gives all teams of one name the same settings, and one policy to train."""
        return f"{self._name}?team={self.team_of(agent)}"

    def spec(self, name: str) -> protocol.BehaviorSpec:
        if sizes := self._branches.ravel().tolist():
            actions = protocol.ActionSpec(num_branches=len(sizes), branch_sizes=sizes)
        else:
            actions = protocol.ActionSpec(num_continuous=spaces.flatdim(self._actions))
        return protocol.BehaviorSpec(name=name, is_training=True, actions=actions)

    def agent_step(
        self,
        agent: int,
        observation: Any,
        reward: float = 0.0,
        terminated: bool = False,
        truncated: bool = False,
    ) -> protocol.AgentStep:
        observations = [self._observation(observation)]
        if (players := len(self.teams)) > 1:
            # All players see the same screen, so a policy must be told which one it is.
            observations.append(_vector(np.eye(players)[agent % players], "player"))
        return protocol.AgentStep(
            id=agent,
            observations=observations,
            reward=reward,
            done=terminated or truncated,
            interrupted=truncated and not terminated,
        )

    def read_actions(self, actions: Sequence[protocol.Action]) -> np.ndarray:
        if self._branches.size:
            choices = np.reshape(
                [action.discrete for action in actions], (-1, *self._actions.shape)
            )
            return choices + self._first_choices
        middle, reach = self._continuous_range()
        values = np.array([action.continuous for action in actions]).reshape(-1, *middle.shape)
        scaled = (middle + reach * values).astype(self._actions.dtype)
        return scaled.clip(self._actions.low, self._actions.high)

    def write_action(self, action: Any) -> protocol.Action:
        if self._branches.size:
            choices = np.ravel(action - self._first_choices).tolist()
            return protocol.Action(discrete=choices, legacy=choices)
        middle, reach = self._continuous_range()
        values = ((action - middle) / reach).ravel().tolist()
        return protocol.Action(continuous=values, legacy=values)

    def _observation(self, observation: Any) -> protocol.Observation:
        if not isinstance(self._observations, spaces.Box):
            return _vector(np.asarray(spaces.flatten(self._observations, observation), float))
        frames = np.asarray(observation) if self._stacked else np.asarray(observation)[None]
        is_screen = frames.dtype == np.uint8 and frames.ndim > 2
        return _visual(frames) if is_screen else _vector(frames)

    def _continuous_range(self) -> tuple[np.ndarray, np.ndarray]:
        """The trainer acts from -1 to 1. That is stretched over each action with two bounds."""
        bounded = self._actions.bounded_below & self._actions.bounded_above
        low = np.where(bounded, self._actions.low, -1.0)
        high = np.where(bounded, self._actions.high, 1.0)
        return (high + low) / 2, (high - low) / 2


def _vector(frames: np.ndarray, name: str = "vector") -> protocol.Observation:
    values = frames / 255 if frames.dtype == np.uint8 else frames
    floats = protocol.Observation.Floats(values=values.ravel().tolist())
    return protocol.Observation(name=name, shape=[frames.size], floats=floats)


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
