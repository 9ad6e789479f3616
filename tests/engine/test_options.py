import re

import pytest

import tickwire

pytestmark = pytest.mark.both_ways


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        ("Pongg-v4", {}, "did you mean Pong-v4"),
        ("ALE/Combat-v5", {}, "unknown environment"),
        ("CartPole-v1", {"decision_perod": 2}, "did you mean 'decision_period'"),
        ("Pong-v4", {"decision_periods": 2}, "did you mean 'decision_period'"),
        (
            "CartPole-v1",
            {"decision_period": 0},
            "decision_period=0 is out of range; use 1 to 1,000",
        ),
        ("CartPole-v1", {"decision_period": 1001}, "decision_period=1001 is out of range"),
        (
            "CartPole-v1",
            {"decision_period": 2**40},
            "decision_period=1099511627776 is out of range",
        ),
        ("CartPole-v1", {"decision_period": 2.5}, "decision_period=2.5 must be a whole number"),
        ("CartPole-v1", {"decision_period": True}, "decision_period=True must be a whole number"),
        ("CartPole-v1", {"decision_period": []}, "decision_period is empty"),
        ("CartPole-v1", {"decision_period": [1, 2]}, "2 values for 1 agent"),
        ("CartPole-v1", {"decision_period": 4, "decision_period_max": 3}, "max=3 is below"),
        (
            "CartPole-v1",
            {"decision_period": 4, "decision_step": 4},
            "decision_step=4 must be below decision_period=4; use 0 to 3",
        ),
        ("Pong-v4", {"decision_step": 2}, "decision_step=2 must be below decision_period=2"),
        ("Pong-v4", {"clock": "academy"}, "needs a period that never changes"),
        ("CartPole-v1", {"clock": "wall"}, "use 'episode' or 'academy'"),
        ("CartPole-v1", {"act_between_decisions": "no"}, "must be True or False"),
        ("CartPole-v1", {"max_episode_ticks": 0}, "max_episode_ticks=0 is out of range"),
        ("CartPole-v1", {"noop_max": 0}, "noop_max is for Atari"),
        ("CartPole-v1", {"preset": "dqn"}, "preset='dqn'"),
        ("Pong-ram-v4", {"preset": "dqn"}, "preset='dqn'"),
        ("Pong-v4", {"preset": "dqn", "observation": "ram"}, "preset='dqn'"),
        ("Pong-ram-v4", {"screen_size": 84}, "screen_size=(84, 84) means nothing"),
        ("Pong-ram-v4", {"max_pool": True}, "max_pool=True means nothing"),
        ("Pong-v4", {"screen_size": 513}, "screen_size=513 is out of range; use 1 to 512"),
        ("Pong-v4", {"screen_size": (84, 0)}, "use None to turn it off"),
        ("Pong-v4", {"noop_max": 1001}, "noop_max=1001 is out of range"),
        ("Pong-v4", {"stack": 65}, "stack=65 is out of range; use 1 to 64"),
        ("Pong-v4", {"stack": 0}, "use None to turn it off"),
        ("Pong-v4", {"stack_over": "ticks"}, "stack_over='ticks' means nothing with no stack"),
        ("Pong-v4", {"repeat_action_probability": 1.5}, "out of range; use 0 to 1"),
        ("Pong-v4", {"repeat_action_probability": float("nan")}, "out of range; use 0 to 1"),
        ("DoubleDunk-v4", {"repeat_action_probability": 1}, "from leaving its menu"),
        ("Pong-v4", {"mode": 99}, "mode=99 does not exist in pong; use one of [0, 1]"),
        ("Pong-v4", {"difficulty": -2}, "difficulty=-2 does not exist"),
        ("Freeway-v4", {"fire_reset": True}, "fire_reset presses"),
        ("CartPole-v1", {"wire": "zip"}, "wire='zip' is not known"),
        ("CartPole-v1", {"render_mode": "ansi"}, "use 'rgb_array'"),
    ],
)
def test_a_bad_option_is_refused_by_name(address, env_id, options, message):
    with pytest.raises(tickwire.InvalidRequest, match=re.escape(message)):
        tickwire.make(env_id, address=address, **options)


@pytest.mark.remote_only
def test_a_bad_timeout_is_refused_by_name(address):
    with pytest.raises(tickwire.InvalidRequest, match="timeout=0 must be seconds"):
        tickwire.make("CartPole-v1", address=address, timeout=0)


@pytest.mark.parametrize(
    ("env_id", "given", "effective"),
    [
        ("Pong-v0", {}, {"decision_period": 2, "decision_period_max": 4}),
        ("Pong-v0", {"decision_period": 3}, {"decision_period": 3, "decision_period_max": None}),
        ("Pong-v0", {"decision_period_max": 9}, {"decision_period": 2, "decision_period_max": 9}),
        ("Pong-v0", {"preset": "dqn"}, {"decision_period_max": None, "screen_size": (84, 84)}),
        ("Pong-v0", {"repeat_action_probability": 0}, {"repeat_action_probability": 0}),
        (
            "ALE/Pong-v5",
            {"preset": "dqn", "stack": None, "screen_size": None, "max_pool": False, "noop_max": 0},
            {"stack": None, "screen_size": None, "max_pool": False, "observation": "grayscale"},
        ),
        ("CartPole-v1", {"stack": 1}, {"stack": 1, "observation": None}),
    ],
)
def test_options_override_the_preset_which_overrides_the_id(address, env_id, given, effective):
    with tickwire.make(env_id, address=address, **given) as env:
        assert {name: env.options.get(name) for name in effective} == effective
        with tickwire.make(env_id, address=address, **env.options) as again:
            assert (again.options, again.observation_space) == (env.options, env.observation_space)
