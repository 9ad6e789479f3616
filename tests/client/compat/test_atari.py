"""The stand-in for `ale`, and the wrappers that use it."""

import warnings

import ale_py
import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, RecordEpisodeStatistics

import tickwire
from tests.client.compat.alike import assert_go_on_alike
from tests.reference import assert_plays_like, assert_same
from tickwire._compat.atari import Ale

pytestmark = [pytest.mark.both_ways, pytest.mark.filterwarnings("ignore:Atari wrappers work")]


@pytest.mark.parametrize(("game", "obs_type"), [("AirRaid", "ram"), ("Breakout", "rgb")])
def test_ale_reports_what_ale_pys_does(pair, game, obs_type):
    ours, theirs = pair(f"ALE/{game}-v5", obs_type=obs_type, max_num_frames_per_episode=120)
    theirs = theirs.unwrapped
    assert ours.get_action_meanings() == theirs.get_action_meanings()
    assert ours.get_keys_to_action() == theirs.get_keys_to_action()
    questions = """lives game_over game_truncated getFrameNumber getEpisodeFrameNumber getRAM
        getRAMSize getScreenRGB getScreenGrayscale getScreenDims getLegalActionSet
        getMinimalActionSet"""
    while not theirs.ale.game_over():
        ours.step(1), theirs.step(1)
        for name in questions.split():
            assert np.array_equal(getattr(ours.ale, name)(), getattr(theirs.ale, name)()), name
    assert not ours.ale.game_over(with_truncation=False)


def test_the_rest_of_ale_is_refused_with_a_way_out(make):
    ale = make("ALE/Pong-v5").ale
    for name in set(dir(ale_py.ALEInterface)) - set(dir(Ale)):
        if not name.startswith("_"):
            with pytest.raises(tickwire.InvalidRequest, match=rf"ale\.{name} is not offered.*: \w"):
                getattr(ale, name)


def test_ram_can_be_set(pair):
    ours, theirs = pair("ALE/Breakout-v5")
    for env in (ours, theirs):
        env.unwrapped.ale.setRAM(57, 2)  # lives
    assert ours.step(0)[4]["lives"] == theirs.step(0)[4]["lives"] == 2
    assert_go_on_alike(ours, theirs)


@pytest.mark.parametrize(("env_id", "include_rng"), [("Pong-v4", False), ("Pong-v0", True)])
def test_a_cloned_state_goes_on_as_in_ale_py(pair, env_id, include_rng):
    envs = pair(env_id, obs_type="ram")
    for env in envs:
        state = env.unwrapped.clone_state(include_rng)
        for _ in range(5):
            env.step(2)
        env.unwrapped.restore_state(state)
    assert_go_on_alike(*envs)


def test_a_clone_without_the_sticky_generator_is_refused(pair):
    with pytest.raises(tickwire.InvalidRequest, match="include_rng=True"):
        pair("ALE/Pong-v5")[0].clone_state()


@pytest.mark.parametrize("named", [{}, {"grayscale_obs": False, "terminal_on_life_loss": True}])
def test_atari_preprocessing_gives_the_same_bytes_and_statistics(make, named):
    def wrapped(make):
        env = make("ALE/Breakout-v5", frameskip=1, max_num_frames_per_episode=300)
        return RecordEpisodeStatistics(FrameStackObservation(AtariPreprocessing(env, **named), 4))

    def without_time(env):
        class Timeless(gymnasium.Wrapper):
            def step(self, action):
                *rest, info = self.env.step(action)
                info.get("episode", {}).pop("t", None)
                return *rest, info

        return Timeless(env)

    ours, theirs = wrapped(make), wrapped(gymnasium.make)
    assert_plays_like(without_time(ours), without_time(theirs), seed=1, episodes=3)
    assert len(ours.return_queue) == 3


def test_the_first_wrapper_gets_a_hint_and_no_later_one(make, monkeypatch):
    monkeypatch.setattr(Ale, "_has_hinted", False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            env = AtariPreprocessing(make("PongNoFrameskip-v4"))
            env.reset(), env.step(0)
    (hint,) = [each for each in caught if "Tickwire" in str(each.message)]
    assert "preset='dqn'" in str(hint.message)


@pytest.mark.system  # imports torch
@pytest.mark.parametrize("env_id", ["SpaceInvadersNoFrameskip-v4", "Breakout-v0"])
def test_make_atari_env_gives_the_same_bytes_and_statistics(make, env_id):
    from stable_baselines3.common.env_util import make_atari_env

    limit = {"max_num_frames_per_episode": 600}
    ours = make_atari_env(lambda **named: make(env_id, **named), 2, seed=5, env_kwargs=limit)
    theirs = make_atari_env(env_id, 2, seed=5, env_kwargs=limit)
    assert_same(ours.reset(), theirs.reset())
    games = []
    for actions in np.random.default_rng(0).integers(4, size=(160, 2)):
        (*seen, infos), (*shown, wanted) = ours.step(actions), theirs.step(actions)
        for our, their in zip(seen, shown, strict=True):
            assert_same(our, their)
        for our, their in zip(infos, wanted, strict=True):
            assert ("episode" in our) == ("episode" in their)
            if "episode" in their:
                assert our["episode"] | {"t": 0} == their["episode"] | {"t": 0}
                games.append(our["episode"]["r"])
    assert max(games) > 0
