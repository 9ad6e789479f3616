"""Turns a simulation's frames into observations: pooled, resized and stacked."""

import numpy as np

from tickwire._shared.frames import FrameStacks
from tickwire._shared.rows import Rows, any_true
from tickwire_server.options import EffectiveOptions
from tickwire_server.simulations.simulation import Bounds, Simulation, State

_NO_FRAMES = np.zeros(0, np.uint8)


def frame_shape(raw: Bounds, options: EffectiveOptions) -> tuple[int, ...]:
    if options.screen_size is None:
        return raw.shape
    width, height = options.screen_size
    return (height, width, *raw.shape[2:])


def load_libraries(raw: Bounds, options: EffectiveOptions) -> None:
    """Do the slow part of making a Sensor ahead. The first resizer of a process takes a second."""
    if options.screen_size is not None:
        from tickwire_server.sensor.resizer import Resizer

        Resizer(1, raw.shape, options.screen_size)


class Sensor:
    def __init__(self, simulation: Simulation, raw: Bounds, options: EffectiveOptions) -> None:
        agents = len(simulation.agents)
        self._simulation = simulation
        self.every_tick = options.stack_over == "ticks"
        self.last_two_ticks = options.max_pool and not self.every_tick
        self._pads_with_zeros = options.stack_padding == "zero"
        self.stacks = FrameStacks(
            agents, options.stack or 1, frame_shape(raw, options), raw.low.dtype
        )
        self._tick_before = _NO_FRAMES
        self._resizer = None
        if options.screen_size is not None:
            from tickwire_server.sensor.resizer import Resizer  # slow to import

            self._resizer = Resizer(agents, raw.shape, options.screen_size)

    def at_opening(self, agents: np.ndarray) -> None:
        frames = self._unpooled(agents)
        if self._pads_with_zeros:
            self.stacks.replace(agents, np.zeros((), frames.dtype))
            self.stacks.push(agents, frames)
        else:
            self.stacks.replace(agents, frames[:, None])

    def after_tick(self, agents: np.ndarray) -> None:
        if len(agents):
            self.stacks.push(agents, self._unpooled(agents))

    def before_last_tick(self, rows: Rows) -> None:
        self._tick_before = self._simulation.frames(rows)

    def at_decision(self, rows: Rows, ticks: np.ndarray, ended: np.ndarray) -> None:
        if self.every_tick:
            return
        frames = self._simulation.frames(rows)
        before = frames
        if self.last_two_ticks:
            before, self._tick_before = self._tick_before, _NO_FRAMES
            if any_true(ended) or min(ticks.tolist()) < 2:
                unpooled = ended | (ticks < 2)
                before[unpooled] = frames[unpooled]
        self.stacks.push(rows, self._processed(rows, frames, before))

    def frames_added(self, ticks: np.ndarray) -> np.ndarray | int:
        """How many frames of each stack are new after a step of these ticks."""
        return np.minimum(ticks, self.stacks.depth) if self.every_tick else 1

    def observations(self, rows: Rows) -> np.ndarray:
        """Whole stacks. Without the option `stack`, they are one frame deep."""
        return self.stacks.last(rows, self.stacks.depth)

    def save(self, agents: np.ndarray) -> State:
        return {"stack": self.observations(agents)}

    def load(self, agents: np.ndarray, state: State) -> None:
        self.stacks.replace(agents, state["stack"])

    def _processed(self, rows: Rows, frames: np.ndarray, before: np.ndarray) -> np.ndarray:
        """To leave a frame unpooled, give it as the one before too."""
        if self._resizer is None:
            return frames if before is frames else np.maximum(frames, before, out=frames)
        return self._resizer.resize(rows, frames, before, self._simulation.palette)

    def _unpooled(self, agents: np.ndarray) -> np.ndarray:
        frames = self._simulation.frames(agents)
        return self._processed(agents, frames, frames)
