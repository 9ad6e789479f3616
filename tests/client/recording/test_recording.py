import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation

import tickwire
from tests.servers import TICKWIRE
from tickwire import recording
from tickwire.v1 import recording_pb2

SAMPLE = Path(__file__).parents[2] / "samples" / "recording-v1.tickwire"


def record(path, env, episodes=2, periods=None, seed=0):
    """Play at random, and return each episode's observations."""
    rng, seen = np.random.default_rng(0), []
    env.action_space.seed(0)
    with recording.Recorder(env, path) as recorder:
        for episode in range(episodes):
            seen.append([recorder.reset(seed=None if episode else seed)[0]])
            ended = False
            while not ended:
                period = int(rng.choice(periods)) if periods else None
                observation, _, *flags, _ = recorder.step(env.action_space.sample(), period)
                seen[-1].append(observation)
                ended = any(flags)
    return seen


@pytest.mark.parametrize(
    ("env_id", "options", "periods"),
    [
        ("CartPole-v1", {"decision_period": 3, "act_between_decisions": False, "stack": 2}, None),
        ("CartPole-v1", {"decision_period": 2, "decision_period_max": 5}, None),
        ("CartPole-v1", {"decision_period": 4, "decision_step": 3}, [1, 2, 7]),
        ("CartPole-v1", {"decision_period": 3, "decision_step": 1, "clock": "academy"}, None),
        ("Breakout-v0", {"max_episode_ticks": 301, "noop_max": 9, "fire_reset": True}, None),
        ("ALE/Pong-v5", {"preset": "dqn", "max_episode_ticks": 203}, [1, 4, 9]),
    ],
)
def test_each_episode_replays_alone_and_exactly(address, tmp_path, env_id, options, periods):
    path = tmp_path / "r.tickwire"
    seen = record(path, tickwire.make(env_id, address=address, **options), periods=periods)
    with recording.Replay(path, address=address) as replay:
        assert len(replay) == 2
        for index in (1, 0):
            assert np.array_equal(replay[index].observations, seen[index])
    assert not np.array_equal(*seen)


def test_continuous_actions_replay_exactly(tmp_path):
    path = tmp_path / "r.tickwire"
    with tickwire.LocalServer(workers=1, allow=["Pendulum-v1"]) as server:
        (seen,) = record(path, tickwire.make("Pendulum-v1", address=server.address), 1, [1, 5])
        with recording.Replay(path, address=server.address) as replay:
            assert np.array_equal(replay[0].observations, seen)


def test_a_recording_of_screens_replays_as_gymnasiums_stacked_ram(address, tmp_path):
    env = tickwire.make(
        "ALE/Breakout-v5", address=address, max_episode_ticks=400, screen_size=84, max_pool=True
    )
    record(tmp_path / "r.tickwire", env, 1, seed=5)
    with recording.Replay(
        tmp_path / "r.tickwire", address=address, observation="ram", stack=3
    ) as replay:
        (trajectory,) = replay
    reference = FrameStackObservation(gymnasium.make("ale_py:ALE/Breakout-v5", obs_type="ram"), 3)
    expected = [reference.reset(seed=5)[0], *(reference.step(a)[0] for a in trajectory.actions)]
    assert np.array_equal(trajectory.observations, expected)


def test_a_stack_can_be_taken_away(address, tmp_path):
    env = tickwire.make("CartPole-v1", address=address, stack=3, stack_padding="zero")
    (seen,) = record(tmp_path / "r.tickwire", env, 1)
    with recording.Replay(tmp_path / "r.tickwire", address=address, stack=None) as replay:
        assert np.array_equal(replay[0].observations, np.array(seen)[:, -1])


def test_options_that_would_change_the_game_are_refused():
    with pytest.raises(tickwire.InvalidRequest, match=r"decision_period=2 cannot.*stack_over"):
        recording.Replay(SAMPLE, decision_period=2)


def test_the_sample_still_replays(address):
    with recording.Replay(SAMPLE, address=address) as replay:
        assert (replay.recording.env_id, replay.recording.source) == (
            "Breakout-v0",
            "policy random",
        )
        assert [(episode.seed, episode.terminated) for episode in replay] == [(0, True), (1, True)]


