"""The environment ids that a client may name, and what each one means."""

import difflib
import fnmatch
import importlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tickwire_server.options import LONGEST_EPISODE
from tickwire_server.refusal import invalid
from tickwire_server.simulations.simulation import Game, Simulation

# Imported on demand, so that a CartPole server never loads an emulator.
_FAMILIES = {
    "atari": "atari.simulation.Atari",
    "cartpole": "cartpole.CartPole",
    "gymnasium": "hosted.Hosted",
}
# ale-py ships these ROMs but cannot play them alone, and loading one can end the process.
_TWO_PLAYER_GAMES = {"combat", "joust", "maze_craze", "warlords"}


@dataclass(frozen=True)
class Entry:
    game: Game
    defaults: dict[str, Any]


def simulation_class(game: Game) -> type[Simulation]:
    module, _, name = _FAMILIES[game.family].rpartition(".")
    found: type[Simulation] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return found


class Catalogue:
    def __init__(self, allowed: Sequence[str] = ()) -> None:
        """Each of `allowed` is ID or ID=IDLE_ACTION. Raises ValueError if one cannot be hosted."""
        cartpole = Game("cartpole", "CartPole")
        self._light = {
            "CartPole-v0": Entry(cartpole, {"decision_period": 1, "max_episode_ticks": 200}),
            "CartPole-v1": Entry(cartpole, {"decision_period": 1, "max_episode_ticks": 500}),
        }
        for text in allowed:
            name, _, idle_action = (part.strip() for part in text.partition("="))
            env_id = name.rpartition(":")[2]
            try:
                if env_id not in self._everything:
                    self._light[env_id] = self._everything[env_id] = _hosted(name, idle_action)
                elif idle_action:
                    raise ValueError("it is in the catalogue already, with its idle action")
            except ValueError as error:
                raise ValueError(f"cannot allow {name}: {error}") from error

    @cached_property
    def _everything(self) -> dict[str, Entry]:
        return self._light | dict(_atari_entries())

    def find(self, env_id: str) -> Entry:
        if entry := self._light.get(env_id) or self._everything.get(env_id):
            return entry
        known = {name.lower(): name for name in self._everything}
        near = difflib.get_close_matches(env_id[:100].lower(), known, n=3, cutoff=0.5)
        hint = f"did you mean {' or '.join(known[name] for name in near)}? " if near else ""
        raise invalid(
            f"unknown environment {env_id[:100]!r}; {hint}`tickwire envs` lists the ids, "
            "and `tickwire serve --allow ID` adds other Gymnasium environments"
        )

    def matching(self, pattern: str) -> dict[str, Entry]:
        if len(pattern) > 100:
            raise invalid("the pattern is longer than any id; use at most 100 characters")
        glob = pattern.lower() if set(pattern) & set("*?") else f"*{pattern.lower()}*"
        return {
            env_id: entry
            for env_id, entry in sorted(self._everything.items())
            if fnmatch.fnmatchcase(env_id.lower(), glob)
        }


def _hosted(name: str, idle_action: str) -> Entry:
    from tickwire_server.simulations.hosted import vet

    try:
        numbers = json.loads(f"[{idle_action.strip('[]')}]")
    except ValueError:
        raise ValueError(f"the idle action {idle_action!r} is not a number or a list") from None
    game = Game("gymnasium", name, numbers[0] if len(numbers) == 1 else tuple(numbers) or None)
    return Entry(game, {"decision_period": 1, "max_episode_ticks": vet(game) or LONGEST_EPISODE})


def _atari_entries() -> Iterator[tuple[str, Entry]]:
    from ale_py import roms

    for rom in sorted(set(roms.get_all_rom_ids()) - _TWO_PLAYER_GAMES):
        name = rom.title().replace("_", "")
        skips = {
            "": {"decision_period": 2, "decision_period_max": 4},
            # At period 4 the lasers of Space Invaders blink out of sight.
            "Deterministic": {"decision_period": 3 if rom == "space_invaders" else 4},
            "NoFrameskip": {"decision_period": 1},
        }
        yield f"ALE/{name}-v5", _atari(rom, {"decision_period": 4}, "rgb", 0.25)
        for ram, observation in (("", "rgb"), ("-ram", "ram")):
            for suffix, skip in skips.items():
                for version, stickiness in (("v0", 0.25), ("v4", 0.0)):
                    entry = _atari(rom, skip, observation, stickiness)
                    yield f"{name}{ram}{suffix}-{version}", entry


def _atari(rom: str, skip: dict[str, int], observation: str, stickiness: float) -> Entry:
    defaults = {"observation": observation, "repeat_action_probability": stickiness}
    return Entry(Game("atari", rom), {**skip, **defaults, "max_episode_ticks": 108_000})
