"""The library compiled from core/cartpole, whose files say what each function does.

Arrays that it only reads go as `tobytes()`, which makes any view contiguous.
"""

import ctypes
import functools
from ctypes import c_bool, c_double, c_int, c_int32, c_void_p
from pathlib import Path

from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal

_ARRAYS = ("carts", "episode_ticks", "terminated", "truncated", "ended", "cos", "sin", "ticks_run")
_SOME = (c_void_p, c_void_p, c_int)  # what to work on, which of its agents, and how many


class Batch(ctypes.Structure):
    """Where a shard's carts are, and their limits. A `CartPole` owns it, and that memory."""

    _fields_ = (
        *((name, c_void_p) for name in _ARRAYS),
        *((name, c_double) for name in ("tick_seconds", "track_end", "fallen_angle")),
        ("max_ticks", c_int32),
    )


@functools.cache
def library() -> ctypes.CDLL:
    try:
        compiled = ctypes.CDLL(str(Path(__file__).parents[1] / "core.so"))
    except OSError as error:
        raise Refusal(
            Code.FAILED_PRECONDITION,
            f"a compiled part of the server is missing ({error}); install Tickwire there again",
        ) from error
    for function, result, arguments in (
        (compiled.tick_carts, c_bool, (c_void_p, c_void_p)),
        (compiled.write_carts, None, (c_void_p, c_void_p)),
        (compiled.draw_uniform, None, (c_int, c_void_p)),
    ):
        function.restype, function.argtypes = result, (*_SOME, *arguments)
    return compiled
