import copy
import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest

import tickwire
from tests.reference import assert_same, digest, play, play_batch

pytestmark = pytest.mark.both_ways

COPIERS = [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


@pytest.mark.parametrize("copier", COPIERS, ids=["deepcopy", "pickle"])
@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("CartPole-v1", {"stack": 2, "max_episode_steps": 12}),
        ("Breakout-v0", {"preset": "dqn", "episodic_life": True}),
    ],
)
def test_a_copy_goes_on_exactly_in_a_session_of_its_own(make, closing, copier, env_id, options):
    env = make(env_id, **options)
    env.reset(seed=1)
    env.action_space.seed(2)
    play(env, 9)
    env.decision_period, env.note = 3, ["mine"]
    twin = closing(copier(env))
    expected = play(env, 30)
    env.close()
    assert (twin.options, twin.spec, twin.np_random_seed) == (env.options, env.spec, 1)
    assert (twin.note, twin.action_space.sample()) == (env.note, env.action_space.sample())
    assert play(twin, 30) == expected


def test_a_copy_keeps_wrappers_and_changes_in_place(address, closing):
    env = closing(gymnasium.make("Tickwire/Env-v0", env_id="CartPole-v1", address=address))
    env = gymnasium.wrappers.NormalizeObservation(env)
    env.reset(seed=0)
    env.np_random.random()
    env.unwrapped.state[0] = 1
    assert play(closing(copy.deepcopy(env)), 40) == play(env, 40)


def test_a_copy_before_the_first_reset_keeps_the_period_and_the_seed(make, closing):
    env = make("CartPole-v1", seed=5)
    env.decision_period = 4
    twin = closing(copy.deepcopy(env))
    assert_same(twin.reset()[0], env.reset()[0])
    assert twin.step(0)[4]["ticks"] == 4


def test_a_copy_of_an_ended_episode_has_ended(make, closing):
    env = make("CartPole-v1", max_episode_steps=1)
    env.reset(seed=0), env.step(0)
    twin = closing(copy.deepcopy(env))
    with pytest.raises(tickwire.InvalidRequest, match="has ended"):
        twin.step(0)
    assert_same(twin.reset()[0], env.reset()[0])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_copy_of_a_batch_goes_on_exactly(address, closing, mode):
    named = {"autoreset_mode": mode, "max_episode_steps": 5, "decision_period": [1, 2, 3]}
    envs = closing(tickwire.make_vec("CartPole-v1", 3, address=address and [address] * 2, **named))
    envs.reset(seed=0)
    play_batch(envs, 5)
    twin = closing(copy.deepcopy(envs))
    assert play_batch(twin, 20) == play_batch(envs, 20)


def test_a_copy_of_a_pipeline_keeps_the_steps_in_flight(make_vec, closing):
    envs = make_vec("CartPole-v1", 2, max_episode_steps=1)
    envs.reset(seed=0)
    envs.send([0, 1])
    twin = closing(copy.deepcopy(envs))
    ended = twin.recv()
    assert ended[3].all() and digest(*ended) == digest(*envs.recv())
    assert play_batch(twin, 3) == play_batch(envs, 3)


@pytest.mark.parametrize("private", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_pickled_environment_goes_on_exactly_in_a_spawned_process(address, private):
    with tickwire.make("Pong-v0", stack=2, address=None if private else address) as env:
        env.reset(seed=0)
        play(env, 10)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply_async(play, (env, 20)).get(120) == play(env, 20)


def test_a_closed_environment_says_that_it_cannot_be_copied(make):
    env = make("CartPole-v1")
    env.reset()
    env.close()
    with pytest.raises(tickwire.InvalidRequest, match="closed"):
        copy.deepcopy(env)


def test_an_array_of_the_original_does_not_reach_the_copy(make, closing):
    env = make("CartPole-v1")
    env.reset(seed=0)
    state = env.state
    twin = closing(copy.deepcopy(env))
    state[:] = 0
    assert np.all(twin.state != 0) and np.all(env.state == 0)
