"""Messages between the front process and a worker, over a socket that only the two of them hold.

The front process sends a job's number with `(shard, command)`, where no command means "close the
shard". The worker answers with that number and `(result, refusal, seconds)`. A result that is a
list goes ahead in pieces, each a plain list, so that a long one holds up no other job.
"""

import pickle
import struct
from typing import Any

import numpy as np

from tickwire_server.workers import commands
from tickwire_server.workers.commands import Command

PULSE_BYTES = 24
BEATS, JOB, SLICE = range(3)
"""A worker's pulse is three numbers in shared memory: its progress, and where it is now."""

READ_BYTES = 1 << 18
_HEADER = struct.Struct("<QQ")  # the job's number, and the length of the pickle


def encode(number: int, message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _HEADER.pack(number, len(body)) + body


def flatten(command: Command | None) -> object:
    """A step as a plain tuple, which crosses in 3 µs where its class and arrays take 17."""
    if type(command) is not commands.Step:
        return command
    rows, actions, *rest = command
    own = (rows.start, rows.stop) if isinstance(rows, slice) else rows.tobytes()
    return own, actions.shape, actions.dtype.char, actions.tobytes(), rest


def unflatten(flat: Any) -> Command | None:
    if type(flat) is not tuple:
        return flat
    own, shape, dtype, data, rest = flat
    rows = slice(*own) if type(own) is tuple else np.frombuffer(own, np.intp)
    return commands.Step(rows, np.ndarray(shape, dtype, bytearray(data)), *rest)


class Decoder:
    """Finds the messages in what one end of a channel reads."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._to_skip = 0

    def feed(self, data: memoryview) -> list[tuple[int, Any]]:
        """The numbers and messages that this completes. One too large to hold is a MemoryError."""
        if self._to_skip:
            skipped = min(self._to_skip, len(data))
            self._to_skip, data = self._to_skip - skipped, data[skipped:]
        buffer, messages = self._buffer, []
        try:
            buffer += data
        except MemoryError as error:
            number, size = _HEADER.unpack_from(buffer)
            self._to_skip = _HEADER.size + size - len(buffer)
            buffer.clear()
            return [(number, error), *self.feed(data)]
        while len(buffer) >= _HEADER.size:
            number, size = _HEADER.unpack_from(buffer)
            if len(buffer) < (end := _HEADER.size + size):
                break
            with memoryview(buffer) as view:
                try:
                    messages.append((number, pickle.loads(view[_HEADER.size : end])))
                except MemoryError as error:
                    messages.append((number, error))
            del buffer[:end]
        return messages
