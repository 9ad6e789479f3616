"""The client's copy of each agent's stack, kept in step from the frames that the server sends."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from tickwire._shared.frames import unpack_block
from tickwire._shared.rows import Rows, any_true


class Frames(NamedTuple):
    """What the message `Frames` holds for one step. `sizes` is None unless they are deltas."""

    counts: np.ndarray
    replace: np.ndarray
    sizes: np.ndarray | None
    data: memoryview


class StackMirror:
    """The last frames of a session's agents, in a ring for each. An `OutcomeReader` owns it.

    The caller may write to the observations that it gets, so these have to be a copy.
    """

    def __init__(self, agents: int, shape: tuple[int, ...], dtype: np.dtype, stacked: bool) -> None:
        self._depth = depth = shape[0] if stacked else 1
        self._shape, self._dtype = (-1, *shape), dtype
        self.frame_bytes = math.prod(shape) * dtype.itemsize // depth
        self._rings = np.zeros((agents * depth, self.frame_bytes), np.uint8)
        # For each slot of the rings: the slot that is written after it, and its agent's slots from
        # the oldest frame to the newest, when it holds the newest.
        slots = np.arange(agents * depth)[:, None]
        self._in_order = slots - slots % depth + (slots + 1 + np.arange(depth)) % depth
        self._next = self._in_order[:, 0].copy()
        self._newest = np.arange(agents) * depth
        self._write: tuple[Hashable, np.ndarray, np.ndarray, np.ndarray] | None = None

    def apply(self, key: Hashable, rows: Rows, frames: Frames) -> np.ndarray:
        """Returns whole observations. Raises ValueError, before any change, for bad frames.

        After an interruption, call it again with the same key: the frames are added only once.
        """
        if self._write is None or self._write[0] != key:
            self._write = key, *self._plan(self._newest[rows], frames)
        _, slots, new_frames, newest = self._write
        self._rings[slots] = new_frames
        self._newest[rows] = newest
        stacks = self._rings.take(self._in_order.take(newest, 0), 0)
        return stacks.view(self._dtype).reshape(self._shape)

    def _plan(
        self, newest: np.ndarray, frames: Frames
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The slots to write, the frames for them, and each agent's newest slot afterwards."""
        counts = frames.counts.tolist()
        if not len(counts) == len(frames.replace) == len(newest):
            raise ValueError("the counts of frames do not fit the agents")
        if counts.count(1) == len(counts):
            slots = after = self._next.take(newest)
        elif 1 <= min(counts) <= max(counts) <= self._depth:
            # A whole stack of frames pushes out all the old ones, so replacing needs no rule.
            slots = self._in_order[newest][np.arange(self._depth) < frames.counts[:, None]]
            after = self._in_order[newest, frames.counts - 1]
        else:
            raise ValueError("the counts of frames do not fit the stacks")
        if frames.sizes is not None:
            return slots, self._undo_delta(newest, frames, frames.sizes.tolist()), after
        if len(frames.data) != len(slots) * self.frame_bytes:
            raise ValueError("the frames do not add up to their counts")
        return slots, np.ndarray((len(slots), self.frame_bytes), np.uint8, frames.data), after

    def _undo_delta(self, newest: np.ndarray, frames: Frames, sizes: list[int]) -> np.ndarray:
        counts, replace, _, data = frames
        if len(sizes) != len(counts) or min(sizes) < 1 or sum(sizes) != len(data):
            raise ValueError("the blocks do not add up to their sizes")
        bases = self._rings.take(newest, 0)
        if any_true(replace):
            bases[replace] = 0
        blocks, start = [], 0
        for count, size in zip(counts.tolist(), sizes, strict=True):
            blocks.append(unpack_block(data[start : start + size], count * self.frame_bytes))
            start += size
        changes = np.frombuffer(bytearray().join(blocks), np.uint8).reshape(-1, self.frame_bytes)
        if len(changes) == len(bases):
            return np.bitwise_xor(changes, bases, out=changes)
        starts = counts.cumsum() - counts
        changes[starts] ^= bases
        for nth in range(1, counts.max()):
            later = starts[counts > nth] + nth
            changes[later] ^= changes[later - 1]
        return changes
