"""The compiled loop that redoes a resize only where a screen has changed."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

WORD = 8
"""Screens are compared this many bytes at a time. One bit stands for each word of a row."""


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(function, cache=True)
    except RuntimeError:  # there is nowhere to write, so each process compiles for itself
        return numba.njit(function)


@_compiled
def refresh(
    agents: np.ndarray,
    screens: np.ndarray,
    before: np.ndarray,
    palette: np.ndarray,
    seen: np.ndarray,
    pooled: np.ndarray,
    results: np.ndarray,
    down: np.ndarray,
    down_weights: np.ndarray,
    across: np.ndarray,
    across_weights: np.ndarray,
    across_words: np.ndarray,
) -> None:
    """Bring the agents' `seen`, `pooled` and `results` up to date with two batches of screens.

    Row y of a result weighs the rows `down[y]`, and its byte x the bytes `across[x]` of those. The
    sums are in single precision and in OpenCV's order, which decides how halves are rounded.
    """
    _, rows, words, _ = seen.shape
    changes = np.empty(rows, np.uint64)
    for place in range(len(agents)):
        agent = agents[place]
        last, gray, result = seen[agent], pooled[agent], results[agent]
        first, second = screens[place], before[place]
        first_words, second_words = first.view(np.uint64), second.view(np.uint64)
        for row in range(rows):
            changed = np.uint64(0)
            for word in range(words):
                one, other = first_words[row, word], second_words[row, word]
                if one == last[row, word, 0] and other == last[row, word, 1]:
                    continue
                last[row, word, 0], last[row, word, 1] = one, other
                changed |= np.uint64(1) << np.uint64(word)
                for x in range(word * WORD, (word + 1) * WORD):
                    gray[row, x] = max(palette[first[row, x]], palette[second[row, x]])
            changes[row] = changed

        for y in range(len(down)):
            changed = np.uint64(0)
            for tap in range(down.shape[1]):
                changed |= changes[down[y, tap]]
            for x in range(len(across) if changed else 0):
                if not changed & across_words[x]:
                    continue
                total = np.float32(0)
                for tap in range(down.shape[1]):
                    source, line = down[y, tap], np.float32(0)
                    for step in range(across.shape[1]):
                        line += np.float32(gray[source, across[x, step]]) * across_weights[x, step]
                    total += line * down_weights[y, tap]
                result[y, x] = np.uint8(np.rint(total))
