"""Worlds that were stored must still continue exactly. Never regenerate these samples."""

from pathlib import Path

import numpy as np
import pytest

from tests.client.worlds.referee import referee
from tickwire import make_vec

SAMPLES = Path(__file__).parents[2] / "samples/snapshots"


def actions_at(step):
    return [step // 7 % 6, step // 5 % 6]


@pytest.mark.parametrize("name", ["pong_v3", "combat_tank_v2"])
def test_a_stored_world_continues_as_pettingzoos_does(name):
    """Each was taken after 100 steps of `actions_at`, from the seed 7."""
    theirs = referee(f"atari/{name}")
    theirs.reset(seed=7)
    with make_vec(f"atari/{name}") as ours:
        ours.restore([(SAMPLES / f"v3-{name}-{i}.snapshot").read_bytes() for i in range(2)])
        for step in range(160):
            screens = theirs.step(dict(zip(theirs.agents, actions_at(step), strict=True)))[0]
            if step >= 99:
                mine = ours.observe() if step == 99 else ours.step(actions_at(step))[0]
                assert np.array_equal(mine, list(screens.values()))
