"""What must work on every system. scripts/test_platforms.py runs this on arm64 and on Windows."""

import platform

import gymnasium
import numpy as np
import pytest

import tickwire
from tests.reference import assert_same, dqn
from tickwire import recording


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_on_threads_plays_as_gymnasiums_own(threads):
    theirs = gymnasium.make_vec("ALE/Breakout-v5", 4, "sync")
    with tickwire.make_vec("ALE/Breakout-v5", 4, num_threads=threads) as ours:
        assert_same(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
        for actions in np.random.default_rng(0).integers(4, size=(25, 4)):
            for our, their in zip(ours.step(actions)[:4], theirs.step(actions)[:4], strict=True):
                assert_same(our, their)


def test_resized_screens_are_those_of_opencv_for_x86_64_on_every_processor():
    """OpenCV's build for arm64 rounds a few pixels the other way. Ours are the same everywhere."""
    reference, differing = dqn("Seaquest"), []
    with tickwire.make("ALE/Seaquest-v5", preset="dqn") as env:
        env.reset(seed=0), reference.reset(seed=0)
        for action in np.random.default_rng(0).integers(18, size=40):
            difference = env.step(action)[0].astype(int) - reference.step(action)[0]
            assert np.abs(difference).max() <= 1
            differing.append(np.mean(difference != 0))
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    assert np.mean(differing) <= (0 if is_x86 else 0.01)


def test_a_recording_replays_what_was_played(tmp_path):
    path = tmp_path / "pong.tickwire"
    with recording.Recorder(tickwire.make("ALE/Pong-v5", max_episode_ticks=80), path) as env:
        seen = [env.reset(seed=0)[0], *(env.step(step % 6)[0] for step in range(20))]
    with recording.Replay(path) as replay:
        (trajectory,) = replay
    assert_same(trajectory.observations, seen)
