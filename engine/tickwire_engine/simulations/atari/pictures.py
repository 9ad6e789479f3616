"""The palette, pooling and resizing, which the core does for either emulator."""

import weakref

import numpy as np

from tickwire_engine.simulations.atari.game_info import GameInfo


class Pictures:
    """Turns screens into frames of one colour mode and size."""

    def __init__(
        self,
        game_info: GameInfo,
        consoles: int,
        in_colour: bool,
        size: tuple[int, int] | None,
        rows: int | None = None,
    ) -> None:
        """With `rows`, the frames show only that many of a screen's first rows."""
        self._library, facts = game_info.library, game_info.facts
        rows = rows or facts.height
        self.pointer = self._library.tw_new_pictures(
            consoles, rows, bool(facts.is_pal), 3 if in_colour else 1, *(size or (0, 0))
        )
        if not self.pointer:
            raise MemoryError(f"there is no room for the screens of {consoles} agent(s)")
        weakref.finalize(self, self._library.tw_free_pictures, self.pointer).atexit = False

    def write(self, console: int, screen: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
        """Pool two screens of colour numbers into one frame. All three are C-contiguous."""
        addresses = screen.ctypes.data, other.ctypes.data, out.ctypes.data
        self._library.tw_write_picture(self.pointer, console, *addresses)
