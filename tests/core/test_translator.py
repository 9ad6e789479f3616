"""Each instruction against ale-py, and the memory that holds translated code.

On x86-64 Linux the best build runs translated code, and the portable one the decoded processor.
"""

import gc
import platform
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.core.cartridges import _length
from tests.core.twins import Twins, game_info_of
from tickwire_engine.simulations.atari.game_info import GameInfo

ROOT = Path(__file__).parents[2]
# The opcodes that the programs here are made of. Those with an operand take a byte of RAM, unless
# their names say otherwise.
LDA, LDX, LDY, STA, STX, STY, ADC, INC = 0xA5, 0xA6, 0xA4, 0x85, 0x86, 0x84, 0x65, 0xE6
LDA_CONSTANT, LDX_CONSTANT, AND_CONSTANT, SBC_CONSTANT = 0xA9, 0xA2, 0x29, 0xE9
PHA, PHP, PLA, PLP, TSX, TXS, CLD, ROL_A = 0x48, 0x08, 0x68, 0x28, 0xBA, 0x9A, 0xD8, 0x2A
INX, DEX, DEY, BPL, BCS, BNE = 0xE8, 0xCA, 0x88, 0x10, 0xB0, 0xD0
JMP, JMP_INDIRECT, JSR, RTS, RTI, BRK = 0x4C, 0x6C, 0x20, 0x60, 0x40, 0x00
HALTS = {0x02, 0x22, 0x42, 0x62, *range(0x12, 0x100, 0x20)}
OPCODES = [opcode for opcode in range(256) if opcode not in {*HALTS, BRK, RTI}]
VSYNC, WSYNC, DECIMAL_FLAG = 0x00, 0x02, 0x08
ORIGIN, CHECKSUM, SAVED, POINTER, AMIDAR_END = 0xF000, 0x80, 0x81, 0x84, 0xD6
INPUTS = range(0x90, 0xF0)
EDGE_BYTES = [0, 1, 0x0F, 0x1E, 0x40, 0x7F, 0x80, 0x81, 0xFD, 0xFE, 0xFF]

# A subroutine that mixes A, X, Y and the flags into the checksum.
MIX_REGISTERS = [PHP, STA, SAVED, STX, SAVED + 1, STY, SAVED + 2, CLD, PLA]
for address in (SAVED, SAVED + 1, SAVED + 2, CHECKSUM):
    MIX_REGISTERS += [ROL_A, ADC, address]
MIX_REGISTERS += [STA, CHECKSUM, RTS]


def word(number):
    return [number & 0xFF, number >> 8]


def with_operand(opcode, address, dice):
    """Code that runs the opcode at this address, and then goes on with whatever follows it."""
    if opcode in (JMP, JSR):
        return [opcode, *word(address + 3)]
    if opcode == JMP_INDIRECT:
        low, high = word(address + 11)
        pointer = [LDA_CONSTANT, low, STA, POINTER, LDA_CONSTANT, high, STA, POINTER + 1]
        return [*pointer, opcode, *word(POINTER)]
    if opcode == RTS:
        low, high = word(address + 6)
        return [LDA_CONSTANT, high, PHA, LDA_CONSTANT, low, PHA, opcode]
    if opcode & 0x1F == BPL:
        return [opcode, 1, INX]
    if opcode in (DEX, DEY) and dice.random() < 0.5:
        return [opcode, dice.choice([BNE, BPL]), -3 & 0xFF]
    if opcode == SBC_CONSTANT and dice.random() < 0.5:
        return [CLD, opcode, 15, BCS, -4 & 0xFF]
    low = dice.choice([dice.randrange(3, 0x80), dice.choice(INPUTS), dice.randrange(3, 256)])
    high = dice.choice([0x00, 0x00, 0x01, 0x02, 0x0F, 0x10, 0xF3, 0xFF])
    return [opcode, low, high][: _length(opcode)]


