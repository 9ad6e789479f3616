"""The library compiled from engine/core. Each module declares the functions that it calls."""

import ctypes
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tickwire_engine.errors import NotReady

Signatures = Mapping[str, tuple[Any, ...]]
"""For each function's name: the type of its result, then those of its arguments."""


@functools.cache
def core_library() -> ctypes.CDLL:
    """The fastest build that this processor can run."""
    folder = Path(__file__).parent
    try:
        portable = ctypes.CDLL(str(folder / "core.so"))
        portable.tw_has_avx2.restype = ctypes.c_bool
        return ctypes.CDLL(str(folder / "core-avx2.so")) if portable.tw_has_avx2() else portable
    except OSError as error:
        raise _needs_compiling(error) from error


def declare(signatures: Signatures, library: ctypes.CDLL | None = None) -> ctypes.CDLL:
    library = library or core_library()
    for name, (result, *arguments) in signatures.items():
        try:
            function = getattr(library, name)
        except AttributeError as error:
            raise _needs_compiling(error) from error
        function.restype, function.argtypes = result, arguments
    return library


def writable(array: np.ndarray) -> Any:
    """A pointer to a C-contiguous array, which keeps it alive. It is quicker than `array.ctypes`.

    Arrays that C only reads go as `tobytes()`, which is quicker still, and copies any view.
    """
    return ctypes.byref(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]


def _needs_compiling(cause: Exception) -> NotReady:
    return NotReady(
        f"Tickwire's compiled core is missing or out of date ({cause}); "
        "install Tickwire again where the games run, which compiles it"
    )
