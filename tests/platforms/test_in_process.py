"""What must work on every system. scripts/test_platforms.py runs this on arm64 and on Windows."""

import cv2
import gymnasium
import numpy as np

import tickwire
from tests.reference import IS_X86_64, OPENCV_RESIZE, assert_same, digest, dqn
from tickwire import recording

SEAQUEST_BY_OPENCV_FOR_X86_64 = "2bb19ab5bbddf49c"


def test_a_batch_on_threads_plays_as_gymnasiums_own():
    theirs = gymnasium.make_vec("ALE/Breakout-v5", 3, "sync")
    with tickwire.make_vec("ALE/Breakout-v5", 3, num_threads=3) as ours:
        assert_same(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
        for actions in np.random.default_rng(0).integers(4, size=(25, 3)):
            for our, their in zip(ours.step(actions)[:4], theirs.step(actions)[:4], strict=True):
                assert_same(our, their)


def screens_of_seaquest(env):
    actions = [step * step // 3 % 18 for step in range(40)]
    return np.stack([env.reset(seed=0)[0], *(env.step(action)[0] for action in actions)])


def test_resized_screens_are_those_of_opencv_for_x86_64_on_every_processor(monkeypatch):
    monkeypatch.setattr(cv2, "resize", OPENCV_RESIZE)
    theirs = screens_of_seaquest(dqn("Seaquest"))
    with tickwire.make("ALE/Seaquest-v5", preset="dqn") as env:
        ours = screens_of_seaquest(env)
    assert digest(ours) == SEAQUEST_BY_OPENCV_FOR_X86_64
    # OpenCV's build for arm64 is off by one in a few pixels.
    assert np.abs(ours.astype(int) - theirs).max() <= (0 if IS_X86_64 else 1)
    assert np.mean(ours != theirs) < 0.01


def test_a_recording_replays_what_was_played(tmp_path):
    path = tmp_path / "pong.tickwire"
    with recording.Recorder(tickwire.make("ALE/Pong-v5", max_episode_ticks=80), path) as env:
        seen = [env.reset(seed=0)[0], *(env.step(step % 6)[0] for step in range(20))]
    with recording.Replay(path) as replay:
        (trajectory,) = replay
    assert_same(trajectory.observations, seen)
