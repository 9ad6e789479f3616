"""The gray level that ale-py gives each of the console's colours.

With it, only the rows of a screen that changed need converting. ale-py has no call that returns its
palette, so the console is made to draw every colour, and the screen is read both ways.
"""

import struct
from dataclasses import replace

import numpy as np

from tickwire_server.simulations.atari.emulator import Emulator
from tickwire_server.simulations.atari.serialized import SerializedState

_RAM_ADDRESS = 0x80
_RAINBOW = bytes.fromhex(
    "a9 00"  # LDA #0
    "85 01"  # STA VBLANK     show the picture
    "85 02"  # STA WSYNC      at each new line,
    "86 06 86 07 86 08 86 09"  # STX to the four colour registers,
    "e8 e8"  # INX, INX       take the next colour,
    "4c 84 00"  # JMP         and go round
)
_PROCESSOR = b"M6502Low"
_BYTES_BEFORE_COUNTER = 20  # the registers A, X, Y, SP and IR
_known: dict[str, np.ndarray | None] = {}


def gray_palette(emulator: Emulator) -> np.ndarray | None:
    """256 gray levels, or None if they cannot all be known. The emulator needs seeding after."""
    if emulator.game not in _known:
        _known[emulator.game] = _measure(emulator)
    return _known[emulator.game]


def _measure(emulator: Emulator) -> np.ndarray | None:
    ale = emulator.ale
    emulator.seed(0, None, None)
    state = SerializedState.parse(ale.cloneState(include_rng=True).serialize())
    console = bytearray(state.console)
    counter = console.index(_PROCESSOR) + len(_PROCESSOR) + _BYTES_BEFORE_COUNTER
    struct.pack_into("<i", console, counter, _RAM_ADDRESS)
    emulator.deserialize(bytes(replace(state, console=bytes(console))))
    for index, byte in enumerate(_RAINBOW):
        ale.setRAM(index, byte)
    for _ in range(2):  # the first frame may begin half-way down
        ale.act(0)

    colours = ale.getScreen()
    gray, rgb = np.zeros(256, np.uint8), np.zeros((256, 3), np.uint8)
    gray[colours], rgb[colours] = ale.getScreenGrayscale(), ale.getScreenRGB()
    # Odd numbers mark faded pixels, and ale-py gives them the blue of the next colour. There is
    # none after 255, which only PAL games draw, and their palette ends in white.
    is_pal = rgb[254].min() == rgb[254].max()
    if is_pal or gray[0] or not np.isin(np.arange(0, 256, 2), colours).all():
        return None
    gray[1:-1:2] = rgb[2::2, 2]
    return gray
