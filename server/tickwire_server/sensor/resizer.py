"""Palette, pooling and OpenCV's area resize, spent only on the rows that changed."""

import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from tickwire.v1.rows import Rows

cv2.setNumThreads(0)  # the workers already fill the cores


def _band_count(shape: tuple[int, ...], width: int, height: int) -> int:
    """How many bands of rows can be resized apart with the very same result. 1 means no split.

    From 210 rows to 84, each 5 rows make 2 on their own. The weights are the same in every band
    only if the scale is exact in binary, and only shrinking keeps to a band's own rows.
    """
    bands = math.gcd(shape[0], height)
    rows_out = height // bands
    exact = rows_out & (rows_out - 1) == 0 and 1 / (height / shape[0]) == shape[0] / height
    return bands if exact and height < shape[0] and width <= shape[1] else 1


class Resizer:
    """Remembers each agent's last screens and result. That is only a cache: it is never saved."""

    def __init__(
        self, agents: int, shape: tuple[int, ...], size: tuple[int, int], pooled: int
    ) -> None:
        self._width, height = size
        self._row_shape = shape[1:]
        self._out_shape = (height, self._width, *shape[2:])
        self._bands = _band_count(shape, self._width, height)
        self._rows_out = height // self._bands
        self._agents = np.arange(agents)
        if self._bands > 1:
            # Screens are 160 wide, so they can be compared eight bytes at a time.
            words = math.prod(shape) // self._bands // 8
            self._screens = list(np.zeros((pooled, agents, self._bands, words), np.uint64))
            band_bytes = math.prod(self._out_shape) // self._bands
            self._results = np.zeros((agents, self._bands, band_bytes), np.uint8)

    def resize(
        self, rows: Rows, layers: Sequence[np.ndarray], palette: np.ndarray | None
    ) -> np.ndarray:
        """Look up each of the `pooled` batches of screens in the palette, pool them, and resize.

        The palette must keep 0 black. The result may change at the next call.
        """
        count = len(layers[0])
        if self._bands == 1:
            screens = zip(*layers, strict=True)
            return np.stack([self._shrink(each, palette, self._rows_out) for each in screens])
        banded = [layer.reshape(count, self._bands, -1).view(np.uint64) for layer in layers]
        differs = banded[0] != self._screens[0][rows]
        for bands, last in zip(banded[1:], self._screens[1:], strict=True):
            differs |= bands != last[rows]
        where, band = differs.any(axis=2).nonzero()
        if len(band):
            agent, strips = self._agents[rows][where], []
            for bands, last in zip(banded, self._screens, strict=True):
                last[agent, band] = changed = bands[where, band]
                strips.append(changed.view(np.uint8).reshape(-1, *self._row_shape))
            resized = self._shrink(strips, palette, len(band) * self._rows_out)
            self._results[agent, band] = resized.reshape(len(band), -1)
        return self._results[rows].reshape(-1, *self._out_shape)

    def _shrink(
        self, images: Sequence[np.ndarray], palette: np.ndarray | None, rows: int
    ) -> np.ndarray:
        if palette is not None:
            images = [cv2.LUT(image, palette) for image in images]
        pooled = functools.reduce(np.maximum, images)
        return cv2.resize(pooled, (self._width, rows), interpolation=cv2.INTER_AREA)
