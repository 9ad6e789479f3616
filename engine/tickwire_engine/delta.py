"""The delta encoding of frames, in C. core/delta/delta.c describes the arguments.

Frames are rows of bytes. `counts` and `sizes` are int32, `replace` is bool, and `base_rows` intp.
"""

import ctypes
import functools
from ctypes import c_bool, c_size_t, c_void_p

import numpy as np

from tickwire_engine.library import declare, writable

_SHARED = (c_size_t,) * 3 + (c_void_p,) * 7


@functools.cache
def _library() -> ctypes.CDLL:
    return declare(
        {
            "tw_encode_deltas": (c_size_t, *_SHARED, c_size_t, c_void_p),
            "tw_decode_deltas": (c_bool, *_SHARED, c_void_p),
        }
    )


def encode(
    stacks: np.ndarray,
    counts: np.ndarray,
    replace: np.ndarray,
    bases: np.ndarray,
    base_rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns each block's size, and the blocks. `stacks` is (entries, depth, frame)."""
    entries, depth, frame_bytes = stacks.shape
    size = int(counts.sum()) * frame_bytes
    sizes, data = np.empty(entries, np.int32), np.empty(size + size // 255 + 16 * entries, np.uint8)
    length = _library().tw_encode_deltas(
        *(entries, len(base_rows), frame_bytes, counts.tobytes(), replace.tobytes()),
        *(writable(bases), base_rows.tobytes(), writable(sizes), writable(data)),
        *(writable(stacks), depth, writable(np.empty_like(stacks[0]))),
    )
    return sizes, data[:length]


def decode(
    data: memoryview,
    sizes: np.ndarray,
    counts: np.ndarray,
    replace: np.ndarray,
    bases: np.ndarray,
    base_rows: np.ndarray,
) -> np.ndarray:
    """Returns the frames, or raises ValueError. The caller has checked the counts and sizes."""
    frames = np.empty((int(counts.sum()), bases.shape[1]), np.uint8)
    if not _library().tw_decode_deltas(
        *(len(counts), len(base_rows), bases.shape[1], counts.tobytes(), replace.tobytes()),
        *(writable(bases), base_rows.tobytes(), sizes.tobytes(), bytes(data)),
        *(writable(frames), writable(np.empty_like(base_rows))),
    ):
        raise ValueError("a block does not unpack to its frames")
    return frames
