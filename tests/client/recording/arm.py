"""An environment with nested spaces, a keyword and reset options. Importing this registers it."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple


class Arm(gymnasium.Env):
    observation_space = Dict(
        {"tip": Box(-np.inf, np.inf, (2,), np.float64), "grip": Tuple([Discrete(3, start=1)] * 2)}
    )
    action_space = Dict({"push": Box(-1, 1, (2,)), "hand": MultiDiscrete([3, 3])})

    def __init__(self, gain=1.0):
        self.gain = gain

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tip = self.np_random.random(2) + (options or {}).get("goal", {}).pop("offset", 0)
        return {"tip": self.tip, "grip": (1, 1)}, {"opened": True}

    def step(self, action):
        self.tip = self.tip + action["push"] / 3 * self.gain
        observation = {"tip": self.tip, "grip": tuple(action["hand"] + 1)}
        return observation, self.tip[0], bool(self.tip[1] > 1), False, {"far": {"x": self.tip[0]}}


gymnasium.register("Arm-v0", Arm, max_episode_steps=6)
