"""A whole new game: stay or walk along a corridor, whose end is five paces away."""

import numpy as np
from gymnasium.spaces import Discrete

from tickwire_engine.simulations.simulation import Bounds, Description, Entry, Simulation, Spec

LENGTH = 5


class Corridor(Simulation):
    SPEC = Spec(family="corridor", max_agents=10)

    def __init__(self, game, options, agents, threads):
        super().__init__(game, options, agents, threads)
        self.place = np.zeros(agents, np.int32)

    @classmethod
    def ids(cls):
        defaults = {"decision_period": 1, "max_episode_ticks": 50}
        return {"Corridor-v0": Entry(cls.game("Corridor"), defaults)}

    @classmethod
    def describe(cls, game, options):
        frame = Bounds((1,), np.array(0, "i4"), np.array(LENGTH, "i4"))
        return Description(
            frame,
            Discrete(2),
            ticks_per_second=1,
            picture_shape=None,
            action_names=("STAY", "WALK"),
        )

    def reset(self, agents, options):
        self.place[agents] = 0
        self._settle(agents, 0, False)
        return ()

    def advance(self, agents, actions, ticks, stop_on, look):
        left = (self.tick_limits - self.episode_ticks)[agents]
        ticks = np.minimum(ticks, left) * ~self.ended[agents]
        paces = np.minimum(ticks, LENGTH - self.place[agents]) * (actions == 1)
        self.place[agents] += paces
        ran = np.where(actions == 1, paces, ticks)
        self._settle(agents, self.episode_ticks[agents] + ran, self.place[agents] == LENGTH)
        self.rewards[agents], self.ticks_run[agents] = paces, ran
        return ()

    def write_frames(self, agents, pooled, out, slots):
        out[slots, 0] = self.place[agents]
        return ()

    def info(self, agents):
        return {"paces_left": LENGTH - self.place[agents]}

    def save(self, agents):
        return super().save(agents) | {"place": self.place[agents]}

    def load(self, agents, state):
        super().load(agents, state)
        self.place[agents] = state["place"]
