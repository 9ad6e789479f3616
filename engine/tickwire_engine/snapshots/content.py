"""The content of a snapshot in format 3, inside its envelope.

4 bytes   the length of the head, little-endian
...       the head, in JSON: "game", "emulator", "rom_hash", "options", and under "arrays" each
          array's name with its numpy type and its shape
...       the bytes of those arrays, in that order
"""

import json
import math
import re
from typing import Any

import numpy as np

from tickwire_engine.simulations.simulation import State

_LENGTH_BYTES = 4
_LONGEST_HEAD = 64 * 1024
_NUMBER_TYPE = re.compile(r"\|[biu]1|<[iuf][248]")
_HEAD_TYPES = {"game": str, "emulator": str, "rom_hash": str, "options": dict, "arrays": dict}


def pack(head: dict[str, Any], entries: State) -> bytes:
    arrays = {name: (array.dtype.str, array.shape) for name, array in entries.items()}
    text = json.dumps(head | {"arrays": arrays}, separators=(",", ":")).encode()
    length = len(text).to_bytes(_LENGTH_BYTES, "little")
    return b"".join([length, text, *(array.tobytes() for array in entries.values())])


def unpack(content: bytes) -> tuple[dict[str, Any], State]:
    """The head, and one agent's arrays, which are read-only. Raises ValueError with the cause."""
    length = min(int.from_bytes(content[:_LENGTH_BYTES], "little"), _LONGEST_HEAD)
    entries, offset = {}, _LENGTH_BYTES + length
    try:
        head = json.loads(content[_LENGTH_BYTES:offset])
        if not all(isinstance(head[name], kind) for name, kind in _HEAD_TYPES.items()):
            raise TypeError("a field of the head has the wrong type")
        for name, (dtype, shape) in head.pop("arrays").items():
            if not _NUMBER_TYPE.fullmatch(dtype) or not all(
                type(n) is int and n >= 0 for n in shape
            ):
                raise TypeError("an array is not one of numbers")
            entries[name] = np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)
            offset += entries[name].nbytes
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError("it holds no agent") from error
    if offset != len(content):
        raise ValueError("it has more bytes than its arrays need")
    return head, entries
