"""Atari 2600 games, on our own core or on the emulator of ale-py."""
