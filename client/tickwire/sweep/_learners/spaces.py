"""One agent's spaces, and whether the numpy learners can work with them."""

from typing import cast

import gymnasium

import tickwire

_MOST_INPUTS = 2048


def spaces(env: tickwire.Env | tickwire.VectorEnv) -> tuple[gymnasium.Space, gymnasium.Space]:
    """One agent's observations and actions."""
    if isinstance(env, gymnasium.vector.VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def flat_observations(env: tickwire.Env | tickwire.VectorEnv, learner: str) -> gymnasium.spaces.Box:
    """The bounds of the row of numbers that `ArrayPolicy.flatten` makes of an observation."""
    space = spaces(env)[0]
    if (size := gymnasium.spaces.flatdim(space)) > _MOST_INPUTS:
        raise tickwire.InvalidRequest(
            f"{learner} takes at most {_MOST_INPUTS} numbers, not observations of {size:,}; use "
            "the learner ppo with the preset dqn, or the observation ram"
        )
    return cast(gymnasium.spaces.Box, gymnasium.spaces.flatten_space(space))


def require_single_arrays(env: tickwire.Env | tickwire.VectorEnv, learner: str) -> None:
    for space in spaces(env):
        if isinstance(space, gymnasium.spaces.Dict | gymnasium.spaces.Tuple):
            raise tickwire.InvalidRequest(
                f"{learner} cannot work with {space}; use reinforce, or a learner of your own"
            )


def count_actions(env: tickwire.Env | tickwire.VectorEnv, learner: str) -> int:
    space = spaces(env)[1]
    if not isinstance(space, gymnasium.spaces.Discrete):
        others = "reinforce or ppo" if isinstance(space, gymnasium.spaces.Box) else "ppo"
        raise tickwire.InvalidRequest(
            f"{learner} needs discrete actions, not {space}; use {others}, or a learner of your own"
        )
    return int(space.n)
