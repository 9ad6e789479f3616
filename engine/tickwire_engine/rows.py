"""Naming some agents of a batch, and asking about them cheaply."""

import numpy as np

Rows = slice | np.ndarray
"""Some agents of a batch: a range of them, or their numbers."""

EVERYONE = slice(None)


# After a process has slept, numpy's reductions take tens of microseconds to come back into the
# cache. A search through bytes does not, and every step makes several.
def any_true(mask: np.ndarray) -> bool:
    return b"\1" in mask.tobytes()


def all_true(mask: np.ndarray) -> bool:
    return b"\0" not in mask.tobytes()


def any_in_world(mask: np.ndarray, players: int) -> np.ndarray:
    """For the players of whole worlds: whether it is true for any player of the same world."""
    return mask if players == 1 else mask.reshape(-1, players).any(axis=1).repeat(players)


def all_in_world(mask: np.ndarray, players: int) -> np.ndarray:
    return mask if players == 1 else mask.reshape(-1, players).all(axis=1).repeat(players)


def all_ones(counts: np.ndarray) -> bool:
    """For an array of int32."""
    return counts.tobytes() == b"\1\0\0\0" * len(counts)


def total(counts: np.ndarray) -> int:
    return sum(counts.tolist()) if len(counts) <= 64 else int(counts.sum())
