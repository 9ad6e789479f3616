"""Which action a console of ale-py is holding.

With sticky actions the emulator keeps its previous action on some ticks, and its saved state
leaves that action out. Stickiness stays inside the emulator, where it is exact even for games that
press buttons during a reset; this follows its draws from outside to learn what it holds.
"""

from functools import cached_property

import numpy as np

from tickwire_engine.simulations.atari.ale_state import SerializedState

DRAWS_PER_TICK = 2  # player A, then player B


def accepting_ticks(twister: np.random.MT19937, ticks: int, probability: float) -> np.ndarray:
    """Draw for the next ticks, and return those on which the console takes a new action."""
    draws = np.asarray(twister.random_raw(DRAWS_PER_TICK * ticks))[::DRAWS_PER_TICK]
    return np.flatnonzero(draws / 2**32 >= probability)


class StickyAction:
    """Follows the draws of one console of ale-py. Its `AleConsole` owns it."""

    def __init__(self, probability: float, held: int, state: bytes) -> None:
        """Start from an emulator's serialized state and the action that it held then."""
        self._probability = probability
        self._held = held
        self._state = state

    @cached_property
    def _twister(self) -> np.random.MT19937:
        return SerializedState.parse(self._state).twister()

    def follow(self, sent: bytearray) -> int:
        """Go on through the actions sent on the next ticks, and return the one held after them."""
        accepted = accepting_ticks(self._twister, len(sent), self._probability)
        if len(accepted):
            self._held = sent[accepted[-1]]
        return self._held
