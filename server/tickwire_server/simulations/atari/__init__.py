"""Atari 2600 games, on the emulator of ale-py."""
