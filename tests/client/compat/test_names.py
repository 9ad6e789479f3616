"""Other tools' ids, keywords, reset options, seeds and actions, against those tools."""

import inspect

import ale_py
import ale_py.vector_env
import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import tickwire
from tests.reference import assert_plays_like, assert_same

pytestmark = [pytest.mark.both_ways, pytest.mark.filterwarnings("ignore:.*latest versioned")]
SHORT = {"max_num_frames_per_episode": 60}


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        ("CartPole", {}),
        ("gymnasium:CartPole-v0", {"disable_env_checker": True}),
        (gymnasium.spec("CartPole-v0"), {}),
        ("CartPole-v1", {"sutton_barto_reward": 1}),
        ("CartPole-v1", {"max_episode_steps": 12}),
        ("ale_py:ALE/Pong-v5", {"frameskip": 1, "obs_type": "ram", **SHORT}),
        ("ALE/Breakout", {"frameskip": (3, 9), "full_action_space": 1, **SHORT}),
        ("Pong", {"max_episode_steps": 9, "max_num_frames_per_episode": None}),
        ("Pong-v4", {"game": "ms_pacman", "frameskip": 3, "obs_type": "grayscale", **SHORT}),
        ("ALE/Freeway-v5", {"mode": 3, "difficulty": 1, "max_episode_steps": -1, **SHORT}),
        ("ALE/Pong-v5", {"sound_obs": False, "continuous_action_threshold": 0.1, **SHORT}),
        (gymnasium.spec("QbertNoFrameskip-v0"), {"max_episode_steps": 20}),
    ],
    ids=lambda value: getattr(value, "id", str(value)),
)
def test_a_call_of_gymnasium_make_plays_the_same_here(make, env_id, keywords):
    reference = gymnasium.make(env_id, **keywords)
    assert_plays_like(make(env_id, **keywords), reference, seed=4, episodes=2)


def test_gymnasiums_arguments_are_taken_by_position_and_by_name(make, make_vec):
    assert make("CartPole-v1", 7).spec.max_episode_steps == 7
    assert make(id="CartPole-v0").env_id == make_vec(id="CartPole-v0").env_id == "CartPole-v0"
    assert make_vec("CartPole-v1", 2, "async").num_envs == 2


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"frame_skip": 3, "stack_num": 2}, {"decision_period": 3, "stack": 2}),
        ({"img_width": 40, "gray_scale": 1}, {"screen_size": (40, 84), "observation": "grayscale"}),
        ({"reward_clip": True, "mode": -1, "difficulty": -1}, {"clip_reward": True}),
        ({"reward_clipping": True, "maxpool": True}, {"clip_reward": True, "max_pool": True}),
        ({"use_fire_reset": True, "batch_size": 0, "num_threads": 0}, {"fire_reset": True}),
        ({"frameskip": 1, "preset": "dqn"}, {"preset": "dqn"}),
        ({"frameskip": 1, "decision_period": 3}, {"decision_period": 3}),
        ({"frameskip": 2, "preset": "dqn"}, {"decision_period": 2, "preset": "dqn"}),
    ],
)
def test_a_batch_takes_other_tools_keywords(make_vec, theirs, ours):
    assert (
        make_vec("ALE/Pong-v5", 2, **theirs).options == make_vec("ALE/Pong-v5", 2, **ours).options
    )


