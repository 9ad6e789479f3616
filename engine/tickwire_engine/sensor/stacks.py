"""Each agent's last frames, in a ring, so that a new frame moves none of the others."""

import ctypes

import numpy as np


class FrameRings:
    """The stacks of a batch. core/stacks.h works on the same memory, through `address`."""

    def __init__(self, agents: int, depth: int, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.depth = depth
        self._rings = np.zeros((agents, depth, *shape), dtype)
        self.frames = self._rings.reshape(agents * depth, *shape)  # slots index this
        self._newest = np.zeros(agents, np.intp)
        positions = np.arange(depth)
        self._oldest_first = (positions[:, None] + positions + 1) % depth
        fields = self.frames.ctypes.data, self._newest.ctypes.data, self.frames[:1].nbytes, depth
        self._struct = (ctypes.c_size_t * 4)(*fields)
        self.address = ctypes.addressof(self._struct)

    def push(self, agents: np.ndarray) -> np.ndarray:
        """Give up each oldest frame, and return its slot for the caller to fill with the newest."""
        if self.depth > 1:
            self._newest[agents] = (self._newest[agents] + 1) % self.depth
        return self.newest_slots(agents)

    def newest_slots(self, agents: np.ndarray) -> np.ndarray:
        return agents if self.depth == 1 else agents * self.depth + self._newest[agents]

    def stacks(self, agents: np.ndarray) -> np.ndarray:
        """A new array of each agent's frames, oldest first."""
        if self.depth == 1:
            return self._rings.take(agents, axis=0)
        return self.frames.take(self._slots(agents), axis=0)

    def copy_stacks(self, agents: np.ndarray, out: np.ndarray) -> None:
        """As `stacks`, into `out`. In its default mode, numpy would copy through a buffer."""
        self.frames.take(self._slots(agents), axis=0, out=out, mode="clip")

    def replace(self, agents: np.ndarray, stacks: np.ndarray) -> None:
        """Set whole stacks, oldest frame first."""
        self.frames[self._slots(agents)] = stacks

    def fill(self, agents: np.ndarray, frames: np.ndarray | int) -> None:
        """Put each agent's frame, or one value, in every slot of its ring."""
        self._rings[agents] = frames if isinstance(frames, int) else frames[:, None]

    def _slots(self, agents: np.ndarray) -> np.ndarray:
        slots: np.ndarray = agents[:, None] * self.depth + self._oldest_first[self._newest[agents]]
        return slots
