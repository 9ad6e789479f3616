"""A short version of `python -m tests.core.equality`, and cartridges that no game is like."""

import random

import numpy as np
import pytest

from tests.core import equality
from tests.core.cartridges import SIZES, random_cartridge
from tests.core.twins import GAMES, ONLY, Twins, advance, game_info_of, load, one_console
from tests.reference import assert_same
from tickwire_engine.simulations.atari.pictures import Pictures

# One for each type of cartridge, and those with PAL, paddles, stars, short or partial frames.
UNUSUAL = [
    *("pong", "asteroids", "crossbow", "elevator_action", "klax", "tutankham", "robotank"),
    *("pitfall2", "pacman", "backgammon", "journey_escape", "tetris", "tic_tac_toe_3d", "qbert"),
]


@pytest.mark.parametrize("library", ["best"], indirect=True)
@pytest.mark.parametrize("game", GAMES)
def test_a_game_equals_ale_py_in_random_play_and_with_odd_ram(library, game):
    game_info, dice = game_info_of(game, library), random.Random(game)
    twins = Twins(game_info, dice.getrandbits(32), **next(equality.variations(game_info, 1, dice)))
    assert game_info.modes == sorted(twins.ale.getAvailableModes())
    assert game_info.difficulties == twins.ale.getAvailableDifficulties()
    assert game_info.actions(False) == [action.value for action in twins.ale.getMinimalActionSet()]
    assert game_info.actions(True) == [action.value for action in twins.ale.getLegalActionSet()]
    equality.play_on(twins, 300, dice)
    assert_same(game_info.rgb[twins.core.screen(0)], twins.ale.getScreenRGB())
    assert_same(game_info.gray[twins.core.screen(0)], twins.ale.getScreenGrayscale())
    equality.play_with_odd_ram(twins, 200, dice)


@pytest.mark.parametrize("library", ["portable"], indirect=True)
@pytest.mark.parametrize("game", UNUSUAL)
def test_the_portable_build_equals_ale_py_too(library, game):
    equality.play_randomly(game_info_of(game, library), 300, 1, random.Random(game))


@pytest.mark.parametrize("library", ["best"], indirect=True)
def test_a_game_played_by_a_search_equals_ale_py(library):
    twins = Twins(game_info_of("boxing", library), 0)
    assert equality.play_by_search(twins, 1500, random.Random(0)) > 10


@pytest.mark.parametrize("library", ["best"], indirect=True)
@pytest.mark.parametrize("game", GAMES)
def test_the_rules_equal_ale_pys_for_any_ram(library, game, tmp_path):
    equality.judge_any_ram(game_info_of(game, library), 300, random.Random(game), tmp_path)


@pytest.mark.parametrize("kind", SIZES)
def test_random_programs_equal_ale_py_in_their_whole_state(library, kind, tmp_path, request):
    dice, played = random.Random(request.node.name), 0
    while played < 2:
        if game_info := random_cartridge(dice, kind, tmp_path, library):
            equality.play_comparing_whole_states(game_info, dice)
            played += 1


@pytest.mark.parametrize("library", ["best"], indirect=True)
@pytest.mark.parametrize("game", UNUSUAL)
def test_whether_a_frame_was_drawn_changes_nothing(library, game):
    game_info, dice = game_info_of(game, library), random.Random(game)
    pictures = Pictures(game_info, 1, False, None)
    always, *others = (
        one_console(game_info, pictures, stickiness=0.25, shown_ticks=n) for n in (99, 0, 2)
    )

    def pooled(core):
        out = np.zeros((1, game_info.facts.height, 160), np.uint8)
        core.write_frames(ONLY, np.ones(1, bool), out, ONLY)
        return out[0]

    for core in (always, *others):
        core.seed(ONLY, [3])
        core.reset(ONLY)
    for _ in range(60):
        action, ticks = dice.randrange(18), dice.choice([2, 3, 4, 30])
        advance(always, action, ticks - 1)
        before = game_info.gray[always.screen(0)]
        advance(always, action)
        for core in others:
            advance(core, action, ticks)
            look = dice.choice(["nothing", "screen", "pooled", "snapshot"])
            if look == "screen":
                assert_same(core.screen(0), always.screen(0))
            elif look == "pooled" and not always.status.ended[0]:
                assert_same(pooled(core), np.maximum(before, game_info.gray[always.screen(0)]))
            elif look == "snapshot":
                assert_same(core.save(ONLY)["console"], always.save(ONLY)["console"])
                load(core, core.save(ONLY))


@pytest.mark.parametrize("library", ["best"], indirect=True)
def test_a_reset_that_runs_in_the_video_chip_equals_ale_pys_whatever_ram_held(library):
    """StarGunner's start-up ends a frame there, so what is left on the data bus matters."""
    twins, dice = Twins(game_info_of("star_gunner", library), 0), random.Random(0)
    for _ in range(25):
        twins.set_ram(dict(enumerate(dice.randbytes(128))))
        twins.reset()
        twins.tick(1)