def defaults(callable_):
    parameters = inspect.signature(callable_).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def test_every_keyword_of_the_installed_environments_is_taken(make, make_vec):
    assert make("CartPole-v1", **defaults(CartPoleEnv)).options == make("CartPole-v1").options
    assert make("ALE/Pong-v5", **defaults(ale_py.AtariEnv)).decision_period == 4
    envs = make_vec("ALE/Pong-v5", 2, **defaults(ale_py.vector_env.AtariVectorEnv))
    theirs = ale_py.vector_env.AtariVectorEnv("pong", 2)
    assert (envs.observation_space, envs.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"sound_obs": True}, "sound_obs=True is not offered: .* ale-py"),
        ({"life_loss_info": True}, "life_loss_info=True .* episodic_life"),
        ({"use_inter_area_resize": False}, "use_inter_area_resize"),
        ({"env_type": "dm"}, "env_type='dm' .* --dm-env-rpc"),
        ({"frameskip": 2, "decision_period": 3}, "frameskip and decision_period both"),
        ({"obs_type": "ram", "grayscale": True}, "obs_type and grayscale both"),
        ({"frameskip": (4, 4)}, "frameskip"),
        ({"frameskip": 2.5}, "2.5"),
        ({"gray_scale": "no"}, "gray_scale='no'"),
        ({"max_episode_steps": 0}, "max_episode_steps"),
        ({"num_envs": 2}, "num_envs=2 .*make_vec"),
        ({"frameskp": 2}, "frameskp"),
        ({"render_mode": "ansi"}, "render_mode='ansi'"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(make, keywords, words):
    with pytest.raises(tickwire.InvalidRequest, match=words):
        make("ALE/Pong-v5", **keywords)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "ALE/Pong-v5"])
@pytest.mark.parametrize("seed", [True, 2**64, 10**40])
def test_any_seed_of_gymnasiums_gives_its_trajectory(make, env_id, seed):
    ours, theirs = (each(env_id, max_episode_steps=15) for each in (make, gymnasium.make))
    assert_plays_like(ours, theirs, seed=seed, episodes=2)
    assert ours.np_random_seed == seed


@pytest.mark.parametrize(("seed", "used"), [(5, (5, 6)), ([9, -1], (9, 2**32 - 1))])
def test_a_seed_given_at_make_is_that_of_the_first_reset(make_vec, seed, used):
    ours, theirs = (
        make_vec("CartPole-v1", 2, seed=seed),
        gymnasium.make_vec("CartPole-v1", 2, "sync"),
    )
    assert_same(ours.reset()[0], theirs.reset(seed=list(used))[0])
    assert_same(ours.reset()[0], theirs.reset()[0])


@pytest.mark.parametrize("options", [{}, {"low": -0.2}, {"low": "0.1", "high": np.float32(0.15)}])
def test_cartpole_takes_its_reset_bounds_for_one_reset(make, options):
    ours, theirs = make("CartPole-v1"), gymnasium.make("CartPole-v1")
    for named in ({"seed": 1, "options": options}, {"options": options}, {}):
        assert_same(ours.reset(**named)[0], theirs.reset(**named)[0])


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("CartPole-v1", {"low": 1, "high": 0}),
        ("CartPole-v1", {"low": "left"}),
        ("CartPole-v1", {"lwo": 0}),
        ("ALE/Pong-v5", {"low": 0}),
    ],
)
def test_a_bad_reset_option_is_refused_by_name(make, env_id, options):
    with pytest.raises(tickwire.InvalidRequest, match=next(iter(options))):
        make(env_id).reset(options=options)


@pytest.mark.parametrize(
    ("env_id", "action", "meant"),
    [
        ("CartPole-v1", True, 1),
        ("CartPole-v1", np.False_, 0),
        ("CartPole-v1", np.array(1, np.uint64), 1),
        ("CartPole-v1", np.float32(1), 1),
        ("ALE/Pong-v5", -3, 3),
        ("ALE/Pong-v5", -6, 0),
    ],
)
def test_an_action_in_another_form_is_the_action_meant(make, make_vec, env_id, action, meant):
    env, envs, theirs = make(env_id), make_vec(env_id, 2), gymnasium.make(env_id)
    for each in (env, envs, theirs):
        each.reset(seed=0)
    for _ in range(3):
        expected = theirs.step(meant)[0]
        assert_same(env.step(action)[0], expected)
        assert_same(envs.step([action, action])[0][0], expected)
    envs.send([action, action])
    assert_same(envs.recv()[0][0], theirs.step(meant)[0])


@pytest.mark.parametrize(
    ("env_id", "action"),
    [("CartPole-v1", a) for a in (-1, 0.5, 2.0, np.nan, "1")] + [("ALE/Pong-v5", -7)],
)
def test_an_action_that_would_lose_information_stays_refused(make, env_id, action):
    env = make(env_id)
    start = env.reset(seed=0)[0]
    with pytest.raises(tickwire.InvalidRequest, match="action"):
        env.step(action)
    assert_same(env.observe(), start)
