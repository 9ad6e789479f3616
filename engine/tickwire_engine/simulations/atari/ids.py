"""The environment ids of each Atari game, with the defaults that Gymnasium gives them."""

from collections.abc import Iterator
from typing import Any

from tickwire_engine.simulations.atari.roms import rom_hashes


def atari_ids() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each id, with its ROM's name and its default options."""
    for rom in sorted(rom_hashes()):
        name = rom.title().replace("_", "")
        skips = {
            "": {"decision_period": 2, "decision_period_max": 4},
            # At period 4 the lasers of Space Invaders blink out of sight.
            "Deterministic": {"decision_period": 3 if rom == "space_invaders" else 4},
            "NoFrameskip": {"decision_period": 1},
        }
        yield f"ALE/{name}-v5", rom, _defaults({"decision_period": 4}, "rgb", 0.25)
        for ram, observation in (("", "rgb"), ("-ram", "ram")):
            for suffix, skip in skips.items():
                for version, stickiness in (("v0", 0.25), ("v4", 0.0)):
                    defaults = _defaults(skip, observation, stickiness)
                    yield f"{name}{ram}{suffix}-{version}", rom, defaults


def _defaults(skip: dict[str, int], observation: str, stickiness: float) -> dict[str, Any]:
    return {
        **skip,
        "observation": observation,
        "repeat_action_probability": stickiness,
        "max_episode_ticks": 108_000,
    }
