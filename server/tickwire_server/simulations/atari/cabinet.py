"""Emulators that are between sessions. Loading a ROM takes 0.1 s; taking one from here does not."""

from tickwire_server.simulations.atari.emulator import Emulator

_CAPACITY = 32
_idle: list[Emulator] = []


def take(game: str, stickiness: float) -> Emulator:
    """An emulator in no particular state: seed it or load it."""
    for emulator in reversed(_idle):
        if (emulator.game, emulator.stickiness) == (game, stickiness):
            _idle.remove(emulator)
            return emulator
    return Emulator(game, stickiness)


def put_back(emulators: list[Emulator]) -> None:
    _idle.extend(emulators)
    del _idle[:-_CAPACITY]
