"""Stacks of frames, and the delta encoding that keeps a client's copy of them in step."""

import math

import lz4.block
import numpy as np

from tickwire._shared.rows import Rows


class FrameStacks:
    """The last `depth` frames of each agent, in rings, so that a push moves only one frame."""

    def __init__(self, agents: int, depth: int, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.depth = depth
        self.shape = shape
        self.dtype = dtype
        self.frame_bytes = math.prod(shape) * dtype.itemsize
        self._frames = np.zeros((agents * depth, *shape), dtype)
        self._ring_start = np.arange(agents) * depth
        self._newest = np.zeros(agents, np.intp)
        slots = np.arange(depth)
        self._next = (slots + 1) % depth
        self._oldest_first = (slots[:, None] + slots + 1) % depth

    def push(self, rows: Rows, frames: np.ndarray) -> None:
        if self.depth == 1:
            self._frames[rows] = frames
            return
        self._newest[rows] = newest = self._next[self._newest[rows]]
        self._frames[self._ring_start[rows] + newest] = frames

    def replace(self, rows: Rows, stacks: np.ndarray) -> None:
        """Set whole stacks, oldest frame first. They broadcast along the stack's axis."""
        self._frames.reshape(-1, self.depth, *self.shape)[rows] = stacks
        self._newest[rows] = self.depth - 1

    def last(self, rows: Rows, count: int) -> np.ndarray:
        """A new array of each agent's last `count` frames, oldest first."""
        if self.depth == 1:
            return self._frames[rows, None].copy()
        slots = self._oldest_first[self._newest[rows], self.depth - count :]
        return self._frames.take(slots + self._ring_start[rows, None], axis=0)


def encode_deltas(frames: np.ndarray, counts: np.ndarray, bases: np.ndarray) -> list[bytes]:
    """Each agent's block, of the last `counts` of its frames.

    `frames` is bytes of shape (agents, frames, frame), and `bases` has the frame before those sent.
    """
    most = frames.shape[1]
    if most == 1:
        return [lz4.block.compress(each, store_size=False) for each in frames[:, 0] ^ bases]
    changes = np.empty_like(frames)
    np.bitwise_xor(frames[:, 1:], frames[:, :-1], out=changes[:, 1:])
    firsts = np.arange(len(frames)), most - counts
    changes[firsts] = frames[firsts] ^ bases
    pieces = (each[first:] for each, first in zip(changes, firsts[1].tolist(), strict=True))
    return [lz4.block.compress(piece, store_size=False) for piece in pieces]


def longest_delta(size: int) -> int:
    """The most that LZ4 can make of `size` bytes."""
    return size + size // 255 + 16


def unpack_block(block: bytes | memoryview, size: int) -> bytes:
    """Undo LZ4. Raises ValueError unless the block holds exactly `size` bytes."""
    try:
        data: bytes = lz4.block.decompress(block, uncompressed_size=size)
    except lz4.block.LZ4BlockError as error:
        raise ValueError(f"a block does not unpack to {size} bytes") from error
    if len(data) != size:
        raise ValueError(f"a block unpacks to {len(data)} bytes, not {size}")
    return data
