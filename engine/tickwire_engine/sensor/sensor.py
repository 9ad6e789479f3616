"""Turns a simulation's frames into observations: which are pooled, and which are stacked."""

import numpy as np

from tickwire_engine.options import EffectiveOptions
from tickwire_engine.sensor.stacks import FrameRings
from tickwire_engine.simulations.simulation import Bounds, Look, Simulation, State
from tickwire_engine.threads import Slices, Work


class Sensor:
    """Keeps a batch's stacks up to date. `Episodes` tells it when to look."""

    def __init__(self, simulation: Simulation, frame: Bounds, options: EffectiveOptions) -> None:
        depth, self._dtype = options.stack or 1, frame.low.dtype
        self._rings = FrameRings(len(simulation.agents), depth, frame.shape, self._dtype)
        # How many of the last ticks an observation shows, or 0 if it shows only decisions.
        self.ticks_shown = depth if options.stack_over == "ticks" else 0
        self._simulation = simulation
        self._is_stacked = options.stack is not None
        self._shape = (depth, *frame.shape) if self._is_stacked else frame.shape
        self._pools = options.max_pool
        self._pads_with_zeros = options.stack_padding == "zero"
        self._zeros = 0 if frame.padding is None else frame.padding[None]

    def new_look(self, count: int, positions: np.ndarray | None = None) -> Look:
        """With an empty array for that many observations."""
        return Look(self._rings, np.empty((count, *self._shape), self._dtype), positions)

    def at_opening(self, agents: np.ndarray) -> Work[None]:
        rings = self._rings
        if self._pads_with_zeros:
            rings.fill(agents, self._zeros)
        yield from self._add(agents, None)
        if rings.depth > 1 and not self._pads_with_zeros:
            rings.fill(agents, rings.frames[rings.newest_slots(agents)])

    def after_tick(self, agents: np.ndarray) -> Slices:
        return self._add(agents, None)

    def at_decision(
        self, agents: np.ndarray, ticks: np.ndarray, ended: np.ndarray, look: Look
    ) -> Work[None]:
        yield from self.take_frames(agents, ticks, ended)
        self.show(agents, look)

    def take_frames(self, agents: np.ndarray, ticks: np.ndarray, ended: np.ndarray) -> Slices:
        """Add the frame of a decision, which came after these ticks."""
        if self.ticks_shown:
            return ()
        return self._add(agents, (ticks > 1) & ~ended if self._pools else None)

    def show(self, agents: np.ndarray, look: Look) -> None:
        if look.positions is None:
            self._rings.copy_stacks(agents, look.out if self._is_stacked else look.out[:, None])
        else:
            look.out[look.positions] = self.observations(agents)

    def undo_pooling(self, agents: np.ndarray, ended: np.ndarray, look: Look) -> Work[None]:
        """An episode's last frame is not pooled, but the simulation knows only of a game's end."""
        if self._pools:
            agents, rings = agents[ended], self._rings
            slots = rings.newest_slots(agents)
            yield from self._simulation.write_frames(agents, None, rings.frames, slots)
            positions = ended if look.positions is None else look.positions[ended]
            look.out[positions] = self.observations(agents)

    def observations(self, agents: np.ndarray) -> np.ndarray:
        stacks = self._rings.stacks(agents)
        return stacks if self._is_stacked else stacks[:, 0]

    def save(self, agents: np.ndarray) -> State:
        return {"stack": self._rings.stacks(agents)}

    def load(self, agents: np.ndarray, state: State) -> None:
        self._rings.replace(agents, state["stack"])

    def _add(self, agents: np.ndarray, pooled: np.ndarray | None) -> Slices:
        if not len(agents):
            return ()
        slots = self._rings.push(agents)
        return self._simulation.write_frames(agents, pooled, self._rings.frames, slots)
