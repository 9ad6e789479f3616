"""Palette, pooling and OpenCV's area resize, spent only on the pixels that changed."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from tickwire._shared.rows import Rows
from tickwire_server.simulations.atari import kernel

cv2.setNumThreads(0)  # the workers already fill the cores

_UNCHANGED = np.arange(256, dtype=np.uint8)
_TRIAL_SCREENS = 16


class _Weights(NamedTuple):
    down: np.ndarray
    down_weights: np.ndarray
    across: np.ndarray
    across_weights: np.ndarray
    across_words: np.ndarray


class Resizer:
    """Remembers each agent's last screens and result. That is only a cache: it is never saved."""

    def __init__(self, agents: int, shape: tuple[int, ...], size: tuple[int, int]) -> None:
        self._size = size
        self._agents = np.arange(agents)
        weights = _exact_weights(shape, size)
        self._cache = None if weights is None else _Cache(agents, shape, size, weights)

    def resize(
        self, rows: Rows, screens: np.ndarray, before: np.ndarray, palette: np.ndarray | None
    ) -> np.ndarray:
        """Look up two batches of screens in the palette, pool them, and resize.

        The palette must keep 0 black. The result may change at the next call.
        """
        if self._cache is None:
            return _resize_whole(screens, before, palette, self._size)
        self._cache.refresh(self._agents[rows], screens, before, palette)
        return self._cache.results[rows]


class _Cache:
    def __init__(
        self, agents: int, shape: tuple[int, ...], size: tuple[int, int], weights: _Weights
    ) -> None:
        self._flat = rows, row_bytes = shape[0], math.prod(shape[1:])
        self.results = np.zeros((agents, size[1], size[0], *shape[2:]), np.uint8)
        self._tables = (
            np.zeros((agents, rows, row_bytes // kernel.WORD, 2), np.uint64),
            np.zeros((agents, rows, row_bytes), np.uint8),
            self.results.reshape(agents, size[1], -1),
            *weights,
        )

    def refresh(
        self,
        agents: np.ndarray,
        screens: np.ndarray,
        before: np.ndarray,
        palette: np.ndarray | None,
    ) -> None:
        if screens.ndim > 3:
            screens, before = screens.reshape(-1, *self._flat), before.reshape(-1, *self._flat)
        colours = _UNCHANGED if palette is None else palette
        kernel.refresh(agents, screens, before, colours, *self._tables)


def _resize_whole(
    screens: np.ndarray, before: np.ndarray, palette: np.ndarray | None, size: tuple[int, int]
) -> np.ndarray:
    def resized(*pair: np.ndarray) -> np.ndarray:
        one, other = pair if palette is None else (cv2.LUT(screen, palette) for screen in pair)
        return cv2.resize(np.maximum(one, other), size, interpolation=cv2.INTER_AREA)

    return np.stack(list(map(resized, screens, before)))


@functools.lru_cache(maxsize=16)
def _exact_weights(shape: tuple[int, ...], size: tuple[int, int]) -> _Weights | None:
    """OpenCV's weights, if the kernel gives OpenCV's very bytes with them.

    OpenCV has other arithmetic for enlarging and for whole-number scales, and on some processors it
    rounds differently. So each size is tried on noise, which is full of halves to round.
    """
    (rows, columns), (width, height), channels = shape[:2], size, math.prod(shape[2:])
    if width > columns or height > rows or (rows % height == 0 and columns % width == 0):
        return None
    sources, weights = _taps(columns, width)
    across = (sources[:, None] * channels + np.arange(channels)[:, None]).astype(np.uint32)
    across = across.reshape(width * channels, -1)
    words = np.bitwise_or.reduce(np.uint64(1) << (across // kernel.WORD).astype(np.uint64), axis=1)
    found = _Weights(*_taps(rows, height), across, weights.repeat(channels, axis=0), words)

    noise = np.random.default_rng(0).integers(256, size=(_TRIAL_SCREENS, *shape), dtype=np.uint8)
    trial = _Cache(len(noise), shape, size, found)
    trial.refresh(np.arange(len(noise)), noise, noise, None)
    return found if np.array_equal(trial.results, _resize_whole(noise, noise, None, size)) else None


def _taps(sources: int, results: int) -> tuple[np.ndarray, np.ndarray]:
    """For each result along an axis, its sources and their weights, padded with weights of 0."""
    identity = np.eye(sources, dtype=np.float32)
    matrix = cv2.resize(identity, (sources, results), interpolation=cv2.INTER_AREA)
    used = matrix > 0
    counts = used.sum(axis=1, keepdims=True)
    steps = np.arange(counts.max())
    taps = used.argmax(axis=1, keepdims=True) + np.minimum(steps, counts - 1)
    return taps.astype(np.uint32), np.take_along_axis(matrix, taps, axis=1) * (steps < counts)
