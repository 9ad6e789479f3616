"""Each agent's last frames, in a ring, so that a new frame moves none of the others."""

import numpy as np

from tickwire_engine.rows import Rows


class FrameRings:
    """A view of some agents' rings, in the memory of the session's table.

    A shard's simulation writes each frame into its slot, and the front process builds the reply
    from the same slot.
    """

    def __init__(self, rings: np.ndarray, newest: np.ndarray, agents: slice) -> None:
        """`rings` is (agents, depth, ...), and `newest` each ring's latest position."""
        self.depth = depth = rings.shape[1]
        self.frames = rings.reshape(-1, *rings.shape[2:])  # of all agents; slots index this
        self._rings, self._newest = rings[agents], newest[agents]
        self._first_slot = np.arange(len(rings))[agents] * depth
        positions = np.arange(depth)
        self._next = (positions + 1) % depth
        self._oldest_first = (positions[:, None] + positions + 1) % depth

    def turn(self, rows: Rows) -> np.ndarray:
        """Give up each oldest frame, and return its slot for the caller to fill with the newest."""
        if self.depth == 1:
            return self._first_slot[rows]
        self._newest[rows] = newest = self._next[self._newest[rows]]
        slots: np.ndarray = self._first_slot[rows] + newest
        return slots

    def newest_slots(self, rows: Rows) -> np.ndarray:
        first = self._first_slot[rows]
        return first if self.depth == 1 else first + self._newest[rows]

    def slots(self, rows: Rows, count: int) -> np.ndarray:
        """Where each agent's last `count` frames are, oldest first."""
        positions = self._oldest_first[self._newest[rows], self.depth - count :]
        slots: np.ndarray = self._first_slot[rows, None] + positions
        return slots

    def last(self, rows: Rows, count: int) -> np.ndarray:
        """A new array of each agent's last `count` frames, oldest first."""
        if self.depth == 1:
            return self._rings[rows].copy()
        return self.frames.take(self.slots(rows, count), axis=0)

    def copy_last(self, rows: Rows, source: "FrameRings", source_rows: Rows, count: int) -> None:
        """Set each agent's last `count` frames to those in other rings, without turning these."""
        if count == 1:
            self.frames[self.newest_slots(rows)] = source.frames[source.newest_slots(source_rows)]
        else:
            self.frames[self.slots(rows, count)] = source.last(source_rows, count)

    def replace(self, rows: Rows, stacks: np.ndarray) -> None:
        """Set whole stacks, oldest frame first, without turning the rings."""
        self.frames[self.slots(rows, self.depth)] = stacks

    def fill(self, rows: Rows, frames: np.ndarray | int) -> None:
        """Put each agent's frame, or one value, in every slot of its ring."""
        self._rings[rows] = frames if isinstance(frames, int) else frames[:, None]
