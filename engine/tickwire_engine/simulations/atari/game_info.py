"""A game's ROM, opened in the core."""

import ctypes
import functools
import weakref
from pathlib import Path

import numpy as np

from tickwire_engine.library import core_library, declare
from tickwire_engine.simulations.atari.library import FUNCTIONS, Facts
from tickwire_engine.simulations.atari.roms import hash_of, rom_path

NOOP = 0
_DIRECTIONS = ("UP", "RIGHT", "LEFT", "DOWN", "UPRIGHT", "UPLEFT", "DOWNRIGHT", "DOWNLEFT")
ACTION_NAMES = ("NOOP", "FIRE", *_DIRECTIONS, *(f"{direction}FIRE" for direction in _DIRECTIONS))


class GameInfo:
    """What is fixed about a game. All the batches of that game in a process share one."""

    def __init__(
        self,
        library: ctypes.CDLL,
        game: str,
        path: Path,
        cartridge: str | None = None,
        *,
        for_worlds: bool = False,
    ) -> None:
        """For a ROM that is not the game's own, `cartridge` names its type, such as "F8"."""
        rom = path.read_bytes()
        self.library, self.game, self.path = declare(FUNCTIONS, library), game, path
        self.rom_hash = hash_of(rom)
        self.pointer = library.tw_open(
            game.encode(), rom, len(rom), cartridge.encode() if cartridge else None, for_worlds
        )
        if not self.pointer:
            raise RuntimeError(f"the Atari core could not open {path}")
        weakref.finalize(self, library.tw_close, self.pointer).atexit = False
        self.facts = Facts()
        library.tw_describe(self.pointer, ctypes.byref(self.facts))
        # Each is indexed by the console's colour numbers.
        self.rgb, self.gray = np.array(self.facts.rgb), np.array(self.facts.gray)
        self.difficulties = _bits_of(self.facts.difficulties)
        self.modes: list[int] = []
        mode = -1
        while (mode := library.tw_next_mode(self.pointer, mode)) >= 0:
            self.modes.append(mode)

    def actions(self, full_action_space: bool) -> list[int]:
        """The console's number for each of an agent's actions."""
        return _bits_of(self.facts.legal_actions if full_action_space else self.facts.actions)


@functools.cache
def game_info_of(game: str, *, for_worlds: bool = False) -> GameInfo:
    return GameInfo(core_library(), game, rom_path(game), for_worlds=for_worlds)


def _bits_of(number: int) -> list[int]:
    return [bit for bit in range(number.bit_length()) if number >> bit & 1]
