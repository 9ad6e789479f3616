import cv2
import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, TransformObservation

import tickwire
from tests.reference import ALE_KEYS, assert_plays_like, assert_same, atari, dqn, play

pytestmark = pytest.mark.both_ways

GAMES = sorted(name[4:-3] for name in gymnasium.registry if name.startswith("ALE/"))


@pytest.mark.slow
@pytest.mark.parametrize("version", ["v0", "v4"])
@pytest.mark.parametrize("suffix", ["", "Deterministic", "NoFrameskip"])
@pytest.mark.parametrize("ram", ["", "-ram"])
@pytest.mark.parametrize(("game", "limit"), [("Breakout", 601), ("SpaceInvaders", 202)])
def test_classic_names(game, limit, ram, suffix, version):
    # ale-py no longer registers the Deterministic and -ram names.
    settings = {"obs_type": "ram"} if ram else {}
    if suffix == "Deterministic":
        settings["frameskip"] = 3 if game == "SpaceInvaders" else 4
    known = f"{game}{suffix.replace('Deterministic', '')}-{version}"
    reference = gymnasium.make(known, max_num_frames_per_episode=limit, **settings)
    env_id = f"{game}{ram}{suffix}-{version}"
    with tickwire.make(env_id, max_episode_ticks=limit) as env:
        assert_plays_like(env, reference, seed=7, episodes=3)


@pytest.mark.parametrize(
    "env_id", ["ALE/Breakout-v5", "Breakout-v0", "ALE/Qbert-v5", "Seaquest-v0"]
)
def test_sticky_games_played_to_game_over(address, env_id):
    with tickwire.make(env_id, address=address, observation="ram") as env:
        assert_plays_like(env, gymnasium.make(env_id, obs_type="ram"), seed=2**40, episodes=3)


def test_the_catalogue_has_the_games_that_ale_py_registers(address):
    assert len(GAMES) == 104
    assert set(tickwire.list_environments("ALE/*", address)) == {f"ALE/{g}-v5" for g in GAMES}


@pytest.mark.slow
@pytest.mark.remote_only  # tests/core compares every game in process
@pytest.mark.parametrize("game", GAMES)
def test_every_game_across_resets_and_through_a_snapshot(address, game):
    # The limit falls in mid-period, and leaves DoubleDunk time to work its menu.
    limit = 402 if game == "DoubleDunk" else 203
    with tickwire.make(f"ALE/{game}-v5", address=address, max_episode_ticks=limit) as env:
        env.reset(seed=1)
        play(env, 20)  # a seeded reset must leave no trace of this
        assert_plays_like(env, reference := atari(game, limit), seed=5, episodes=2)
        env.reset()
        play(env, 40)
        snapshot, expected = env.snapshot(), play(env, 15)
        env.reset(seed=2)
        env.restore(snapshot)
        assert play(env, 15) == expected

    options = {"observation": "grayscale", "screen_size": 84}
    with tickwire.make(
        f"ALE/{game}-v5", address=address, max_episode_ticks=limit, **options
    ) as env:
        gray = TransformObservation(reference, small_gray_screen(reference), env.observation_space)
        assert_plays_like(env, gray, seed=6, episodes=1)


