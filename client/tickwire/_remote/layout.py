"""Finding an `Outcome`'s arrays in its bytes, so that they are read where the socket put them.

The protobuf library copies each array three times on its way to numpy. With it, reading took 37 µs
instead of 15 for one Atari agent, and 220 instead of 85 for 65,536 CartPoles.
"""

import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tickwire.v1 import varint
from tickwire.v1.outcome_pb2 import Final, Frames, Info, Outcome
from tickwire.v1.tensor import DTYPES
from tickwire.v1.tensor_pb2 import Tensor

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type
_MAP_KEY, _MAP_VALUE = 1, 2


class Place(NamedTuple):
    """Where one array lies in a message."""

    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int

    def view(self, data: memoryview) -> np.ndarray:
        return np.ndarray(self.shape, self.dtype, data, self.offset)


class Layout:
    """The places of the arrays in one `Outcome`. It fits any that differs only inside them.

    Most steps of a session share one, so an `OutcomeReader` keeps those that it has met. Raises
    ValueError if the bytes are not an outcome with tensors.
    """

    def __init__(self, data: memoryview) -> None:
        self.observations: Place | None = None
        self.columns: dict[str, Place] = {}  # rewards and flags
        self.info: dict[str, Place] = {}
        self.frame_columns: dict[str, Place] = {}
        self.frames = slice(0)
        self._final: slice | None = None
        self._contents: list[slice] = []  # the bytes that may differ, in order
        for number, span in _spans(data, slice(0, len(data))):
            if number == Outcome.OBSERVATIONS_FIELD_NUMBER:
                self.observations = self._find_tensor(data, span)
            elif number == Outcome.TENSORS_FIELD_NUMBER:
                self.columns |= self._find_entry(data, span)
            elif number == Outcome.INFO_FIELD_NUMBER:
                self._find_info(data, span)
            elif number == Outcome.FRAMES_FIELD_NUMBER:
                self._find_frames(data, span)
            elif number == Outcome.FINAL_FIELD_NUMBER:
                self._final = span
                self._contents.append(span)
        pattern, at = "<", 0
        for span in self._contents:
            pattern, at = f"{pattern}{span.start - at}s{span.stop - span.start}x", span.stop
        self._all_but_contents = struct.Struct(f"{pattern}{len(data) - at}s").unpack
        self._expected = self._all_but_contents(data)

    def fits(self, data: memoryview) -> bool:
        """For a message of the same length."""
        return self._all_but_contents(data) == self._expected

    def final(self, data: memoryview) -> Final | None:
        return self._final and Final.FromString(bytes(data[self._final]))

    def _find_info(self, data: memoryview, info: slice) -> None:
        for number, span in _spans(data, info):
            if number == Info.TENSORS_FIELD_NUMBER:
                self.info |= self._find_entry(data, span)
        self.info = dict(sorted(self.info.items()))

    def _find_frames(self, data: memoryview, frames: slice) -> None:
        for number, span in _spans(data, frames):
            if number == Frames.TENSORS_FIELD_NUMBER:
                self.frame_columns |= self._find_entry(data, span)
            elif number == Frames.DATA_FIELD_NUMBER:
                self.frames = span
                self._contents.append(span)

    def _find_entry(self, data: memoryview, entry: slice) -> dict[str, Place]:
        spans = dict(_spans(data, entry))
        return {str(data[spans[_MAP_KEY]], "utf-8"): self._find_tensor(data, spans[_MAP_VALUE])}

    def _find_tensor(self, data: memoryview, tensor: slice) -> Place:
        found = dict(fields(data, tensor))
        dtype = DTYPES[found[Tensor.DTYPE_FIELD_NUMBER]]
        at, end = found[Tensor.SHAPE_FIELD_NUMBER].start, found[Tensor.SHAPE_FIELD_NUMBER].stop
        shape = []
        while at < end:
            length, at = varint.decode(data, at)
            shape.append(length)
        span = found.get(Tensor.DATA_FIELD_NUMBER, slice(tensor.stop, tensor.stop))
        if span.stop - span.start != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"a tensor's bytes do not fit its shape {shape}")
        self._contents.append(span)
        return Place(tuple(shape), dtype, span.start)


def fields(data: memoryview, message: slice) -> list[tuple[int, Any]]:
    """Each field's number, with its value if it is a whole number, and otherwise its slice."""
    found, at, end = [], message.start, message.stop
    while at < end:
        key, at = varint.decode(data, at)
        value: Any
        if (wire_type := key & 7) in (_VARINT, _LENGTH_DELIMITED):
            value, at = varint.decode(data, at)
        else:
            value = _FIXED_SIZES[wire_type]
        if wire_type != _VARINT:
            value, at = slice(at, at + value), at + value
        found.append((key >> 3, value))
    if at > end:
        raise ValueError("a field runs past the end of its message")
    return found


def _spans(data: memoryview, message: slice) -> Iterator[tuple[int, slice]]:
    return (field for field in fields(data, message) if isinstance(field[1], slice))
