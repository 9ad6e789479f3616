"""`Tickwire/Env-v0`, for tools that take an id and keyword arguments, and wrappers on top."""

import contextlib
import subprocess
import sys

import ale_py
import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector
from moviepy import VideoFileClip
from numpy.testing import assert_array_equal

import tickwire

pytestmark = pytest.mark.both_ways

gymnasium.register_envs(ale_py)
ID = "tickwire:Tickwire/Env-v0"


def frames(folder):
    (path,) = folder.glob("*.mp4")
    with VideoFileClip(path) as clip:
        return np.array(list(clip.iter_frames())), clip.fps


def test_the_id_works_in_a_script_that_never_imports_tickwire():
    script = f"""
import gymnasium
env = gymnasium.make({ID!r}, env_id="CartPole-v1", decision_period=3)
envs = gymnasium.make_vec({ID!r}, 2, env_id="CartPole-v1", decision_period=2)
env.reset(), envs.reset()
print(env.step(0)[1], envs.step([0, 1])[1].tolist())
"""
    result = subprocess.run([sys.executable, "-W", "error", "-c", script], capture_output=True)
    assert (result.stdout, result.stderr) == (b"3.0 [2.0, 2.0]\n", b"")


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_gymnasiums_checker_accepts_it_and_its_spec_makes_it_again(address):
    with gymnasium.make(ID, env_id="CartPole-v1", stack=2, address=address) as env:
        check_env(env.unwrapped)
        with gymnasium.make(env.spec) as again:
            assert_array_equal(again.reset(seed=1)[0], env.reset(seed=1)[0])


def test_an_id_without_env_id_says_what_is_missing():
    with pytest.raises((TypeError, tickwire.InvalidRequest), match="env_id"):
        gymnasium.make(ID)


def test_make_vec_gives_one_batched_session(address):
    envs = gymnasium.make_vec(ID, 3, env_id="CartPole-v1", address=address)
    with contextlib.closing(envs):
        assert isinstance(envs, tickwire.VectorEnv) and envs.num_envs == 3


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_every_vectorization_mode_plays_gymnasiums_cartpole(address, mode):
    ours = gymnasium.make_vec(ID, 2, mode, env_id="CartPole-v1", address=address)
    with contextlib.closing(ours):
        follow(ours, gymnasium.make_vec("CartPole-v1", 2, "sync"), 60)


def follow(ours, theirs, steps):
    """Plays random actions on both. Returns each step's pair of infos."""
    assert ours.observation_space == theirs.observation_space
    assert_array_equal(ours.reset(seed=6)[0], theirs.reset(seed=6)[0])
    infos = []
    for actions in np.random.default_rng(0).integers(2, size=(steps, ours.num_envs)):
        (*seen, info), (*expected, wanted) = ours.step(actions), theirs.step(actions)
        for our, their in zip(seen, expected, strict=True):
            assert_array_equal(np.asarray(our), np.asarray(their))
        infos.append((info, wanted))
    return infos


@contextlib.contextmanager
def pair(address, env_id, mode=AutoresetMode.NEXT_STEP):
    ours = gymnasium.make_vec(ID, 2, env_id=env_id, autoreset_mode=mode, address=address)
    with contextlib.closing(ours):
        yield ours, gymnasium.make_vec(env_id, 2, "sync", vector_kwargs={"autoreset_mode": mode})


@pytest.mark.parametrize(
    ("env_id", "wrap"),
    [
        ("CartPole-v1", vector.NormalizeObservation),
        ("CartPole-v1", vector.NormalizeReward),
        ("CartPole-v1", vector.FlattenObservation),
        ("CartPole-v1", lambda envs: vector.ClipReward(envs, 0, 0.5)),
        ("CartPole-v1", lambda envs: vector.TransformAction(envs, lambda actions: 1 - actions)),
        (
            "ALE/Pong-v5",
            lambda e: vector.ResizeObservation(vector.GrayscaleObservation(e), (42, 42)),
        ),
    ],
)
def test_vector_wrappers_give_what_they_give_on_gymnasiums_own(address, env_id, wrap):
    with pair(address, env_id) as (ours, theirs):
        follow(wrap(ours), wrap(theirs), 60)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_episode_statistics_and_final_observations_reach_a_list_of_infos(address, mode):
    def wrap(envs):
        return vector.DictInfoToList(vector.RecordEpisodeStatistics(envs))

    def endings(infos):
        return [
            (info["episode"]["r"], info["episode"]["l"], list(info.get("final_obs", [])))
            for step in infos
            for info in step
            if "episode" in info
        ]

    with pair(address, "CartPole-v1", mode) as (ours, theirs):
        seen, expected = map(endings, zip(*follow(wrap(ours), wrap(theirs), 100), strict=True))
    assert seen == expected and len(seen) > 4


def test_a_recorded_video_has_the_frames_of_gymnasiums_own(address, tmp_path):
    ours = gymnasium.make(
        ID,
        env_id="ALE/Breakout-v5",
        preset="dqn",
        noop_max=0,
        render_mode="rgb_array",
        address=address,
    )
    theirs = gymnasium.make("ALE/Breakout-v5", render_mode="rgb_array")
    for name, env in ("ours", ours), ("theirs", theirs):
        with gymnasium.wrappers.RecordVideo(env, str(tmp_path / name), fps=15) as recorded:
            recorded.reset(seed=0)
            for step in range(20):
                recorded.step(step % 3 + 1)
    assert_array_equal(frames(tmp_path / "ours")[0], frames(tmp_path / "theirs")[0])


def test_a_batch_is_recorded_side_by_side_at_the_speed_of_the_game(address, tmp_path):
    envs = gymnasium.make_vec(ID, 2, env_id="ALE/Pong-v5", render_mode="rgb_array", address=address)
    with contextlib.closing(vector.RecordVideo(envs, str(tmp_path / "v"), (2, 1))) as recorded:
        recorded.reset(seed=0)
        for _ in range(10):
            recorded.step(np.array([2, 3]))
    video, fps = frames(tmp_path / "v")
    assert (video.shape[1:], fps) == ((210, 320, 3), 15)
    assert (video[0] != video[-1]).any()
