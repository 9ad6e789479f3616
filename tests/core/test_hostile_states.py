"""Whatever a snapshot holds, the core refuses it or runs it, within its memory and in bounded time.

`test_sanitized.py` runs these again where any stray access ends the process.
"""

import os
import random

import numpy as np
import pytest

from tests.core.twins import ONLY, Twins, advance, game_info_of, load, one_console
from tickwire_engine.simulations.atari.pictures import Pictures

pytestmark = pytest.mark.parametrize("library", ["best"], indirect=True)
GAMES = ["pong", "asteroids", "klax", "tutankham", "robotank", "pitfall2", "video_cube"]
TRIALS = int(os.environ.get("HOSTILE_STATES", 300))
MACHINE_BYTES, GENERATOR_BYTES, FIELDS_BYTES = 488, 2500, 64
EXTREMES = [0, 1, 159, 160, 227, 228, 228 * 342, 2**16, 2**20, 2**31 - 1, 2**31, 2**32 - 1]


def damaged(data, places, dice):
    data = bytearray(data)
    for at in dice.choices(places, k=dice.choice([1, 2, 4, 12])):
        if dice.random() < 0.6:
            data[at] = dice.choice([0, 1, 2, 0x80, 0xFF, dice.randrange(256)])
        else:
            data[at & ~3 : (at & ~3) + 4] = dice.choice(EXTREMES).to_bytes(4, "little")
    return bytes(data)


def use_in_every_way(core, dice):
    for _ in range(2):
        advance(core, dice.randrange(18), dice.choice([1, 3]))
        core.write_frames(ONLY, np.ones(1, bool), np.zeros((1, 84, 84), "u1"), ONLY)
        core.spend_draws(ONLY, np.int32([2]))
        core.save(ONLY)
        if dice.random() < 0.02:
            core.reset(ONLY)


@pytest.mark.parametrize("game", GAMES)
def test_a_damaged_state_is_refused_or_runs(library, game):
    game_info, dice = game_info_of(game, library), random.Random(game)
    core = one_console(game_info, Pictures(game_info, 1, False, (84, 84)), stickiness=0.25)
    core.seed(ONLY, [0])
    core.reset(ONLY)
    sound, ticks = core.save(ONLY)["console"].tobytes(), core.status.episode_ticks.copy()
    fields = MACHINE_BYTES + 2 * GENERATOR_BYTES
    places = [*range(MACHINE_BYTES), *range(fields - 4, fields + FIELDS_BYTES)]
    places += [*range(256, MACHINE_BYTES), *range(len(sound) - 8, len(sound))]
    accepted = 0
    for _ in range(TRIALS):
        data = bytearray(damaged(sound, places, dice))
        data[MACHINE_BYTES - 4] |= dice.random() < 0.5  # only a partial frame keeps its beam
        state = {"console": np.frombuffer(data, "u1")[None], "episode_ticks": ticks}
        try:
            core.check(state)
        except ValueError:
            continue
        accepted += 1
        load(core, state)
        use_in_every_way(core, dice)
    assert TRIALS / 10 < accepted < TRIALS * 9 / 10


@pytest.mark.parametrize("game", GAMES)
def test_a_damaged_state_of_ale_py_is_refused_or_runs(library, game):
    game_info, dice = game_info_of(game, library), random.Random(game)
    twins = Twins(game_info, 0)
    core = one_console(game_info, Pictures(game_info, 1, False, (84, 84)))
    core.seed(ONLY, [0])
    core.reset(ONLY)
    sound = twins.ale.cloneState(include_rng=True).serialize()
    places = [at for at, byte in enumerate(sound[:-4]) if byte not in b"0123456789 " or at < 80]
    accepted = 0
    for _ in range(TRIALS):
        data = damaged(sound, places, dice)
        try:
            core.read_ale_state(0, data[: dice.choice([None] * 9 + places[::300])])
        except ValueError:
            continue
        accepted += 1
        use_in_every_way(core, dice)
    assert TRIALS / 10 < accepted < TRIALS * 9 / 10
