"""Protobuf's wire format for fields that hold bytes or messages.

The protobuf library copies a large value four times on its way out. As a list of parts, an array
goes from the engine into its reply in one copy.
"""

import asyncio
import io
import math
import mmap
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from tickwire.v1 import varint
from tickwire.v1.tensor import describe
from tickwire.v1.tensor_pb2 import Tensor

Parts = list[bytes | memoryview]
LARGE = 2048  # bytes from which a view of each frame costs less than a copy of them all
HUGE = 16 << 20  # bytes from which copying them would hold up the event loop
_PIECE = 1 << 20
_LENGTH_DELIMITED = 2
_MAP_KEY, _MAP_VALUE = 1, 2


def field(number: int, parts: Parts) -> Parts:
    return [head(number, sum(map(len, parts))), *parts]


def check_memory_for(size: int) -> None:
    """Raises OSError if the process could not allocate that many bytes now."""
    mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()


def _join(parts: Parts) -> bytes:
    """Copies in pieces, between which other threads can run."""
    buffer = io.BytesIO()
    for part in parts:
        for start in range(0, len(part), _PIECE):
            buffer.write(memoryview(part)[start : start + _PIECE])
    return buffer.getvalue()


async def joined(make_parts: Callable[[], Parts], size: int) -> bytes:
    """Builds a reply of about that size: a huge one in a thread, so that other clients go on."""
    if size < HUGE:
        return b"".join(make_parts())
    try:
        building = asyncio.get_running_loop().run_in_executor(None, lambda: _join(make_parts()))
    except RuntimeError as error:  # no thread could be started
        raise MemoryError from error
    return await building


def raw(array: np.ndarray) -> bytes | memoryview:
    """A view, where the array's bytes lie in order. It must be joined before the array changes."""
    is_castable = array.size and array.flags.c_contiguous and not array.dtype.names
    return array.data.cast("B") if is_castable else array.tobytes()


def tensor(number: int, array: np.ndarray, key: str | None = None) -> Parts:
    """A Tensor field, or with a key, one entry of a map of them."""
    return [tensor_head(number, key, array.dtype, array.shape), raw(array)]


@lru_cache(maxsize=4096)
def head(number: int, size: int) -> bytes:
    """What comes before a field's bytes."""
    return varint.encode(number << 3 | _LENGTH_DELIMITED) + varint.encode(size)


@lru_cache(maxsize=4096)
def tensor_head(number: int, key: str | None, dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    """All of such a field but the elements, which come last."""
    size = math.prod(shape) * dtype.itemsize
    describe(dtype, shape, empty := Tensor())
    start = empty.SerializeToString()
    start += head(Tensor.DATA_FIELD_NUMBER, size)
    if key is not None:
        name = head(_MAP_KEY, len(key)) + key.encode()
        start = name + head(_MAP_VALUE, len(start) + size) + start
    return head(number, len(start) + size) + start
