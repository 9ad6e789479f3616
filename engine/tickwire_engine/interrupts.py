"""Putting Ctrl-C off until a slice of work is whole. core/threads/interrupts.c does it."""

import ctypes
import threading
from functools import partial

from tickwire_engine.library import core_library, declare


class Interrupts:
    """Call `hold` inside a `try`, and `release` in its `finally`, which raises what was held."""

    def __init__(self) -> None:
        signature = (None, ctypes.c_ssize_t)
        # These two return at once, so they keep the GIL, which another thread could hold for 5 ms.
        library = declare(
            {"tw_hold_interrupts": signature, "tw_release_interrupts": signature},
            ctypes.PyDLL(core_library()._name),
        )
        self.is_waiting = ctypes.c_int.in_dll(library, "tw_interrupt_is_waiting")
        self._hold = partial(library.tw_hold_interrupts, id(self))
        self.release = partial(library.tw_release_interrupts, id(self))

    def hold(self) -> None:
        # Python raises KeyboardInterrupt in the main thread alone.
        if threading.get_ident() == threading.main_thread().ident:
            self._hold()
