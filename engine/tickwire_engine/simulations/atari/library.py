"""The Atari part of the compiled core. core/library.h says what each of these means."""

import ctypes
from ctypes import c_bool, c_char_p, c_int, c_int32, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p

from tickwire_engine.library import Signatures

SCREEN_WIDTH, RAM_BYTES = 160, 128
STOP_ON = {"reward": 1, "life": 2, "departure": 4}
_STATE_FIELDS = ("action_generator", "progress", "frame_number", "held_action")
STATUS = (
    "episode_ticks",
    "frame_numbers",
    "lives",
    "ticks_run",
    "rewards",
    "scores",
    "terminated",
    "truncated",
    "ended",
    "had_event",
)


class Facts(ctypes.Structure):
    """What the core says about a game. Its `GameInfo` keeps it."""

    _fields_ = (
        *((name, c_int32) for name in ("console_bytes", "state_bytes", "ram_offset")),
        *((f"{field}_offset", c_int32) for field in _STATE_FIELDS),
        ("height", c_int32),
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
        ("pictures", c_void_p),
        ("stickiness", c_uint64),
        *((name, c_int32) for name in ("mode", "difficulty", "max_ticks", "drawn_ticks")),
        ("players", c_int32),
        ("absent_input", c_uint32),
        *((name, c_void_p) for name in STATUS),
    )


_SOME = (c_void_p, c_void_p, c_int)  # a batch, which of its consoles, and how many
_JOB = (c_void_p, *_SOME)
FUNCTIONS: Signatures = {
    "tw_open": (c_void_p, c_char_p, c_void_p, c_size_t, c_char_p, c_bool),
    "tw_close": (None, c_void_p),
    "tw_describe": (None, c_void_p, c_void_p),
    "tw_next_mode": (c_int, c_void_p, c_int),
    "tw_seed": (None, *_JOB, c_void_p),
    "tw_reset": (None, *_JOB),
    "tw_advance": (None, *_JOB, c_void_p, c_void_p, c_int, c_void_p, c_void_p, c_void_p),
    "tw_spend_draws": (None, *_SOME, c_void_p),
    "tw_screen": (c_void_p, c_void_p, c_int),
    "tw_colour_screen": (None, c_void_p, c_int, c_void_p, c_int, c_void_p),
    "tw_write_pictures": (None, *_JOB, c_void_p, c_void_p, c_void_p),
    "tw_complete_states": (None, *_SOME),
    "tw_state_is_valid": (c_bool, c_void_p, c_void_p, c_int32),
    "tw_adopt_states": (None, *_SOME),
    "tw_read_ale_state": (c_bool, c_void_p, c_int, c_void_p, c_size_t, c_int),
    "tw_new_pictures": (c_void_p, c_int, c_int, c_bool, c_int, c_int, c_int),
    "tw_free_pictures": (None, c_void_p),
    "tw_write_picture": (None, c_void_p, c_int, c_void_p, c_void_p, c_void_p),
}
