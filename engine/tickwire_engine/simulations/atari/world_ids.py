"""PettingZoo's Atari ids. Each is a game, and its keywords choose one of that game's modes."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

from tickwire_engine.errors import InvalidRequest

PLAYER_NAMES = ("first_0", "second_0", "third_0", "fourth_0")


class WorldId(NamedTuple):
    rom: str
    modes: dict[tuple[Any, ...], int]  # for each combination of the keywords' values
    keywords: Mapping[str, Any] = {}  # with their defaults, and PettingZoo's spelling

    def mode_for(self, given: Mapping[str, Any]) -> int:
        """Keys of `given` that are not keywords of this id are ignored."""
        values = {name: given.get(name, default) for name, default in self.keywords.items()}
        for at, (name, value) in enumerate(values.items()):
            offered = list(dict.fromkeys(each[at] for each in self.modes))
            if not any(value == each for each in offered):
                raise InvalidRequest(
                    f"{name}={value!r} does not exist; use {' or '.join(map(repr, offered))}"
                )
        if (mode := self.modes.get(tuple(values.values()))) is None:
            asked = " and ".join(f"{name}={value!r}" for name, value in values.items())
            raise InvalidRequest(f"{asked} do not go together; change one of them")
        return mode

    def count_players(self, mode: int | None) -> int:
        mode = self.mode_for({}) if mode is None else mode
        return 4 if (self.rom, mode) in _FOR_FOUR else 2


# The mode for two players, and for four.
_PONG = {
    "classic": (4, 6),
    "two_paddles": (10, 11),
    "soccer": (14, 16),
    "foozpong": (19, 21),
    "hockey": (27, 29),
    "quadrapong": (None, 33),
    "handball": (35, 37),
    "volleyball": (39, 41),
    "basketball": (45, 49),
}
_FOR_FOUR = [("warlords", 1), *(("pong", mode) for _, mode in _PONG.values())]


def _only(rom: str, mode: int) -> WorldId:
    return WorldId(rom, {(): mode})


def _pong(version: str, players: int) -> WorldId:
    modes = {(count,): mode for count, mode in zip((2, 4), _PONG[version], strict=True) if mode}
    return WorldId("pong", modes, {"num_players": players})


def _summed(rom: str, **keywords: dict[Any, int]) -> WorldId:
    """The mode is the sum of a number for each keyword. A keyword's first value is its default."""
    modes = {
        values: sum(each[value] for each, value in zip(keywords.values(), values, strict=True))
        for values in itertools.product(*keywords.values())
    }
    return WorldId(rom, modes, {name: next(iter(each)) for name, each in keywords.items()})


_IDS = {
    "basketball_pong_v3": _pong("basketball", 2),
    "boxing_v2": _only("boxing", 2),
    "combat_plane_v2": _summed(
        "combat", game_version={"bi-plane": 15, "jet": 21}, guided_missile={True: 0, False: 1}
    ),
    "combat_tank_v2": WorldId(
        "combat",
        {
            (invisible, billiard, maze): (1, 8, 10, 13)[2 * invisible + billiard] + maze
            for invisible, billiard, maze in itertools.product((False, True), repeat=3)
        },
        {"is_invisible": False, "billiard_hit": True, "has_maze": True},
    ),
    "double_dunk_v3": _only("double_dunk", 16),
    "entombed_competitive_v3": _only("entombed", 2),
    "entombed_cooperative_v3": _only("entombed", 3),
    "flag_capture_v2": _only("flag_capture", 1),
    "foozpong_v3": _pong("foozpong", 4),
    "ice_hockey_v2": _only("ice_hockey", 1),
    "joust_v3": _only("joust", 1),
    "mario_bros_v3": _only("mario_bros", 2),
    "maze_craze_v3": _summed(
        "maze_craze",
        game_version={"robbers": 4, "race": 0, "capture": 44},
        visibilty_level={level: level for level in range(4)},
    ),
    "othello_v3": _only("othello", 4),
    "pong_v3": WorldId(
        "pong",
        {
            (*players, version): mode
            for version in _PONG
            for players, mode in _pong(version, 2).modes.items()
        },
        {"num_players": 2, "game_version": "classic"},
    ),
    "quadrapong_v4": _only("pong", 33),
    "space_invaders_v2": _summed(
        "space_invaders",
        moving_shields={True: 34, False: 33},
        zigzaging_bombs={False: 0, True: 2},
        fast_bomb={False: 0, True: 4},
        invisible_invaders={False: 0, True: 8},
        alternating_control={False: 0, True: 16},
    ),
    "space_war_v2": _only("space_war", 1),
    "surround_v2": _only("surround", 1),
    "tennis_v3": _only("tennis", 2),
    "video_checkers_v4": _only("video_checkers", 10),
    "volleyball_pong_v3": _pong("volleyball", 4),
    "warlords_v3": _only("warlords", 1),
    "wizard_of_wor_v3": _only("wizard_of_wor", 1),
}
WORLD_IDS = {f"atari/{name}": world for name, world in _IDS.items()}