def small_gray_screen(reference):
    read = reference.unwrapped.ale.getScreenGrayscale
    return lambda _: cv2.resize(read(), (84, 84), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("game", ["Adventure", "Berzerk", "DoubleDunk", "VideoCube"])
def test_modes_whose_reset_presses_buttons(address, game):
    ale = atari(game).unwrapped.ale
    settings = {
        "mode": ale.getAvailableModes()[-1],
        "difficulty": ale.getAvailableDifficulties()[-1],
    }
    with tickwire.make(f"ALE/{game}-v5", address=address, max_episode_ticks=902, **settings) as env:
        assert_plays_like(env, atari(game, 902, **settings), seed=3, episodes=3)


def test_full_action_space_and_grayscale(address):
    settings = {"full_action_space": True, "repeat_action_probability": 0.7}
    reference = atari("Pong", 300, obs_type="grayscale", **settings)
    options = {"observation": "grayscale", "max_episode_ticks": 300, **settings}
    with tickwire.make("ALE/Pong-v5", address=address, **options) as env:
        assert env.action_names == tuple(reference.unwrapped.get_action_meanings())
        assert_plays_like(env, reference, seed=0, episodes=2)


@pytest.mark.parametrize("wire", ["full", "newest", "delta"])
@pytest.mark.parametrize(
    ("game", "limit"), [("Breakout", 108_000), ("AirRaid", 303), ("Skiing", 150), ("Pong", 21)]
)
def test_the_dqn_preset_equals_the_wrappers(address, game, limit, wire):
    options = {"preset": "dqn", "max_episode_ticks": limit, "wire": wire}
    with tickwire.make(f"ALE/{game}-v5", address=address, **options) as env:
        assert_plays_like(env, dqn(game, limit), seed=11, episodes=3, final_frame=False)


def test_the_dqn_preset_replaces_a_random_skip_and_pools_adjacent_frames(address):
    reference = dqn("Pong", 400, repeat_action_probability=0.0)
    with tickwire.make("Pong-v4", address=address, preset="dqn", max_episode_ticks=400) as env:
        assert_plays_like(env, reference, seed=1, episodes=1, final_frame=False)


def test_a_period_of_one_is_not_pooled_even_in_colour(address):
    wrapped = AtariPreprocessing(
        atari("Breakout", 150, frameskip=1), frame_skip=1, screen_size=(64, 70), grayscale_obs=False
    )
    options = {"decision_period": 1, "observation": "rgb", "screen_size": (64, 70), "stack": 2}
    with tickwire.make(
        "ALE/Breakout-v5", address=address, preset="dqn", max_episode_ticks=150, **options
    ) as env:
        reference = FrameStackObservation(wrapped, 2)
        assert_plays_like(env, reference, seed=4, episodes=2, final_frame=False)


@pytest.mark.parametrize("env_id", ["CartPole-v0", "CartPole-v1"])
def test_cartpole(address, env_id):
    with tickwire.make(env_id, address=address) as env:
        assert env.options["max_episode_ticks"] == gymnasium.spec(env_id).max_episode_steps
        assert_plays_like(env, gymnasium.make(env_id), seed=0, episodes=30)


@pytest.mark.parametrize("padding", ["reset", "zero"])
def test_a_young_stack_is_padded_as_gymnasium_pads_it(address, padding):
    reference = FrameStackObservation(gymnasium.make("CartPole-v1"), 4, padding_type=padding)
    with tickwire.make("CartPole-v1", address=address, stack=4, stack_padding=padding) as env:
        assert_plays_like(env, reference, seed=9, episodes=3)


def stacked_cartpole():
    return FrameStackObservation(gymnasium.make("CartPole-v1", max_episode_steps=25), 4)


def stacked_breakout():
    return FrameStackObservation(atari("Breakout", 90, obs_type="ram"), 4)


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    ("make_reference", "env_id", "agents", "options"),
    [
        (stacked_cartpole, "CartPole-v1", 5, {"max_episode_ticks": 25, "wire": "delta"}),
        (stacked_cartpole, "CartPole-v1", 20, {"max_episode_ticks": 25, "wire": "newest"}),
        (stacked_cartpole, "CartPole-v1", 520, {"max_episode_ticks": 25}),
        (stacked_breakout, "ALE/Breakout-v5", 3, {"max_episode_ticks": 90, "observation": "ram"}),
    ],
)
def test_autoreset_equals_sync_vector_env(address, mode, make_reference, env_id, agents, options):
    reference = SyncVectorEnv([make_reference] * agents, autoreset_mode=mode)
    random, endings = np.random.default_rng(0), 0
    with tickwire.make_vec(
        env_id, agents, address=address, autoreset_mode=mode, stack=4, **options
    ) as envs:
        assert envs.observation_space == reference.observation_space
        assert envs.action_space == reference.action_space
        assert envs.metadata["autoreset_mode"] == mode
        assert_same(envs.reset(seed=40)[0], reference.reset(seed=40)[0])
        for _ in range(80):
            actions = random.integers(envs.single_action_space.n, size=agents)
            (*ours, info), (*theirs, expected) = envs.step(actions), reference.step(actions)
            for each in zip(ours, theirs, strict=True):
                assert_same(*each)
            assert_info_agrees(info, expected)
            ended = ours[2] | ours[3]
            endings += ended.sum()
            if mode == AutoresetMode.DISABLED and ended.any():
                observations, info = envs.reset(options={"reset_mask": ended})
                assert_same(observations, reference.reset(options={"reset_mask": ended})[0])
                assert_same(info["_first"], ended)
    assert endings >= 3 * agents


def assert_info_agrees(info, expected):
    assert ("final_obs" in info) == ("final_obs" in expected)
    for key in set(ALE_KEYS) & set(expected):
        np.testing.assert_array_equal(info[key], expected[key])
        assert_same(info[f"_{key}"], expected[f"_{key}"])
    if "final_obs" in expected:
        assert_same(info["_final_obs"], expected["_final_obs"])
        for each in zip(info["final_obs"], expected["final_obs"], strict=True):
            assert_same(*each)
        assert_info_agrees(info["final_info"], expected["final_info"])


# Bellemare, Naddaf, Veness and Bowling, "The Arcade Learning Environment", JAIR 2013.
@pytest.mark.parametrize(
    ("game", "action", "score"),
    [
        ("Asterix", "UP", 650),
        ("Freeway", "UP", 21),
        ("MsPacman", "UPRIGHT", 210),
        ("Qbert", "RIGHT", 150),
        ("Pong", "NOOP", -21),
        ("Breakout", "LEFTFIRE", 3),
        ("BeamRider", "LEFTFIRE", 996),
    ],
)
def test_published_scores_of_constant_actions(address, game, action, score):
    options = {"full_action_space": True, "max_episode_ticks": 18_000, "decision_period": 100}
    with tickwire.make(f"{game}-ram-v4", address=address, **options) as env:
        env.reset(seed=0)
        total, ended = 0, False
        while not ended:
            _, reward, terminated, truncated, info = env.step(env.action_names.index(action))
            total, ended = total + reward, terminated or truncated
    assert (total, info["game_score"], info["game_over"]) == (score, score, True)
