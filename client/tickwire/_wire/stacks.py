"""The client's copy of each agent's stack, kept in step from the frames that the server sends."""

import numpy as np

from tickwire._shared.frames import FrameStacks, unpack_block
from tickwire._shared.rows import Rows, all_ones, any_true
from tickwire.v1.outcome_pb2 import Frames
from tickwire.v1.tensor import unpack


class StackMirror:
    def __init__(self, agents: int, shape: tuple[int, ...], dtype: np.dtype, stacked: bool) -> None:
        depth, frame = (shape[0], shape[1:]) if stacked else (1, shape)
        self._stacks = FrameStacks(agents, depth, frame, dtype)
        self._agents = np.arange(agents)
        self._shape = shape

    def adopt(self, rows: Rows, observations: np.ndarray) -> None:
        self._stacks.replace(
            rows, observations.reshape(-1, self._stacks.depth, *self._stacks.shape)
        )

    def apply(self, rows: Rows, message: Frames) -> np.ndarray:
        """Returns whole observations. Raises ValueError, before any change, for a bad message."""
        stacks, agents = self._stacks, self._agents[rows]
        counts, replace, sizes = (_column(message, name) for name in ("counts", "replace", "sizes"))
        fits = len(counts) == len(replace) == len(agents)
        least, most = (1, 1) if all_ones(counts) else (counts.min(), counts.max())
        if not (fits and least >= 1 and most <= stacks.depth):
            raise ValueError("the counts of frames do not fit the agents and their stacks")
        if len(sizes):
            data = self._undo_delta(rows, message.data, counts, replace, sizes)
        else:
            data = np.frombuffer(message.data, np.uint8)
        frames = data.view(stacks.dtype).reshape(-1, *stacks.shape)
        if len(frames) != (len(agents) if most == 1 else counts.sum()):
            raise ValueError("the frames do not add up to their counts")
        # A whole stack of frames pushes out all the old ones, so replacing needs no rule.
        if most == 1:
            stacks.push(rows, frames)
        else:
            starts = counts.cumsum() - counts
            for nth in range(most):
                more = counts > nth
                stacks.push(agents[more], frames[starts[more] + nth])
        return stacks.last(rows, stacks.depth).reshape(-1, *self._shape)

    def _undo_delta(
        self, rows: Rows, data: bytes, counts: np.ndarray, replace: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        lengths = sizes.tolist()
        if len(lengths) != len(counts) or min(lengths) < 1 or sum(lengths) != len(data):
            raise ValueError("the blocks do not add up to their sizes")
        frame_bytes = self._stacks.frame_bytes
        bases = self._stacks.last(rows, 1).reshape(len(counts), -1).view(np.uint8)
        if any_true(replaced := replace.astype(bool)):
            bases[replaced] = 0
        blocks, start = [], 0
        for count, size in zip(counts.tolist(), lengths, strict=True):
            blocks.append(unpack_block(data[start : start + size], count * frame_bytes))
            start += size
        frames = np.frombuffer(bytearray().join(blocks), np.uint8).reshape(-1, frame_bytes)
        if len(frames) == len(bases):
            return np.bitwise_xor(frames, bases, out=frames)
        starts = counts.cumsum() - counts
        frames[starts] ^= bases
        for nth in range(1, counts.max()):
            later = starts[counts > nth] + nth
            frames[later] ^= frames[later - 1]
        return frames


def _column(message: Frames, name: str) -> np.ndarray:
    if name in (tensors := message.tensors):
        return unpack(tensors[name]).astype(np.int32, copy=False).ravel()
    return np.array(getattr(message, name)[:], np.int32)
