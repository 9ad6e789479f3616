"""Messages between the front process and a worker, over a socket that only the two of them hold."""

import pickle
import struct
from typing import Any

import numpy as np

from tickwire_server.workers import commands

_LENGTH = struct.Struct("<Q")


def encode(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(body)) + body


def flatten(command: commands.Command) -> object:
    """A usual step as a plain tuple: pickling its class and array costs more than its ticks."""
    if isinstance(command, commands.Step):
        rows, actions, periods, wire, replace_stacks, _ = command
        if isinstance(rows, slice) and periods is None and actions.ndim == 1:
            return (
                rows.start,
                rows.stop,
                actions.tobytes(),
                actions.dtype.char,
                wire,
                replace_stacks,
            )
    return command


def unflatten(flat: Any) -> commands.Command:
    if type(flat) is not tuple:
        return flat
    start, stop, data, dtype, wire, replace_stacks = flat
    actions: np.ndarray = np.ndarray((stop - start,), dtype, data)
    return commands.Step(slice(start, stop), actions, None, wire, replace_stacks)


class Decoder:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes | memoryview) -> list[Any]:
        """Returns the messages that this data completes."""
        buffer = self._buffer
        buffer += data
        messages = []
        while len(buffer) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(buffer)[0]
            if len(buffer) < end:
                break
            messages.append(pickle.loads(buffer[_LENGTH.size : end]))
            del buffer[:end]
        return messages


PULSE_BYTES = 24
BEATS, JOB, SLICE = range(3)
"""A worker's pulse is three numbers in shared memory: slices begun, and where it is now."""
