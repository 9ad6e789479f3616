"""Batches of observations or actions: arrays, or dicts and tuples of arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def unbatched(batch: Any) -> Sequence[Any]:
    """Each agent's value."""
    if isinstance(batch, dict):
        return [dict(zip(batch, one, strict=True)) for one in unbatched(tuple(batch.values()))]
    if isinstance(batch, tuple):
        return list(zip(*map(unbatched, batch), strict=True))
    return batch


def batched(values: Sequence[Any]) -> Any:
    """The inverse of `unbatched`."""
    if isinstance(values[0], dict):
        return {key: batched([value[key] for value in values]) for key in values[0]}
    if isinstance(values[0], tuple):
        return tuple(map(batched, zip(*values, strict=True)))
    return np.stack(values)  # np.array would leave an array of arrays as it is


def replaced(batch: Any, agents: np.ndarray, values: Any) -> Any:
    """A copy of `batch`, in which the agents under a mask have the smaller batch `values`."""
    if isinstance(batch, dict):
        return {key: replaced(part, agents, values[key]) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(replaced(part, agents, new) for part, new in zip(batch, values, strict=True))
    batch = batch.copy()
    batch[agents] = values
    return batch
