"""Gymnasium's standard spaces, and how their values are held in arrays.

A value of a `Dict` or `Tuple` space is held as one numpy record, with a field for each leaf. A
Dict's leaves are in the order of their keys, since Gymnasium reorders them when it batches a space.
So a batch of any space is one array, and only the caller and the environment see nested values.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple

from tickwire_engine.errors import InvalidRequest

_STANDARD = "Box, Discrete, MultiDiscrete, MultiBinary, and Dict and Tuple of those"


def is_nested(space: Space[Any]) -> bool:
    return space.shape is None  # much quicker than isinstance, since these two are abstract types


def parts(space: Space[Any]) -> list[tuple[Any, Space[Any]]]:
    """Each key or index of a Dict or a Tuple, with its space."""
    assert isinstance(space, Dict | Tuple)
    return (
        sorted(space.spaces.items()) if isinstance(space, Dict) else list(enumerate(space.spaces))
    )


def leaves(space: Space[Any]) -> list[Space[Any]]:
    if not isinstance(space, Dict | Tuple):
        return [space]
    return [leaf for _, part in parts(space) for leaf in leaves(part)]


def check_standard(space: Any, what: str) -> None:
    """Raises ValueError unless arrays of a fixed size can hold the space's values."""
    if isinstance(space, Dict) and not all(isinstance(key, str) for key in space):
        raise ValueError(f"its {what} are a Dict with the keys {list(space)}; keys must be text")
    if isinstance(space, Dict | Tuple):
        if not leaves(space):
            raise ValueError(f"its {what} hold an empty {type(space).__name__}; leave that out")
        for _, part in parts(space):
            check_standard(part, what)
    elif not isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        raise ValueError(
            f"its {what} hold a {type(space).__name__} space; Tickwire takes {_STANDARD}"
        )
    elif np.dtype(space.dtype).itemsize > 8:
        raise ValueError(f"its {what} hold {space.dtype}, which machines differ in; use float64")


def bounds(leaf: Space[Any]) -> tuple[Any, Any]:
    """The lowest and the highest value of each element."""
    if isinstance(leaf, Box):
        return leaf.low, leaf.high
    if isinstance(leaf, Discrete | MultiDiscrete):
        return leaf.start, leaf.start + ((leaf.n if isinstance(leaf, Discrete) else leaf.nvec) - 1)
    return 0, 1


def blank(space: Space[Any], *, stacked: bool = False) -> np.ndarray:
    """What Gymnasium's `FrameStackObservation` calls zero, as an array of the space's type.

    In a stacked space, each frame is a record of its own.
    """
    arrays = []
    for leaf in leaves(space):
        low, high = bounds(leaf)
        nearest = np.clip(np.zeros_like(low), low, high) if isinstance(leaf, Box) else low
        arrays.append(np.full(leaf.shape or (), nearest, leaf.dtype))
    return to_records(arrays, int(stacked)) if is_nested(space) else arrays[0]


def to_records(arrays: Sequence[np.ndarray], axes: int) -> np.ndarray:
    """Join leaves that share their first axes. Each keeps its type."""
    fields = [(f"f{at}", each.dtype, each.shape[axes:]) for at, each in enumerate(arrays)]
    records = np.empty(arrays[0].shape[:axes], fields)
    for (name, _, _), array in zip(fields, arrays, strict=True):
        records[name] = array
    return records


def fields(records: Any) -> list[np.ndarray]:
    """A view of each leaf, with the records' axes first."""
    records = np.asarray(records)
    return [records[name] for name in records.dtype.names or ()]


def flatten(space: Space[Any], value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The leaves of a nested value, each with its name for messages, such as "action['arm']"."""
    if not is_nested(space):
        yield name, value
        return
    keys = [key for key, _ in parts(space)]
    if isinstance(space, Dict):
        if not isinstance(value, Mapping) or set(value) != set(keys):
            got = f"the keys {list(value)}" if isinstance(value, Mapping) else type(value).__name__
            raise InvalidRequest(f"{name} must be a dictionary with the keys {keys}, not {got}")
    elif not isinstance(value, tuple | list | np.ndarray) or len(value) != len(keys):
        raise InvalidRequest(f"{name} must be a tuple of {len(keys)} parts, not {value!r:.60}")
    for key, part in parts(space):
        yield from flatten(part, value[key], f"{name}[{key!r}]")


def record_of(space: Space[Any], value: Any) -> tuple[Any, ...]:
    """The leaves of a value that an environment gave, as numpy takes them for a record."""
    if not is_nested(space):
        return (value,)
    return tuple(leaf for key, part in parts(space) for leaf in record_of(part, value[key]))


def nest(space: Space[Any], values: Iterator[Any]) -> Any:
    """The reverse of `flatten`."""
    if not is_nested(space):
        return next(values)
    nested = {key: nest(part, values) for key, part in parts(space)}
    return (
        {key: nested[key] for key in space} if isinstance(space, Dict) else tuple(nested.values())
    )


def unpack(space: Space[Any], array: Any, convert: Callable[[Any, np.ndarray], Any]) -> Any:
    """An array as a value of the space. `convert` gets each leaf's space and array."""
    if not is_nested(space):
        return convert(space, np.asarray(array))
    return nest(space, map(convert, leaves(space), fields(array)))
