"""From what a caller passes to the arrays that commands hold. The engine checks those."""

from typing import Any

import numpy as np

from tickwire_engine.errors import InvalidRequest

_SEED_LIMIT = 10**1000 - 2**31  # with a margin for counting up through a batch
_BYTES = bytes | bytearray | memoryview


def array(given: Any, least_axes: int = 0) -> np.ndarray:
    """A copy, since the caller may change its own while the command is under way."""
    try:
        return np.array(np.asarray(given), ndmin=least_axes)
    except ValueError as error:  # such as a ragged list
        raise InvalidRequest(str(error)) from None


def seeds(given: Any, count: int) -> int | np.ndarray | None:
    """One seed to count up from through the whole batch, or an int or None for each of `count`."""

    def checked(seed: Any) -> int:
        if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
            raise InvalidRequest(f"seed={seed!r} must be a whole number, or None")
        if not 0 <= int(seed) < _SEED_LIMIT:
            raise InvalidRequest("the seed is out of range; use 0 or more, up to 1,000 digits")
        return int(seed)

    if not isinstance(given, list | tuple | range | np.ndarray):
        return None if given is None else checked(given)
    if len(given) != count:
        raise InvalidRequest(f"got {len(given)} seeds for {count} agent(s); give one for each")
    return np.array([None if seed is None else checked(seed) for seed in given], object)


def snapshots(given: Any) -> np.ndarray:
    each = [given] if isinstance(given, _BYTES) else given
    if not isinstance(each, list | tuple) or not all(isinstance(one, _BYTES) for one in each):
        raise InvalidRequest("a snapshot is bytes; pass what snapshot() returned")
    return np.fromiter(map(bytes, each), object, len(each))


def for_each_step(name: str, given: Any, shape: tuple[int, int]) -> np.ndarray | None:
    """A rollout's periods or delays, with `shape`, which is (steps, agents)."""
    if given is None:
        return None
    ticks = array(given)
    if ticks.shape not in ((), shape, shape[:1], (shape[0], 1), (1, shape[1])):
        raise InvalidRequest(
            f"got {name} of shape {ticks.shape} for {shape[0]} step(s) of {shape[1]} agent(s); "
            "give one value, one for each step, or a row for each step with one for each agent"
        )
    return np.broadcast_to(ticks[:, None] if ticks.ndim == 1 else ticks, shape)
