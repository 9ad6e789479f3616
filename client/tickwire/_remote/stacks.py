"""The client's copy of each agent's stack, kept in step from the frames that the server sends."""

import math
from typing import NamedTuple

import numpy as np

from tickwire_engine import delta
from tickwire_engine.rows import Rows


class Frames(NamedTuple):
    """What the message `Frames` holds. `sizes` is None unless they are deltas."""

    counts: np.ndarray
    replace: np.ndarray
    sizes: np.ndarray | None
    data: memoryview


class _Write(NamedTuple):
    """A change to the rings, worked out beforehand so that it is safe to make twice."""

    slots: np.ndarray
    frames: np.ndarray
    newest: np.ndarray  # each agent's newest slot afterwards
    stacks: np.ndarray | None = None  # for a rollout, those of all its steps


class StackMirror:
    """The last frames of a session's agents, in a ring for each. An `OutcomeReader` owns it.

    The caller may write to the observations that it gets, so these have to be a copy.
    """

    def __init__(self, agents: int, shape: tuple[int, ...], dtype: np.dtype, stacked: bool) -> None:
        self._depth = depth = shape[0] if stacked else 1
        self._shape, self._dtype = (-1, *shape), dtype
        self._frame_bytes = math.prod(shape) * dtype.itemsize // depth
        self._rings = np.zeros((agents * depth, self._frame_bytes), np.uint8)
        # For each slot of the rings: the slot that is written after it, and its agent's slots from
        # the oldest frame to the newest, when it holds the newest.
        slots = np.arange(agents * depth)[:, None]
        self._in_order = slots - slots % depth + (slots + 1 + np.arange(depth)) % depth
        self._next = self._in_order[:, 0].copy()
        self._newest = np.arange(agents) * depth
        self._last_write: tuple[int, _Write] | None = None

    def apply(self, tag: int, rows: Rows, frames: Frames, steps: int = 1) -> np.ndarray:
        """Returns whole observations. Raises ValueError, before any change, for bad frames.

        After an interruption, call it again with the same tag: the frames are added only once.
        """
        if self._last_write is None or self._last_write[0] != tag:
            newest = self._newest[rows]
            new = self._unpack(frames, steps * len(newest), newest)
            plan = self._plan_step if steps == 1 else self._plan_rollout
            self._last_write = tag, plan(newest, frames, new)
        slots, new, newest, stacks = self._last_write[1]
        self._rings[slots] = new
        self._newest[rows] = newest
        if stacks is None:
            stacks = self._rings.take(self._in_order.take(newest, 0), 0)
        return stacks.view(self._dtype).reshape(self._shape)

    def _unpack(self, frames: Frames, entries: int, newest: np.ndarray) -> np.ndarray:
        """A row of bytes for each frame."""
        counts, data = frames.counts.tolist(), frames.data
        if not len(counts) == len(frames.replace) == entries:
            raise ValueError("the counts of frames do not fit the agents")
        if not 1 <= min(counts) <= max(counts) <= self._depth:
            raise ValueError("the counts of frames do not fit the stacks")
        if frames.sizes is not None:
            if [each.dtype for each in frames[:3]] != [np.int32, bool, np.int32]:  # type: ignore[union-attr]
                raise ValueError("the lists of the frames have the wrong types")
            sizes = frames.sizes.tolist()
            if len(sizes) != entries or min(sizes) < 1 or sum(sizes) != len(data):
                raise ValueError("the blocks do not add up to their sizes")
            return delta.decode(
                data, frames.sizes, frames.counts, frames.replace, self._rings, newest
            )
        if len(data) != (total := sum(counts)) * self._frame_bytes:
            raise ValueError("the frames do not add up to their counts")
        return np.ndarray((total, self._frame_bytes), np.uint8, data)

    def _plan_step(self, newest: np.ndarray, frames: Frames, new: np.ndarray) -> _Write:
        counts = frames.counts
        if len(new) == len(newest):
            slots = self._next.take(newest)
            return _Write(slots, new, slots)
        # A whole stack of frames pushes out all the old ones, so replacing needs no rule.
        slots = self._in_order[newest][np.arange(self._depth) < counts[:, None]]
        return _Write(slots, new, self._in_order[newest, counts - 1])

    def _plan_rollout(self, newest: np.ndarray, frames: Frames, new: np.ndarray) -> _Write:
        """Line up each agent's old and new frames. Every stack is a stretch of that line."""
        depth, agents, counts = self._depth, len(newest), frames.counts
        slots = self._in_order[newest].ravel()
        pool = np.concatenate([self._rings[slots], new])
        owners = np.arange(agents + len(counts)) % agents
        lengths = np.concatenate([np.full(agents, depth), counts])
        line = owners.repeat(lengths).argsort(kind="stable")  # of places in the pool
        place_in_line = line.argsort()
        ends = lengths.cumsum()[agents:]
        stacks = pool.take(line[place_in_line[ends - 1, None] + np.arange(1 - depth, 1)], 0)
        return _Write(slots, stacks[-agents:].reshape(len(slots), -1), newest.copy(), stacks)