def test_a_file_cut_at_any_byte_keeps_the_episodes_before_the_cut(tmp_path):
    data = SAMPLE.read_bytes()
    message = recording_pb2.Recording.FromString(data)
    ends = []
    for count in (1, 0):
        del message.episodes[count:]
        ends.insert(0, message.ByteSize())
    path = tmp_path / "cut.tickwire"
    for length in [*range(ends[0] + 1, ends[0] + 9), *range(ends[1] - 9, len(data), 7)]:
        if length != ends[1]:
            path.write_bytes(data[:length])
            with pytest.warns(UserWarning, match="incomplete episode"):
                assert len(recording.read(path).episodes) == (length > ends[1])


def test_a_killed_recorder_keeps_its_finished_episodes(address, tmp_path):
    path = tmp_path / "r.tickwire"
    command = [*TICKWIRE, "record", "CartPole-v1", "--out", path]
    command += ["--episodes", "1000000", "--address", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        announced = [process.stdout.readline() for _ in range(3)]
        process.kill()
    with recording.Replay(path, address=address) as replay:
        for index, line in enumerate(announced):
            assert line.endswith(f"score {replay[index].score:g}\n")


def changed_sample(tmp_path, change):
    message = recording_pb2.Recording.FromString(SAMPLE.read_bytes())
    change(message)
    (tmp_path / "changed.tickwire").write_bytes(message.SerializeToString())
    return tmp_path / "changed.tickwire"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: setattr(file, "format", "other"), "not a Tickwire recording"),
        (lambda file: setattr(file, "version", 3), "version 3.*upgrade"),
        (lambda file: file.ClearField("options"), "damaged"),
        (lambda file: file.episodes[0].periods.pop(), "damaged.*seed 0"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, change, message):
    with pytest.raises(tickwire.InvalidRequest, match=message):
        recording.read(changed_sample(tmp_path, change))


def test_a_replay_that_strays_says_where(address, tmp_path):
    path = changed_sample(tmp_path, lambda file: file.episodes[0].rewards.__setitem__(3, 7))
    with (
        recording.Replay(path, address=address) as replay,
        pytest.raises(
            tickwire.TickwireError, match=r"episode 0 does not replay: step 3 has reward"
        ),
    ):
        replay[0]


def test_an_episode_that_its_player_stopped_replays_as_truncated(address, tmp_path):
    def stop_early(file):
        episode = file.episodes[0]
        del episode.actions[5:], episode.periods[5:], episode.rewards[5:]
        episode.terminated = False

    with recording.Replay(changed_sample(tmp_path, stop_early), address=address) as replay:
        trajectory = replay[0]
    assert (len(trajectory.observations), trajectory.truncated) == (6, True)


def test_a_refused_step_and_an_abandoned_episode_leave_no_trace(address, tmp_path):
    path = tmp_path / "r.tickwire"
    with recording.Recorder(tickwire.make("CartPole-v1", address=address), path) as env:
        env.reset(seed=1)
        env.step(0)
        env.reset(seed=2)
        with pytest.raises(tickwire.InvalidRequest):
            env.step(5)
        env.decision_period = 100
        env.step(1)
    (episode,) = recording.read(path).episodes
    assert (episode.seed, episode.actions.tolist(), episode.terminated) == (2, [1], True)


def test_the_recorder_refuses_what_it_would_lose_or_could_not_replay(address, tmp_path):
    path = tmp_path / "r.tickwire"
    path.write_text("mine")
    with tickwire.make("CartPole-v1", address=address) as env:
        with pytest.raises(tickwire.InvalidRequest, match="name a new file"):
            recording.Recorder(env, path)
        with pytest.raises(tickwire.InvalidRequest, match="around the Recorder"):
            recording.Recorder(FrameStackObservation(env, 2), tmp_path / "new")
    with (
        tickwire.make("ALE/Breakout-v5", address=address, episodic_life=True) as env,
        pytest.raises(tickwire.InvalidRequest, match="record whole games"),
    ):
        recording.Recorder(env, tmp_path / "new")
    assert path.read_text() == "mine"
