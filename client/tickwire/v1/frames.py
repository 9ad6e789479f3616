"""The delta encoding that keeps a client's copy of the stacks in step."""

import lz4.block
import numpy as np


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