def trial(opcode, address, dice):
    """Fills the registers from RAM, runs the opcode, and mixes the registers into the checksum."""
    flags = 0xFF if dice.random() < 0.2 else 0xFF - DECIMAL_FLAG
    code = [LDA, dice.choice(INPUTS), AND_CONSTANT, flags, PHA, PLP]
    moves_stack = opcode in (PHA, PHP, PLA, PLP, TSX, TXS, JSR)
    if moves_stack:
        code += [LDX, dice.choice(INPUTS), TXS]
    for load in (LDX, LDY, LDA):
        code += [load, dice.choice(INPUTS)]
    code += with_operand(opcode, address + len(code), dice)
    if moves_stack or opcode in (0x9B, 0xBB):  # the undocumented SHS and LAS
        code += [TSX, STX, dice.choice(INPUTS), LDX_CONSTANT, 0xFF, TXS]
    return [*code, JSR, *word(ORIGIN)]


def cartridge(opcodes, dice, folder, library):
    """Each frame tries each opcode eight times."""
    code = list(MIX_REGISTERS)
    start = ORIGIN + len(code)
    for opcode in dice.sample(opcodes * 8, 8 * len(opcodes)):
        code += trial(opcode, ORIGIN + len(code), dice)
    code += [LDA_CONSTANT, 2, STA, VSYNC, STA, AMIDAR_END, *[INC, SAVED] * 16]
    code += [LDA_CONSTANT, 0, STA, VSYNC, JMP, *word(start)]
    rom = bytes(code) + dice.randbytes(4092 - len(code)) + bytes(word(start) * 2)
    (path := folder / "amidar.bin").write_bytes(rom)
    return GameInfo(library, "amidar", path, "4K")


@pytest.mark.parametrize("group", range(16))
def test_each_instruction_equals_ale_py_for_any_registers(library, group, tmp_path):
    dice = random.Random(group)
    twins = Twins(cartridge(OPCODES[group::16], dice, tmp_path, library), 0)
    for _ in range(60):
        ram = {at: dice.choice([dice.choice(EDGE_BYTES), dice.randrange(256)]) for at in INPUTS}
        twins.set_ram({at - 0x80: value for at, value in ram.items()})
        twins.tick(dice.randrange(18))
        twins.compare_whole_state()


def generated_code():
    """The permissions and the size of each executable part of memory that is not from a file."""
    found = []
    for line in Path("/proc/self/maps").read_text().splitlines():
        addresses, permissions, *_, inode = line.split()[:6]
        if "x" in permissions and inode == "0":
            start, end = (int(each, 16) for each in addresses.split("-"))
            found.append((permissions, end - start))
    return found


def translated_bytes():
    return sum(size for permissions, size in generated_code() if permissions == "r-xp")


@pytest.fixture
def translating_library(library):
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or not library.tw_has_avx2():
        pytest.skip("the core translates only on x86-64 Linux with AVX2")
    return library


@pytest.mark.parametrize("library", ["best"], indirect=True)
def test_translated_code_is_read_only_and_is_freed_with_its_game(translating_library):
    gc.collect()
    before = translated_bytes()
    game_info = game_info_of("pong", translating_library)
    assert translated_bytes() > before
    del game_info
    gc.collect()
    assert translated_bytes() == before


FORKING = """
import os, random, sys
from tests.core import equality, test_translator, twins

inherited = twins.Twins(twins.game_info_of("breakout"), 0)
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
before = test_translator.translated_bytes()
equality.play_on(inherited, 100, random.Random(0))
equality.play_on(opened := twins.Twins(twins.game_info_of("asteroids"), 0), 100, random.Random(0))
assert test_translator.translated_bytes() > before > 0
"""


@pytest.mark.parametrize("library", ["best"], indirect=True)
@pytest.mark.usefixtures("translating_library")
def test_a_forked_child_runs_its_parents_translations_and_makes_its_own():
    done = subprocess.run([sys.executable, "-c", FORKING], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


REFUSING_GENERATED_CODE = """
import ctypes, random, sys
from tests.core import equality, test_translator, twins

PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0):
    sys.exit(77)
before = test_translator.translated_bytes()
game_info = twins.game_info_of("breakout")
equality.play_randomly(game_info, 100, 1, random.Random(0))
assert test_translator.translated_bytes() == before
"""


@pytest.mark.parametrize("library", ["best"], indirect=True)
@pytest.mark.usefixtures("translating_library")
def test_games_still_equal_ale_py_where_the_system_refuses_generated_code():
    command = [sys.executable, "-c", REFUSING_GENERATED_CODE]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("Linux can refuse generated code in this way only from version 6.3")
    assert done.returncode == 0, done.stderr
