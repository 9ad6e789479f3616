"""Gymnasium environments with every standard space, and some that cannot be hosted."""

import copy
import threading

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

EVERY_LEAF = Dict(
    [  # not in the order of their keys
        ("screen", Box(0, 255, (3, 4, 2), np.uint8)),
        ("arm", Tuple([Discrete(3, start=-1), Box(1, 2, (2,), np.float16), Discrete(4)])),
        ("dials", MultiDiscrete([[2, 3], [4, 5]], np.int16, start=[[1, 0], [-2, 0]])),
        ("more", Dict(switches=MultiBinary(3), level=Box(-1, 1, (), np.float32))),
    ]
)
SPACES = {
    "nested": EVERY_LEAF,
    "discrete": Discrete(5, start=-2),
    "multi_discrete": MultiDiscrete([3, 4]),
    "multi_binary": MultiBinary([2, 2]),
    **{name: Box(0, 1, (2,), np.dtype(name).type) for name in ("bool", "uint8")},
    **{
        name: Box(1, 100, (2, 3), np.dtype(name).type)
        for name in ("int8", "int16", "int32", "uint16", "uint32", "uint64", "float16", "float64")
    },
}


class Goal(gymnasium.Env):
    """A point steers to a goal. Like many environments, it reuses its arrays and its info."""

    observation_space = Dict(
        observation=Box(-np.inf, np.inf, (2,), np.float64),
        achieved_goal=Box(-np.inf, np.inf, (2,), np.float64),
        desired_goal=Box(-np.inf, np.inf, (2,), np.float64),
    )
    action_space = Box(-1, 1, (2,), np.float32)

    def __init__(self, reach=0.6):
        self.reach, self.place, self.info = reach, np.zeros(2), {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place[:], self.goal = self.np_random.uniform(-1, 1, (2, 2))
        self.info.clear()
        return self._observation(), self.info

    def step(self, action):
        self.place += 0.3 * action
        reward = self.compute_reward(self.place, self.goal, {})
        self.info.update(is_success=bool(reward == 0), hand={"place": self.place, "name": "left"})
        return self._observation(), reward, self.info["is_success"], False, self.info

    def compute_reward(self, achieved, desired, info):
        return -(np.linalg.norm(achieved - desired, axis=-1) > self.reach).astype(np.float32)

    def _observation(self):
        return {"observation": self.place, "achieved_goal": self.place, "desired_goal": self.goal}


class Echo(gymnasium.Env):
    """Shows the last action as its observation, and in its info what it was given."""

    def __init__(self, space="nested", **keywords):
        self.observation_space = self.action_space = copy.deepcopy(SPACES[space])
        self.keywords = keywords

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample(), {"options": options, "keywords": self.keywords}

    def step(self, action):
        ends = bool(self.np_random.random() < 0.1)
        return action, self.np_random.random(), ends, False, {"action": _described(action)}


def _described(value):
    if isinstance(value, dict):
        return " ".join(f"{key}={_described(value[key])}" for key in sorted(value))
    if isinstance(value, tuple):
        return f"({' '.join(map(_described, value))})"
    return f"{np.asarray(value).dtype}:{np.asarray(value).tolist()}"


class Tactless(Goal):
    def step(self, action):
        info = {"ticks": -1, "kept": 1, "inner": {"lock": threading.Lock(), "kept": 2}}
        return *super().step(action)[:4], info


class SeveralRewards(Goal):
    reward_space = Box(0, 1, (2,))


class Talking(Goal):
    observation_space = Dict(words=Text(5))


class NotAnEnv:
    possible_agents = ("left", "right")


for kind in (Goal, Echo, Tactless, SeveralRewards, Talking, NotAnEnv):
    gymnasium.register(f"{kind.__name__}-v0", kind, max_episode_steps=12, disable_env_checker=True)
