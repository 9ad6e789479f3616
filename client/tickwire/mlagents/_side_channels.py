"""ML-Agents' side channels: environment parameters come in, statistics go out."""

import io
import struct
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

import tickwire

Sampler = Callable[[np.random.Generator], float]

_ENVIRONMENT_PARAMETERS = uuid.UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
_STATISTICS = uuid.UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le
_CONSTANT = 0
_UNIFORM, _GAUSSIAN, _SEVERAL_RANGES = range(3)
_AVERAGE = 0


def read_parameters(data: bytes) -> dict[str, float | Sampler]:
    """The environment parameters in `data`. The other channels set up Unity's engine."""
    parameters: dict[str, float | Sampler] = {}
    stream = io.BytesIO(data)
    while channel := stream.read(16):
        message = io.BytesIO(_read_sized(stream))
        if channel == _ENVIRONMENT_PARAMETERS:
            name = _read_sized(message).decode()
            (kind,) = _read(message, "i")
            parameters[name] = _read(message, "f")[0] if kind == _CONSTANT else _sampler(message)
    return parameters


def write_statistic(name: str, value: float) -> bytes:
    """A value for the trainer to average and show in TensorBoard."""
    message = _sized(name.encode()) + struct.pack("<fi", value, _AVERAGE)
    return _STATISTICS + _sized(message)


def _sampler(message: io.BytesIO) -> Sampler:
    # Every copy is sent the same sampler seed, so the caller's generator takes its place.
    _seed, kind = _read(message, "ii")
    if kind == _GAUSSIAN:
        mean, deviation = _read(message, "ff")
        return lambda random: random.normal(mean, deviation)
    if kind not in (_UNIFORM, _SEVERAL_RANGES):
        raise tickwire.InvalidRequest(
            f"sampler type {kind} is unknown; use uniform, gaussian or multirangeuniform"
        )
    count = 2 if kind == _UNIFORM else _read(message, "i")[0]
    ranges = np.reshape(_read(message, f"{count}f"), (-1, 2))
    widths = ranges[:, 1] - ranges[:, 0]
    chances = widths / widths.sum() if widths.any() else None
    return lambda random: random.uniform(*random.choice(ranges, p=chances))


def _read(stream: io.BytesIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", stream.read(struct.calcsize(f"<{layout}")))


def _read_sized(stream: io.BytesIO) -> bytes:
    return stream.read(_read(stream, "i")[0])


def _sized(data: bytes) -> bytes:
    return struct.pack("<i", len(data)) + data
