"""What `clone_state` holds: a console, without its screen and without anything of its agent.

A clone is laid out as ale-py's `ALEState.serialize()`, so that class can carry it: six numbers, the
length of a body, the body, and two numbers. With `emulator="ale"` the body is ale-py's own.
The core's body, in version 1, is:

    22 bytes  the length of the text "Tickwire console 1", and that text
    32 bytes  the MD5 of the ROM, in hexadecimal
    1 byte    whether the generator of sticky actions is included; otherwise its words are zero
    8 bytes   the game's score, as a double
    ...       the core's State, up to the held action
    4 bytes   CRC-32 of the body so far
"""

import struct
import zlib

import numpy as np

from tickwire_engine.simulations.atari.game_info import GameInfo

_HEAD = struct.Struct("<8x4iI")  # frame number, episode frame number, mode, difficulty, length
_TAIL = bytes(8)
_MARK = struct.pack("<i", 18) + b"Tickwire console 1"
_FIELDS = struct.Struct(f"<{len(_MARK)}s32s?d")
_NUMBERS_BYTES = 16  # the State has the head's first four numbers, in the same order
_ALE_TRUE, _ALE_FALSE = struct.pack("<I", 0xFAB1FAB2), struct.pack("<I", 0xBAD1BAD2)
# As the value of an attribute, a clone is padded to a size that ale-py's own also fit.
PADDED_BYTES = 20 * 1024


def padded(clones: list[bytes]) -> np.ndarray:
    data = b"".join(clone.ljust(PADDED_BYTES, b"\0") for clone in clones)
    return np.frombuffer(bytearray(data), np.uint8).reshape(len(clones), PADDED_BYTES)


def unpadded(row: np.ndarray) -> bytes:
    data = row.tobytes()
    return data[: _HEAD.size + _HEAD.unpack_from(data)[-1] + len(_TAIL)]


def episode_ticks_and_mode(clone: bytes) -> tuple[int, int]:
    _, ticks, mode, _, _ = _HEAD.unpack_from(clone)
    return ticks, mode


def is_from_core(clone: bytes) -> bool:
    return clone.startswith(_MARK, _HEAD.size)


def from_core(game_info: GameInfo, console: np.ndarray, score: float, with_rng: bool) -> bytes:
    """`console` is a State of the core."""
    facts = game_info.facts
    kept = console[: facts.held_action_offset].copy()
    if not with_rng:
        kept[_generator_bytes(game_info)] = 0
    body = _FIELDS.pack(_MARK, game_info.rom_hash.encode(), with_rng, score) + kept.tobytes()
    body += struct.pack("<I", zlib.crc32(body))
    numbers = kept[facts.frame_number_offset :][:_NUMBERS_BYTES].view(np.int32)
    return _HEAD.pack(*numbers, len(body)) + body + _TAIL


def into_core(game_info: GameInfo, clone: bytes, console: np.ndarray) -> float:
    """Overwrite a State with a clone of the core's, and return its score. Raises ValueError."""
    body, checksum = clone[_HEAD.size : -12], clone[-12:-8]
    size = game_info.facts.held_action_offset
    if len(body) != _FIELDS.size + size or struct.pack("<I", zlib.crc32(body)) != checksum:
        raise ValueError("it is damaged")
    _, rom_hash, with_rng, score = _FIELDS.unpack_from(body)
    check_rom(game_info, rom_hash)
    generator = console[_generator_bytes(game_info)].copy()
    console[:size] = np.frombuffer(body, np.uint8, size, _FIELDS.size)
    if not with_rng:
        console[_generator_bytes(game_info)] = generator
    return float(score)


def completed_ale_state(game_info: GameInfo, clone: bytes, generator: bytes) -> bytes:
    """A state of ale-py, with the text of this generator if it has none. Raises ValueError."""
    body, tail = clone[_HEAD.size : -len(_TAIL)], clone[-len(_TAIL) :]
    if not body.startswith(struct.pack("<i", 32)):  # the length of the ROM's hash
        raise ValueError("it is damaged")
    check_rom(game_info, body[4:36])
    if body.endswith(_ALE_FALSE):
        body = body[:-4] + _ALE_TRUE + struct.pack("<i", len(generator)) + generator
    return clone[: _HEAD.size - 4] + struct.pack("<I", len(body)) + body + tail


def generator_text(game_info: GameInfo, console: np.ndarray) -> bytes:
    """The generator of sticky actions in a State of the core, as ale-py writes one."""
    words = console[_generator_bytes(game_info)].view(np.uint32)
    return " ".join(map(str, words.tolist())).encode()


def check_rom(game_info: GameInfo, rom_hash: bytes) -> None:
    if rom_hash != game_info.rom_hash.encode():
        raise ValueError(f"it is from another game than {game_info.game}")


def _generator_bytes(game_info: GameInfo) -> slice:
    return slice(game_info.facts.action_generator_offset, game_info.facts.progress_offset)
