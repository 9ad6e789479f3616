"""Turns a simulation's frames into observations: which are pooled, and which are stacked."""

import numpy as np

from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import Rows
from tickwire_engine.sensor.stacks import FrameRings
from tickwire_engine.simulations.simulation import Simulation, State


class Sensor:
    """Keeps a shard's stacks up to date. Its `Agents` owns it, and `Episodes` says when to look."""

    def __init__(
        self, simulation: Simulation, stacks: FrameRings, options: EffectiveOptions
    ) -> None:
        self.stacks = stacks
        self.ticks_shown = stacks.depth if options.stack_over == "ticks" else 0
        self._simulation = simulation
        self._pools = options.max_pool
        self._pads_with_zeros = options.stack_padding == "zero"

    def at_opening(self, agents: np.ndarray) -> None:
        stacks = self.stacks
        if self._pads_with_zeros:
            stacks.fill(agents, 0)
        slots = self._add(agents, None)
        if stacks.depth > 1 and not self._pads_with_zeros:
            stacks.fill(agents, stacks.frames[slots])

    def after_tick(self, agents: np.ndarray) -> None:
        self._add(agents, None)

    def at_decision(self, rows: Rows, ticks: np.ndarray, ended: np.ndarray) -> None:
        if not self.ticks_shown:
            self._add(rows, (ticks > 1) & ~ended if self._pools else None)

    def frames_added(self, ticks: np.ndarray) -> np.ndarray | int:
        """How many frames of each stack are new after a step of these ticks."""
        return np.minimum(ticks, self.ticks_shown) if self.ticks_shown else 1

    def observations(self, rows: Rows) -> np.ndarray:
        """Whole stacks. Without the option `stack`, they are one frame deep."""
        return self.stacks.last(rows, self.stacks.depth)

    def save(self, agents: np.ndarray) -> State:
        return {"stack": self.observations(agents)}

    def load(self, agents: np.ndarray, state: State) -> None:
        self.stacks.replace(agents, state["stack"])

    def _add(self, rows: Rows, pooled: np.ndarray | None) -> np.ndarray:
        slots = self.stacks.turn(rows)
        if len(slots):
            self._simulation.write_frames(rows, pooled, self.stacks.frames, slots)
        return slots
