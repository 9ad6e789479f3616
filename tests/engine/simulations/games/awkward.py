"""A Gymnasium environment that counts its steps, can be slow, and cannot draw."""

import os
import signal
import time
from pathlib import Path

import gymnasium
import numpy as np


class Awkward(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    observation_space = gymnasium.spaces.Box(0, 1000, (1,), np.int64)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        signal.signal(signal.SIGUSR2, signal.SIG_DFL)  # only the main thread may
        gate = Path(os.environ.get("AWKWARD_GATE", ""))
        if gate.is_file():
            gate.write_text("waiting")
        while gate.is_file():
            time.sleep(0.02)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.array([0]), {}

    def step(self, action):
        time.sleep(0.01 * action)
        self.steps += 1
        return np.array([self.steps]), 0.0, False, False, {}

    def render(self):
        raise RuntimeError("no display")


gymnasium.register("Awkward-v0", Awkward)
