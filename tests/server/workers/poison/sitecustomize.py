"""Put on a server's PYTHONPATH, this makes three games fatal to the worker that steps them."""

import os
import sys
import time

if "tickwire_server.workers.process" in sys.orig_argv:
    from tickwire_server.simulations.atari.fast import FastEmulator

    sound = FastEmulator.advance
    FATES = {
        "boxing": lambda: os._exit(1),
        "freeway": lambda: time.sleep(999),
        "tennis": lambda: 1 / 0,
    }

    def advance(self, *arguments):
        FATES.get(self.title.game, bool)()
        return sound(self, *arguments)

    FastEmulator.advance = advance
