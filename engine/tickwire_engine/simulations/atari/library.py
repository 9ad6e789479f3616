"""The compiled core. core/library.h says what each of these means."""

import ctypes
import functools
from ctypes import c_bool, c_char_p, c_int, c_int32, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal

SCREEN_WIDTH, RAM_BYTES = 160, 128
STOP_ON = {"reward": 1, "life": 2}
STATUS = (
    "episode_ticks",
    "frame_numbers",
    "lives",
    "scores",
    "terminated",
    "truncated",
    "ended",
    "had_event",
)


class Facts(ctypes.Structure):
    """What the core says about a game. Its `GameInfo` keeps it."""

    _fields_ = (
        *((name, c_int32) for name in ("console_bytes", "state_bytes", "ram_offset", "height")),
        ("is_pal", c_int32),
        *((name, c_uint32) for name in ("actions", "legal_actions", "difficulties")),
        ("rgb", c_uint8 * 3 * 256),
        ("gray", c_uint8 * 256),
    )


class Batch(ctypes.Structure):
    """Where some consoles and their status are. A `FastEmulator` owns it, and that memory."""

    _fields_ = (
        ("game_info", c_void_p),
        ("consoles", c_void_p),
        ("stickiness", c_uint64),
        *((name, c_int32) for name in ("mode", "difficulty", "max_ticks", "drawn_ticks")),
        *((name, c_void_p) for name in STATUS),
    )


_SOME = (c_void_p, c_void_p, c_int)  # a batch, which of its consoles, and how many
_FUNCTIONS: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "tw_has_avx2": (c_bool,),
    "tw_open": (c_void_p, c_char_p, c_void_p, c_size_t, c_char_p),
    "tw_close": (None, c_void_p),
    "tw_describe": (None, c_void_p, c_void_p),
    "tw_next_mode": (c_int, c_void_p, c_int),
    "tw_seed": (None, *_SOME, c_void_p),
    "tw_reset": (None, *_SOME),
    "tw_advance": (None, *_SOME, c_void_p, c_void_p, c_int, c_void_p),
    "tw_spend_draws": (None, *_SOME, c_void_p),
    "tw_screen": (c_void_p, c_void_p, c_int),
    "tw_write_pictures": (None, *_SOME, c_void_p, c_void_p, c_void_p, c_void_p),
    "tw_complete_states": (None, *_SOME),
    "tw_state_is_valid": (c_bool, c_void_p, c_void_p, c_int32),
    "tw_adopt_states": (None, *_SOME),
    "tw_read_ale_state": (c_bool, c_void_p, c_int, c_void_p, c_size_t, c_int),
    "tw_new_pictures": (c_void_p, c_int, c_int, c_bool, c_int, c_int, c_int),
    "tw_free_pictures": (None, c_void_p),
    "tw_write_picture": (None, c_void_p, c_int, c_void_p, c_void_p, c_void_p),
}


def open_library(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


@functools.cache
def best_library() -> ctypes.CDLL:
    """The fastest build that this processor can run."""
    try:
        portable = open_library(Path(__file__).parents[2] / "core.so")
        if portable.tw_has_avx2():
            return open_library(Path(__file__).parents[2] / "core-avx2.so")
    except (OSError, AttributeError) as error:
        raise Refusal(
            Code.FAILED_PRECONDITION,
            f"the server's Atari core is missing or out of date ({error}); "
            "install Tickwire there again, which compiles it",
        ) from error
    return portable
