"""`.demo` files, read back with ML-Agents' own messages. trainer_runs.py trains from one."""

import ale_py
import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from numpy.testing import assert_array_equal

import tickwire
from tickwire.mlagents import write_demo
from tickwire.recording import Recorder

gymnasium.register_envs(ale_py)


def record(env, path, episodes):
    """Episode i has the seed i, and repeats its actions in turn until it ends."""
    with Recorder(env, path) as recorder:
        for seed, actions in enumerate(episodes):
            recorder.reset(seed=seed)
            step = 0
            while not any(recorder.step(actions[step % len(actions)])[2:4]):
                step += 1
    return path


@pytest.fixture
def cartpole(address, tmp_path):
    env = tickwire.make("CartPole-v1", address=address, max_episode_ticks=15)
    return record(env, tmp_path / "cartpole.tickwire", [[1], [0, 1]])


@pytest.mark.system
def test_a_demo_pairs_each_observation_with_the_action_chosen_for_it(
    unity, cartpole, address, tmp_path
):
    write_demo(cartpole, tmp_path / "cartpole.demo", stack=2, address=address)
    summary, spec, entries = unity.read_demo(str(tmp_path / "cartpole.demo"))
    assert spec == ((8,), (2,), 0)

    reference = FrameStackObservation(gymnasium.make("CartPole-v1", max_episode_steps=15), 2)
    remaining, score = iter(entries), 0
    for seed, actions, interrupted in (0, [1], False), (1, [0, 1], True):
        observation, reward, ended, step = reference.reset(seed=seed)[0], 0, False, 0
        while not ended:
            decisions, _, action = next(remaining)
            assert_array_equal(decisions[0][0], observation.ravel())
            assert (decisions[0][1], action) == (reward, [actions[step % len(actions)]])
            observation, reward, *flags, _ = reference.step(action[0])
            ended, step, score = any(flags), step + 1, score + reward
        _, terminals, _ = next(remaining)
        assert_array_equal(terminals[0][0], observation.ravel())
        assert terminals[0][1:] == (1, interrupted)
    assert next(remaining, None) is None
    assert summary == {
        "api_version": 1,
        "demonstration_name": "Tickwire",
        "number_steps": len(entries),
        "number_episodes": 2,
        "mean_reward": score / 2,
    }


@pytest.mark.system
def test_a_recording_of_ram_becomes_a_demo_of_screens(unity, address, tmp_path):
    env = tickwire.make("ALE/Pong-v5", address=address, observation="ram", max_episode_ticks=80)
    path = record(env, tmp_path / "pong.tickwire", [[2, 3, 3]])
    view = {"observation": "grayscale", "screen_size": 84, "max_pool": True, "stack": 4}
    write_demo(path, tmp_path / "pong.demo", address=address, **view)
    _, spec, entries = unity.read_demo(str(tmp_path / "pong.demo"))
    assert (spec, len(entries)) == (((4, 84, 84), (6,), 0), 21)

    pong = gymnasium.make("ALE/Pong-v5", frameskip=1)
    reference = FrameStackObservation(AtariPreprocessing(pong, noop_max=0), 4)
    observation, _ = reference.reset(seed=0)
    for decisions, _, (action,) in entries[:-1]:
        assert_array_equal(decisions[0][0], observation.astype(np.float32) / 255)
        observation = reference.step(action)[0]


@pytest.mark.system
def test_continuous_actions_are_stored_from_minus_1_to_1(unity, socket_address, tmp_path):
    env = tickwire.make("Pendulum-v1", address=socket_address, max_episode_ticks=2)
    path = record(env, tmp_path / "pendulum.tickwire", [np.float32([[-2], [0.5]])])
    write_demo(path, tmp_path / "pendulum.demo", address=socket_address)
    _, spec, entries = unity.read_demo(str(tmp_path / "pendulum.demo"))
    assert spec == ((3,), (), 1)
    assert [action for *_, action in entries] == [[-1], [0.25], [0.25]]


@pytest.mark.system
def test_a_demo_of_a_world_says_which_player_acted(unity, tmp_path):
    options = {"observation": "ram", "max_episode_ticks": 3}
    with Recorder(tickwire.make_vec("atari/pong_v3", **options), tmp_path / "w.tickwire") as envs:
        envs.reset(seed=1)
        for _ in range(3):
            envs.step([2, 3])
    write_demo(tmp_path / "w.tickwire", tmp_path / "w.demo")
    _, spec, entries = unity.read_demo(str(tmp_path / "w.demo"))
    assert spec == ((128,), (2,), (6,), 0)
    steps = [(*(decisions | ends).values(), action) for decisions, ends, action in entries]
    seen = [(step[1].tolist(), action) for step, action in steps]
    assert seen == [([1, 0], [2])] * 4 + [([0, 1], [3])] * 4


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("old.demo", {}, "File exists"),
        ("new.bin", {}, "must end in .demo"),
        ("missing/new.demo", {}, "No such file"),
        ("new.demo", {"stack": 65}, "stack=65"),
    ],
)
def test_a_refused_demo_leaves_the_folder_as_it_was(
    cartpole, address, tmp_path, name, overrides, message
):
    (tmp_path / "old.demo").write_text("kept")
    with pytest.raises(tickwire.InvalidRequest, match=message):
        write_demo(cartpole, tmp_path / name, address=address, **overrides)
    assert {path.name for path in tmp_path.iterdir()} == {"old.demo", cartpole.name}
    assert (tmp_path / "old.demo").read_text() == "kept"


@pytest.mark.system
def test_a_demo_of_tuple_observations_has_them_flattened(unity, tmp_path):
    path = record(tickwire.make("Blackjack-v1"), tmp_path / "cards.tickwire", [[0]])
    write_demo(path, tmp_path / "cards.demo")
    _, _, (first, _) = unity.read_demo(str(tmp_path / "cards.demo"))
    cards = gymnasium.make("Blackjack-v1")
    expected = gymnasium.spaces.flatten(cards.observation_space, cards.reset(seed=0)[0])
    assert_array_equal(first[0][0][0], expected)
