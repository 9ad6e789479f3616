"""The ROMs that ale-py ships, found without importing it, which would load Gymnasium too."""

import functools
import hashlib
import importlib.util
import json
import os
from pathlib import Path

from tickwire_engine.errors import NotReady

# ale-py ships these but cannot play them alone.
_TWO_PLAYER_GAMES = {"combat", "joust", "maze_craze", "warlords"}


def _shipped() -> Path:
    package = importlib.util.find_spec("ale_py")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'ale_py'", name="ale_py")
    return Path(package.origin).with_name("roms")


@functools.cache
def _all_hashes() -> dict[str, str]:
    listed = json.loads((_shipped() / "md5.json").read_bytes())
    return {name.removesuffix(".bin"): digest for name, digest in listed.items()}


def rom_hashes() -> dict[str, str]:
    """The MD5 hash of each game for one player."""
    return {game: each for game, each in _all_hashes().items() if game not in _TWO_PLAYER_GAMES}


def hash_of(rom: bytes) -> str:
    return hashlib.md5(rom, usedforsecurity=False).hexdigest()


def rom_path(game: str) -> Path:
    """As in ale-py, the variable ALE_ROMS_DIR names another folder."""
    path = Path(os.environ.get("ALE_ROMS_DIR") or _shipped(), f"{game}.bin")
    if not path.is_file() or hash_of(path.read_bytes()) != _all_hashes()[game]:
        raise NotReady(
            f"{path} is missing, or is not the ROM that ale-py ships; "
            "install ale-py again, or correct ALE_ROMS_DIR",
        )
    return path
