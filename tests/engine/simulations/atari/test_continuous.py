import ale_py
import gymnasium
import numpy as np
import pytest

import tickwire

pytestmark = pytest.mark.both_ways
gymnasium.register_envs(ale_py)


def some_actions(count):
    """Some lie outside the space, and some exactly on a threshold."""
    dice = np.random.default_rng(0)
    actions = dice.uniform([-0.2, -4, 0], [1.3, 4, 1], (count, 3)).astype(np.float32)
    actions[::7] = dice.choice([0, 0.3, 0.5, 0.7, np.pi, np.pi / 2], actions[::7].shape)
    return actions


@pytest.mark.parametrize(
    ("game", "keywords"),
    [
        ("Breakout", {}),
        ("Pong", {"continuous_action_threshold": 0.3, "repeat_action_probability": 0.6}),
        ("Skiing", {"frameskip": 2}),
        ("Seaquest", {"continuous_action_threshold": 0.7}),
    ],
)
def test_continuous_actions_equal_ale_pys(address, game, keywords):
    keywords = keywords | {"continuous": True, "obs_type": "ram"}
    theirs = gymnasium.make(f"ALE/{game}-v5", **keywords).unwrapped
    with tickwire.make(f"ALE/{game}-v5", address=address, **keywords) as ours:
        assert ours.action_space == theirs.action_space
        assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
        for action in some_actions(250):
            expected = theirs.step(action)
            assert all(map(np.array_equal, ours.step(action)[:4], expected[:4]))
            if expected[2]:
                assert np.array_equal(ours.reset()[0], theirs.reset()[0])


def test_a_snapshot_keeps_the_strength_of_held_and_delayed_actions(address):
    options = {"continuous": True, "observation": "ram", "repeat_action_probability": 0.8}
    actions = some_actions(60).reshape(30, 2, 3)
    with tickwire.make_vec(
        "ALE/Breakout-v5", 2, address=address, action_delay=6, **options
    ) as envs:
        envs.reset(seed=1)
        envs.rollout(actions)
        snapshots = envs.snapshot()
        expected = envs.rollout(actions[::-1])[0]
        envs.reset(seed=2)
        envs.restore(snapshots)
        assert np.array_equal(envs.rollout(actions[::-1])[0], expected)


@pytest.mark.parametrize("option", [{"emulator": "ale"}, {"fire_reset": True}])
def test_what_needs_discrete_actions_is_refused(address, option):
    with pytest.raises(tickwire.InvalidRequest, match="only with discrete actions"):
        tickwire.make("ALE/Pong-v5", address=address, continuous=True, **option)
