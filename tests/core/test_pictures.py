import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.twins import game_info_of
from tests.reference import assert_same
from tickwire_engine.simulations.atari.pictures import Pictures

# A game for each height of screen: 210, 214, 220, 230 and 250.
GAMES = ["pong", "carnival", "pooyan", "journey_escape", "pacman"]
sides = st.sampled_from([1, 2, 40, 42, 70, 80, 84, 105, 107, 125, 160, 210, 250, 320, 420, 512])
sides |= st.integers(1, 170) | st.integers(1, 512)


@pytest.fixture(scope="module")
def titles(library):
    return [game_info_of(game, library) for game in GAMES]


def opencv_picture(game_info, screens, in_colour, size):
    pooled = (game_info.rgb if in_colour else game_info.gray)[screens].max(axis=0)
    return pooled if size is None else cv2.resize(pooled, size, interpolation=cv2.INTER_AREA)


@settings(max_examples=250)
@given(st.integers(0, 4), st.booleans(), st.none() | st.tuples(sides, sides), st.integers(0, 99))
def test_working_on_changes_equals_opencv_on_whole_screens(titles, game, in_colour, size, seed):
    game_info, random = titles[game], np.random.default_rng(seed)
    pictures, rows = Pictures(game_info, 2, in_colour, size), game_info.facts.height
    screens = random.integers(256, size=(2, 2, rows, 160), dtype=np.uint8)
    screens[..., :20, :] = 0
    for console, pools in ((0, True), (1, False), (0, True), (1, False), (0, False)):
        shown = screens[console, : 1 + pools]
        expected = opencv_picture(game_info, shown, in_colour, size)
        pictures.write(console, shown[0], shown[-1], picture := np.empty_like(expected))
        assert_same(picture, expected)
        for _ in range(random.integers(12)):
            console, layer, row, column = random.integers([2, 2, rows, 160])
            screens[console, layer, row, column : column + random.choice([1, 9, 160])] += 77
