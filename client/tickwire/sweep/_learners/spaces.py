"""One agent's spaces, and whether the numpy learners can work with them."""

import gymnasium

import tickwire

_MOST_INPUTS = 2048


def spaces(env: tickwire.Env | tickwire.VectorEnv) -> tuple[gymnasium.Space, gymnasium.Space]:
    """One agent's observations and actions."""
    if isinstance(env, gymnasium.vector.VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def flat_observations(env: tickwire.Env | tickwire.VectorEnv, learner: str) -> gymnasium.spaces.Box:
    space = spaces(env)[0]
    if not isinstance(space, gymnasium.spaces.Box) or space.low.size > _MOST_INPUTS:
        raise tickwire.InvalidRequest(
            f"{learner} takes at most {_MOST_INPUTS} numbers, not observations of shape "
            f"{space.shape}; use the learner ppo with the preset dqn, or the observation ram"
        )
    return gymnasium.spaces.Box(space.low.ravel(), space.high.ravel(), dtype=space.low.dtype.type)


def count_actions(env: tickwire.Env | tickwire.VectorEnv, learner: str) -> int:
    space = spaces(env)[1]
    if not isinstance(space, gymnasium.spaces.Discrete):
        raise tickwire.InvalidRequest(
            f"{learner} needs discrete actions, not {space}; use reinforce or ppo"
        )
    return int(space.n)
