"""Between Gymnasium's spaces and `Space` messages."""

from typing import Any

import numpy as np
from gymnasium import spaces

from tickwire.v1.tensor import CODES, DTYPES, pack, unpack
from tickwire.v1.tensor_pb2 import Space


def to_message(space: spaces.Space[Any]) -> Space:
    """For a space that `tickwire_engine.spaces.check_standard` accepts."""
    message = Space()
    match space:
        case spaces.Box():
            return box_message(space.low, space.high, space.shape)
        case spaces.Discrete() if not space.start and space.n < 2**31 and space.dtype == np.int64:
            message.discrete = int(space.n)
        case spaces.Discrete(n=counts) | spaces.MultiDiscrete(nvec=counts):
            pack(np.asarray(counts, space.dtype), message.choices.counts)
            pack(np.asarray(space.start, space.dtype), message.choices.starts)
        case spaces.MultiBinary():
            pack(np.asarray(space.n, np.int64), message.multi_binary)
        case spaces.Dict():
            message.dict.keys.extend(space.keys())
            message.dict.spaces.extend(map(to_message, space.values()))
        case spaces.Tuple():
            message.tuple.spaces.extend(map(to_message, space.spaces))
    return message


def box_message(low: np.ndarray, high: np.ndarray, shape: tuple[int, ...]) -> Space:
    """The bounds have the box's type, and may lack its first axes."""
    message = Space()
    message.box.dtype = CODES[low.dtype]
    message.box.shape.extend(shape)
    pack(_without_repeats(low), message.box.low)
    pack(_without_repeats(high), message.box.high)
    return message


def from_message(space: Space) -> spaces.Space[Any]:
    """Raises ValueError for a kind of space that this version does not know."""
    match space.WhichOneof("kind"):
        case "discrete":
            return spaces.Discrete(space.discrete)
        case "box":
            box, shape = space.box, tuple(space.box.shape)
            low, high = (np.broadcast_to(unpack(bound), shape) for bound in (box.low, box.high))
            return spaces.Box(low.copy(), high.copy(), shape, DTYPES[box.dtype].type)
        case "choices":
            counts, starts = unpack(space.choices.counts), unpack(space.choices.starts)
            if counts.ndim:
                return spaces.MultiDiscrete(counts, counts.dtype.type, start=starts)
            # Older versions of Gymnasium have no `dtype` here.
            typed: Any = {} if counts.dtype == np.int64 else {"dtype": counts.dtype.type}
            return spaces.Discrete(counts.item(), start=starts.item(), **typed)
        case "multi_binary":
            return spaces.MultiBinary(unpack(space.multi_binary).tolist())
        case "dict":
            parts = map(from_message, space.dict.spaces)
            return spaces.Dict(list(zip(space.dict.keys, parts, strict=True)))
        case "tuple":
            return spaces.Tuple(map(from_message, space.tuple.spaces))
    raise ValueError("the space is of a kind that this Tickwire does not know; upgrade it")


def _without_repeats(bound: np.ndarray) -> np.ndarray:
    """Bounds broadcast from the last axis, so a screen's are one number."""
    while bound.ndim and len(bound) and (bound == bound[0]).all():
        bound = bound[0, ...]
    return bound
