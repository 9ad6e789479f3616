"""What scripts read from, and assign to, `env.unwrapped`."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics
from numpy.random import default_rng

import tickwire
from tests.client.compat.alike import assert_go_on_alike
from tests.reference import assert_same, play

pytestmark = pytest.mark.both_ways


def assign(env):
    env.state = (0.5, 0, 0.1, -150.0)


def assign_an_element(env):
    env.state[2] = 0.2


def add_in_place(env):
    env.state += 0.01


def set_through_wrappers(env):
    env.set_wrapper_attr("state", np.array([1, 2, 0, 0]))


def draw(env):
    env.np_random.random(3)


def replace_the_generator(env):
    env.np_random = default_rng(8)


@pytest.mark.parametrize(
    "change",
    [assign, assign_an_element, add_in_place, set_through_wrappers, draw, replace_the_generator],
)
def test_a_change_to_cartpole_has_gymnasiums_effect(pair, change):
    ours, theirs = pair("CartPole-v1")
    for _ in range(2):
        change(ours.unwrapped), change(theirs.unwrapped)
        assert_same(ours.state, np.asarray(theirs.unwrapped.state, float))
        assert_go_on_alike(ours, theirs)
        assert ours.np_random_seed == theirs.np_random_seed


CONSTANTS = """gravity masscart masspole total_mass length polemass_length force_mag tau
    theta_threshold_radians x_threshold""".split()  # noqa: SIM905


@pytest.mark.parametrize("seed", range(4))
def test_cartpoles_constants_have_gymnasiums_effect(make, seed):
    """They are set before the first reset, and again in mid-episode."""
    ours, theirs, random = make("CartPole-v1"), gymnasium.make("CartPole-v1"), default_rng(seed)
    for is_first in (True, False):
        factors = dict(zip(CONSTANTS, random.uniform(0.5, 1.5, len(CONSTANTS)), strict=True))
        for env in (ours.unwrapped, theirs.unwrapped):
            for name, factor in factors.items():
                setattr(env, name, getattr(env, name) * factor)
            env.kinematics_integrator = ["euler", "semi-implicit euler"][(seed + is_first) % 2]
        if is_first:
            assert_same(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])
        assert_go_on_alike(ours, theirs, 40)
        assert_same(ours.state, theirs.unwrapped.state)
        for name in (*CONSTANTS, "kinematics_integrator"):
            assert getattr(ours, name) == getattr(theirs.unwrapped, name)


def test_constants_are_kept_in_snapshots_and_copies(make, closing):
    env, other = make("CartPole-v1", seed=4), make("CartPole-v1")
    env.gravity = 1.6
    early = closing(copy.deepcopy(env))
    assert_same(env.reset()[0], gymnasium.make("CartPole-v1").reset(seed=4)[0])
    early.reset()
    other.restore(env.snapshot())
    assert early.gravity == other.gravity == 1.6
    assert play(early, 9) == play(other, 9) == play(env, 9)


@pytest.mark.parametrize(
    ("state", "length"),
    [
        ((0, 0, 0, 0), 0.5),
        ((1.3, 0, -0.17, 0), 0.5),
        ((-2.39, 0, 0.2, 0), 0.9),
        ((9, 0, 2, 0), 0.5),
    ],
)
def test_cartpoles_picture_has_gymnasiums_colours_and_places(pair, state, length):
    envs = pair("CartPole-v1", render_mode="rgb_array")
    for env in envs:
        env.unwrapped.state, env.unwrapped.length = np.array(state, float), length
    ours, theirs = (env.render() for env in envs)
    colours = [(255, 255, 255), (0, 0, 0), (202, 152, 101), (129, 132, 203)]
    is_smoothed = ~(theirs[:, :, None] == colours).all(axis=3).any(axis=2)
    differs = (ours != theirs).any(axis=2)
    assert (differs & ~is_smoothed).sum() <= 0.01 * (theirs != 255).any(axis=2).sum()


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pong-v4"])
def test_a_generator_that_is_kept_stays_the_environments_own(pair, env_id):
    ours, theirs = pair(env_id)
    kept, expected = ours.np_random, theirs.np_random
    for _ in range(3):
        assert kept.integers(1000) == expected.integers(1000)
        assert_go_on_alike(ours, theirs)
    assert ours.np_random is kept
    ours.reset(seed=1), theirs.reset(seed=1)
    assert kept.random() == expected.random()
    assert_go_on_alike(ours, theirs)


def test_a_generator_given_before_the_first_reset_decides_it(make):
    ours, theirs = make("CartPole-v1"), gymnasium.make("CartPole-v1")
    assert ours.state is None
    replace_the_generator(ours), replace_the_generator(theirs)
    assert_same(ours.reset()[0], theirs.reset()[0])


def test_a_seed_read_before_the_first_reset_is_the_one_used(make):
    env = make("CartPole-v1")
    seed = env.np_random_seed
    assert_same(env.reset()[0], gymnasium.make("CartPole-v1").reset(seed=seed)[0])


def test_a_change_in_place_is_in_the_next_snapshot(make):
    env, other = make("CartPole-v1"), make("CartPole-v1")
    env.reset(seed=0)
    env.state[0] = 1.5
    other.restore(env.snapshot())
    assert other.state[0] == 1.5


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Breakout-v0"])
def test_each_attribute_of_gymnasiums_is_equal_or_refused_with_a_way_out(pair, env_id):
    ours, theirs = pair(env_id)
    theirs = theirs.unwrapped
    for name in set(dir(theirs)) - set(dir(gymnasium.Env)):
        if name.startswith(("__", "_ezpickle", "_get_")):
            continue
        try:
            value = getattr(ours, name)
        except tickwire.InvalidRequest as refusal:
            assert f"{name} is not offered: " in str(refusal)
            assert not hasattr(ours, name)
        else:
            if not callable(value) and name != "ale":
                assert np.array_equal(value, getattr(theirs, name)), name
        if not name.endswith(("_space", "_integrator")):
            with pytest.raises(tickwire.InvalidRequest, match=name):
                setattr(ours, name, "another value")


def test_a_draw_between_steps_of_a_fixed_period_reaches_the_next_reset(pair):
    ours, theirs = pair("CartPole-v1")
    for env in (ours, theirs):
        env.np_random.random(), env.step(0), env.np_random.random()
    assert_same(ours.reset()[0], theirs.reset()[0])


def test_an_assignment_that_changes_nothing_is_taken(make):
    env = make("CartPole-v1")
    env.screen_width, env.note, env.render_mode = 600, "mine", "rgb_array"
    env.reset()
    assert (env.note, env.render().shape) == ("mine", (400, 600, 3))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("length", 0, "length .*cannot be 0"),
        ("gravity", float("inf"), "gravity=inf must be a finite number"),
        ("screen_width", 100, "screen_width cannot be set"),
        ("_max_episode_steps", 900, "pass max_episode_steps"),
        ("render_mode", "human", "tickwire.make"),
        ("np_random", np.random.Generator(np.random.MT19937(0)), "default_rng"),
        ("state", [0, 0, np.nan, 0], "state"),
    ],
)
def test_an_assignment_that_cannot_be_applied_is_refused_by_name(pair, name, value, words):
    ours, theirs = pair("CartPole-v1")
    with pytest.raises(tickwire.InvalidRequest, match=words):
        setattr(ours, name, value)
    assert_go_on_alike(ours, theirs)


def test_an_allowed_environment_refuses_assignments_that_would_not_reach_it():
    with (
        tickwire.LocalServer(1, allow=["Pendulum-v1=0"]) as server,
        RecordEpisodeStatistics(tickwire.make("Pendulum-v1", address=server.address)) as env,
    ):
        theirs, named = gymnasium.make("Pendulum-v1"), {"seed": 0, "options": {"x_init": 0.1}}
        assert_same(env.reset(**named)[0], theirs.reset(**named)[0])
        assert isinstance(env.np_random, np.random.Generator)
        assert env.spec.max_episode_steps == 200
        for change in (
            lambda: setattr(env.unwrapped, "g", 1),
            lambda: env.set_wrapper_attr("g", 1),
        ):
            with pytest.raises(tickwire.InvalidRequest, match="g cannot be set"):
                change()


def test_a_list_of_frames_comes_from_gymnasiums_wrapper(pair):
    ours, theirs = pair("ALE/Pong-v5", render_mode="rgb_array_list")
    ours.step(2), theirs.step(2)
    assert_same(ours.render(), theirs.render())


@pytest.mark.parametrize("batch", [False, True])
def test_a_window_shows_the_game(make, make_vec, monkeypatch, batch):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = (make_vec if batch else make)("ALE/Pong-v5", render_mode="human")
    screen = env.reset(seed=0)[0].reshape(210, 160, 3)
    assert_same(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), screen)
