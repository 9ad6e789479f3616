"""Policies that learn nothing, to show what a score is worth."""

import copy
from typing import Any

import gymnasium
import numpy as np

import tickwire
from tickwire.sweep._batches import batched, unbatched
from tickwire.sweep._learners.spaces import spaces
from tickwire.sweep._parsing import parse_values
from tickwire.sweep._training import Policy
from tickwire.sweep._validation import require_known


def random(env: tickwire.Env | tickwire.VectorEnv, rng: np.random.Generator) -> Policy:
    space = copy.deepcopy(spaces(env)[1])
    space.seed(int(rng.integers(2**63)))

    def policy(observations: Any) -> Any:
        actions = batched([space.sample() for _ in unbatched(observations)])
        # A bare tuple would be taken for actions, periods and delays.
        return (actions,) if isinstance(actions, tuple) else actions

    return policy


def constant(name: str, env: tickwire.Env | tickwire.VectorEnv, _: np.random.Generator) -> Policy:
    """Always the action `name`: a name or a number, or the numbers of a continuous action."""
    space = spaces(env)[1]
    name = name.strip()
    if isinstance(space, gymnasium.spaces.Discrete):
        names = [action.upper() for action in env.action_names]
        numbers = [str(number) for number in range(space.start, space.start + space.n)]
        require_known([name.upper()], [*names, *numbers], f"an action of {env.env_id}")
        action = np.array(int(name) if name in numbers else space.start + names.index(name.upper()))
    else:
        try:
            action = np.array(parse_values("constant", name), space.dtype)
            action = action.reshape(space.shape or ())
        except ValueError:
            action = np.empty(0, space.dtype)
        if not space.contains(action):
            raise tickwire.InvalidRequest(f"constant:{name} must give numbers in {space}")
    return lambda observations: np.repeat(action[None], len(unbatched(observations)), 0)
