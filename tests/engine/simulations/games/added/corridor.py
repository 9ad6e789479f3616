"""A whole new game: stay or walk along a corridor, whose end is five paces away."""

import numpy as np

from tickwire_engine.simulations.simulation import Bounds, Description, Entry, Simulation, Spec

LENGTH = 5


class Corridor(Simulation):
    SPEC = Spec(family="corridor", max_agents=10, info={"paces_left": "i4"})

    def __init__(self, game, options, agents):
        super().__init__(game, options, agents)
        self.place = np.zeros(agents, np.int32)

    @classmethod
    def ids(cls):
        defaults = {"decision_period": 1, "max_episode_ticks": 50}
        return {"Corridor-v0": Entry(cls.game("Corridor"), defaults)}

    @classmethod
    def describe(cls, game, options):
        frame = Bounds((1,), np.array(0, "i4"), np.array(LENGTH, "i4"))
        return Description(frame, ("STAY", "WALK"), ticks_per_second=1, picture_shape=None)

    def reset(self, agents, options):
        self.place[agents] = 0
        self._settle(agents, 0, False)

    def advance(self, rows, actions, ticks, stop_on):
        ticks = np.minimum(ticks, self.max_ticks - self.episode_ticks[rows]) * ~self.ended[rows]
        paces = np.minimum(ticks, LENGTH - self.place[rows]) * (actions == 1)
        self.place[rows] += paces
        ran = np.where(actions == 1, paces, ticks)
        self._settle(rows, self.episode_ticks[rows] + ran, self.place[rows] == LENGTH)
        return paces.astype(float)

    def write_frames(self, rows, pooled, out, slots):
        out[slots, 0] = self.place[rows]

    def info(self, rows):
        return {"paces_left": LENGTH - self.place[rows]}

    def save(self, agents):
        return super().save(agents) | {"place": self.place[agents]}

    def load(self, agents, state):
        super().load(agents, state)
        self.place[agents] = state["place"]
