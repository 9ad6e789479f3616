"""Putting Ctrl-C off until a slice of work is whole. core/threads/interrupts.c does it."""

import ctypes
import threading

from tickwire_engine.library import declare


class Interrupts:
    """Call `hold` inside a `try`, and `release` in its `finally`, which raises what was held."""

    def __init__(self) -> None:
        signature = (None, ctypes.c_ssize_t)
        self._library = declare(
            {"tw_hold_interrupts": signature, "tw_release_interrupts": signature}
        )
        self.is_waiting = ctypes.c_int.in_dll(self._library, "tw_interrupt_is_waiting")

    def hold(self) -> None:
        # Python raises KeyboardInterrupt in the main thread alone.
        if threading.get_ident() == threading.main_thread().ident:
            self._library.tw_hold_interrupts(id(self))

    def release(self) -> None:
        self._library.tw_release_interrupts(id(self))
