"""Small random programs as cartridges, which do what no game does.

ale-py loads any ROM whose file has a game's name. Amidar's rules need no menu and no first press.
"""

import re

import ale_py

from tickwire_engine.simulations.atari.game_info import GameInfo

SIZES = {"2K": 2048, "4K": 4096, "F8": 8192, "F6": 16384, "F8SC": 8192, "F6SC": 16384, "DPC": 10240}
HOTSPOTS = {"F8": (0xF8, 2), "F6": (0xF6, 4), "DPC": (0xF8, 2)}
START = 0x100  # of the program, past any cartridge's RAM and registers
VSYNC, VBLANK, WSYNC, HMM0, HMOVE = 0x00, 0x01, 0x02, 0x22, 0x2A
LDA, LDX, LDY, STA, JMP, JSR, RTS, NOP = 0xA9, 0xA2, 0xA0, 0x85, 0x4C, 0x20, 0x60, 0xEA
# BRK, RTI, the calls and jumps, the branches and the halts.
_LEAVE_THE_LINE = {0x00, 0x20, 0x40, 0x60, 0x4C, 0x6C, *range(0x10, 0x100, 0x20)}
_LEAVE_THE_LINE |= {0x02, 0x22, 0x42, 0x62, *range(0x12, 0x100, 0x20)}


def _length(opcode):
    column = opcode & 0x1F
    if column in (0x08, 0x0A, 0x18, 0x1A):
        return 1
    return 3 if column >= 0x19 or 0x0C <= column <= 0x0F else 2


def _any_instruction(dice):
    opcode = dice.choice([each for each in range(256) if each not in _LEAVE_THE_LINE])
    low = dice.choice([dice.randrange(3, 0x30), dice.randrange(0x80, 0x100), dice.randrange(256)])
    return [opcode, low, dice.choice([0x00, 0x00, 0x01, 0x02, 0x10, 0xF0, 0xF3, 0xFF])][
        : _length(opcode)
    ]


def _piece(dice, kind, address):
    """A few instructions, after which the next piece follows."""
    byte = dice.choice([0, 0, 0xFF, dice.randrange(256), dice.randrange(256)])
    first, count = HOTSPOTS.get(kind.removesuffix("SC"), (0, 1))
    subroutine, after = address + 6, address + 7
    branch = dice.randrange(0x10, 0x100, 0x20)
    skipped = _any_instruction(dice)
    timer = [LDA, dice.randrange(2, 9), 0x8D, dice.choice([0x95, 0x96]), 0x02]
    weighted = [
        (30, [LDA, byte, STA, dice.randrange(4, 0x2D)]),
        (6, [STA, dice.randrange(4, 0x2D)]),
        (6, [STA, WSYNC]),
        (3, [STA, WSYNC, STA, HMOVE]),
        (3, [STA, WSYNC, STA, HMOVE, *[NOP] * dice.randrange(10), STA, dice.randrange(0x10, 0x15)]),
        (1, [LDA, dice.choice([0, 0, 0, 0x80, 2]), STA, VBLANK]),
        (0.5, [LDA, 0x70, STA, HMM0, STA, HMOVE, *[NOP] * 8, LDA, 0x60, STA, HMM0]),
        (12, _any_instruction(dice)),
        (3, [0x45, dice.randrange(16), STA, dice.randrange(0x80, 0xD0)]),  # keeps a read of the TIA
        (2, [branch, len(skipped), *skipped]),
        (2, [LDX, dice.randrange(1, 30), 0xCA, dice.choice([0xD0, 0x10]), 0xFD]),
        (1, [0xD8, LDA, byte, 0xE9, 15, 0xB0, 0xFC]),
        (0.5, [*timer, 0xAD, 0x85, 0x02, 0x10, 0xFB]),
        (0.5, [*timer, 0xAD, 0x84, 0x02, 0xC9, 0x80, 0x90, 0xF9]),
        (1, [0xAD, first + dice.randrange(count), 0xFF]),
        (2, [dice.choice([0xAD, 0x8D]), dice.randrange(256), 0x10]),
    ]
    pieces = [piece for _, piece in weighted]
    calls = [LDX, 0xFF, 0x9A, JSR, (subroutine + 3) & 0xFF, (subroutine + 3) >> 8]
    calls += [JMP, (after + 3) & 0xFF, (after + 3) >> 8, RTS]
    return dice.choices([*pieces, calls], [*(weight for weight, _ in weighted), 1])[0]


def _wait(lines):
    return [LDY, lines, STA, WSYNC, 0x88, 0xD0, 0xFB]


def program(dice, kind):
    """Its frames end properly, or early, or late, or never, or in a halt."""
    code = [LDA, 0, STA, VBLANK, *_wait(dice.choice([1, 30, 30, 50]))]
    for _ in range(dice.choice([60, 200, 350])):
        code += _piece(dice, kind, 0xF000 + START + len(code))
    code += [LDA, 0, STA, 0xD6]  # Amidar ends at 0x80
    ending = dice.choice(["usual", "usual", "early", "early", "tall", "none", "halt", "thinking"])
    if ending == "halt":
        code += [0xE6, 0xFE, 0xA5, 0xFE, 0x29, 0x1F, 0xD0, 0x01, 0x02]
    elif ending == "thinking":
        code += [0xA5, 0xFE, 0x29, 0x3F, 0xA8, 0xCA, 0xD0, 0xFD, 0x88, 0x10, 0xFA, 0xE6, 0xFE]
    elif ending != "early":
        code += _wait(dice.randrange(1, 200)) + _wait(60) * (ending == "tall")
    if ending != "none":
        code += [LDA, 2, STA, VSYNC, STA, WSYNC, STA, WSYNC]
        for _ in range(dice.randrange(8)):
            code += _piece(dice, kind, 0xF000 + START + len(code))
        code += [LDA, 0, STA, VSYNC]
    return bytes([*code, JMP, START & 0xFF, 0xF0 | START >> 8])


def idle_cartridge(game, folder, library):
    """Leaves RAM alone, except that it shows mode 0 to the menus of ChopperCommand and Hangman."""
    frame = [LDA, 2, STA, VSYNC, *_wait(3), LDA, 0, STA, VSYNC]
    code = bytes([LDA, 0, STA, 0xE0, STA, 0xEE, *frame, JMP, 6, 0xF0])
    (path := folder / f"{game}.bin").write_bytes(code.ljust(4092, b"\xea") + b"\0\xf0" * 2)
    return GameInfo(library, game, path, "4K")


def random_cartridge(dice, kind, folder, library):
    """Every bank has the same program among different data. None if ale-py takes it otherwise."""
    code, size = program(dice, kind), min(SIZES[kind], 4096)
    rom = bytearray(dice.randbytes(SIZES[kind]))
    for bank in range(0, len(rom) - size + 1, size):
        if kind.endswith("SC"):  # which is how ale-py knows
            rom[bank : bank + START] = bytes(START)
        rom[bank + START : bank + START + len(code)] = code
        rom[bank + size - 4 : bank + size] = (0xF000 + START).to_bytes(2, "little") * 2
    (path := folder / "amidar.bin").write_bytes(rom)
    ale = ale_py.ALEInterface()
    ale.loadROM(str(path))
    guessed = re.search(rb"Cartridge([0-9A-Z]+)", ale.cloneState().serialize())[1].decode()
    return GameInfo(library, "amidar", path, kind) if guessed == kind else None
