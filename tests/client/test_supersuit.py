import numpy as np
import pytest

import tickwire
import tickwire.supersuit


def test_a_world_is_done_as_a_whole_with_each_players_score():
    options = {"decision_period": 50, "seed": 1}
    envs = tickwire.supersuit.make("atari/warlords_v3", 8, **options)
    plain = tickwire.make_vec("atari/warlords_v3", 8, preset="dqn", noop_max=0, **options)
    observations = envs.reset()
    assert observations.shape == (8, 84, 84, 8)
    assert np.array_equal(observations[5, ..., :4], np.moveaxis(plain.reset()[0][5], 0, -1))
    assert (observations[5, ..., 4:] == [0, 1, 0, 0]).all()
    total, dones, steps = np.zeros(8), [False], 0
    while not dones[0]:
        _, rewards, dones, infos = envs.step([0] * 8)
        total, steps = total + rewards, steps + 1
    assert dones[:4].all() and sorted(total[:4]) == [-1, -1, -1, 1]
    assert [info["episode"] for info in infos[:4]] == [{"r": r, "l": steps} for r in total[:4]]


def test_what_it_cannot_stack_is_refused():
    with pytest.raises(tickwire.InvalidRequest, match="for several players"):
        tickwire.supersuit.make("ALE/Pong-v5", 2)
