"""The stand-in for `ale`, and the wrappers that use it."""

import pickle
import warnings
from pathlib import Path

import ale_py
import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, RecordEpisodeStatistics

import tickwire
from tests.client.compat.alike import assert_go_on_alike
from tests.reference import assert_plays_like, assert_same, play
from tickwire._compat.atari import Ale

pytestmark = [pytest.mark.both_ways, pytest.mark.filterwarnings("ignore:Atari wrappers work")]
SAMPLE = Path(__file__).parents[2] / "samples" / "pong-clone-1.state"


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize(("game", "obs_type"), [("AirRaid", "ram"), ("Breakout", "rgb")])
def test_ale_reports_what_ale_pys_does(pair, game, obs_type):
    ours, theirs = pair(f"ALE/{game}-v5", obs_type=obs_type, max_num_frames_per_episode=120)
    theirs = theirs.unwrapped
    assert ours.get_action_meanings() == theirs.get_action_meanings()
    assert ours.get_keys_to_action() == theirs.get_keys_to_action()
    questions = """lives game_over game_truncated getFrameNumber getEpisodeFrameNumber getRAM
        getRAMSize getScreenRGB getScreenGrayscale getScreenDims getLegalActionSet
        getMinimalActionSet getAvailableModes getAvailableDifficulties"""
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


def test_the_games_facts_are_known_before_a_reset(make):
    ours, theirs = (
        each("ALE/SpaceInvaders-v5", full_action_space=True).unwrapped
        for each in (make, gymnasium.make)
    )
    for name in ("AvailableModes", "AvailableDifficulties", "MinimalActionSet", "ScreenDims"):
        assert getattr(ours.ale, f"get{name}")() == getattr(theirs.ale, f"get{name}")()
    assert ours._action_set == theirs._action_set


def test_a_limit_on_steps_is_no_game_over(pair):
    for env in pair("ALE/Pong-v5", max_episode_steps=1):
        assert env.step(0)[3] and not env.unwrapped.ale.game_over()


@pytest.mark.parametrize("emulator", ["fast", "ale"])
@pytest.mark.parametrize("include_rng", [False, True])
def test_a_cloned_state_goes_on_as_in_ale_py(make, emulator, include_rng):
    named = {"obs_type": "ram", "repeat_action_probability": 0.8}  # with periods that are drawn
    envs = (
        make("Pong-v0", emulator=emulator, **named),
        gymnasium.make("Pong-v0", **named),
    )
    for env in envs:
        env.reset(seed=3)
        play(env, 20)
        state = env.unwrapped.clone_state(include_rng)
        for _ in range(5):
            env.step(2)
        env.unwrapped.restore_state(state)
        assert env.unwrapped.clone_state(include_rng) == state
    assert_go_on_alike(*envs, steps=40)


@pytest.mark.parametrize("carry", [lambda s: s, pickled, lambda s: ale_py.ALEState(s.serialize())])
def test_a_clone_moves_only_the_console_into_another_environment(make, carry):
    targets, numbers = [], []
    for maker in (make, gymnasium.make):
        source = maker("ALE/Breakout-v5", frameskip=1, obs_type="ram").unwrapped
        target = maker("ALE/Breakout-v5", frameskip=4).unwrapped
        source.reset(seed=0), target.reset(seed=1)
        play(source, 50)
        target.restore_state(state := carry(source.clone_state()))
        targets.append(target)
        numbers.append((state.getFrameNumber(), state.getCurrentMode(), state.getDifficulty()))
    assert numbers[0] == numbers[1]
    assert [each.step(1)[4]["episode_frame_number"] for each in targets] == [54, 54]
    assert_go_on_alike(*targets)


@pytest.mark.parametrize("include_rng", [False, True])
def test_a_state_from_ale_py_itself_is_restored(pair, include_rng):
    ours, theirs = pair("ALE/MsPacman-v5")
    source = gymnasium.make("ALE/MsPacman-v5")
    source.reset(seed=9)
    play(source, 120)
    for env in (ours, theirs):
        env.unwrapped.restore_state(source.unwrapped.clone_state(include_rng))
    assert_go_on_alike(ours, theirs)


def test_a_clone_brings_a_lost_game_back(make):
    env = make("ALE/Breakout-v5", obs_type="ram", episodic_life=True)
    env.reset(seed=0)
    state = env.clone_state()
    while not env.step(1)[2]:
        pass
    env.restore_state(state)
    assert env.ale.lives() == env.step(0)[4]["lives"] == 5


def test_stored_clones_are_restored(make):
    env, source = make("ALE/Pong-v5", obs_type="ram"), gymnasium.make("ALE/Pong-v5", obs_type="ram")
    for each in (env, source):
        each.reset(seed=0)
        for _ in range(30):
            each.step(2)
    snapshot = env.snapshot()  # what clone_state gave in earlier versions
    expected = source.step(2)[0]
    for stored in (SAMPLE.read_bytes(), snapshot):
        env.restore_state(stored)
        assert_same(env.step(2)[0], expected)


def test_a_state_that_does_not_fit_is_refused_by_cause(pair, make):
    ours, theirs = pair("ALE/Freeway-v5", obs_type="ram")
    others = make("ALE/Pong-v5"), gymnasium.make("ALE/Pong-v5"), make("ALE/Freeway-v5", mode=2)
    for other in others:
        other.reset(seed=0)
    sound, real = (env.unwrapped.clone_state().serialize() for env in (ours, theirs))
    for state, words in [
        *zip(
            (each.unwrapped.clone_state() for each in others),
            ["game", "game", "mode=2"],
            strict=True,
        ),
        (sound[:900] + b"?" + sound[901:], "damaged"),
        (sound[:900], "damaged"),
        (real[:3000], "malformed"),
        (b"", "damaged"),
        (bytes(10**6), "too many"),
        ("text", "no state"),
    ]:
        with pytest.raises(tickwire.InvalidRequest, match=words):
            ours.restore_state(state)
    assert_go_on_alike(ours, theirs)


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


@pytest.mark.remote_only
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
