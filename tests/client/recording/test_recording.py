import gc
import subprocess
import time
import zlib
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, TimeLimit

import tickwire
from tests.servers import TICKWIRE
from tickwire import recording
from tickwire._cli.main import main
from tickwire.v1 import recording_pb2

pytestmark = pytest.mark.both_ways

SAMPLE = Path(__file__).parents[2] / "samples" / "recording-v1.tickwire"
EVENTS = {"decide_on": ["reward", "life"], "decision_period": 40, "max_episode_ticks": 600}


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
        ("CartPole-v1", {"decision_period": 2, "action_delay": 3}, [1, 2, 4]),
        ("CartPole-v1", {"decision_period": 2, "max_episode_steps": 3}, None),
        ("ALE/Asterix-v5", EVENTS | {"clock": "academy", "max_pool": True}, None),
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
        (episode,) = replay.recording.episodes
        with recording.Replay(path, address=server.address, decision_period=1) as replay:
            by_tick = replay[0]
    assert np.array_equal(by_tick.actions, episode.actions.repeat(episode.periods, 0))
    assert np.array_equal(by_tick.observations[episode.periods.cumsum()], seen[1:])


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
    with pytest.raises(tickwire.InvalidRequest, match=r"noop_max=2 cannot.*stack_over"):
        recording.Replay(SAMPLE, noop_max=2)


def test_a_presets_view_is_taken_without_its_no_ops_and_on_either_emulator(address, tmp_path):
    env = tickwire.make("Pong-ram-v4", address=address, decision_period=4, max_episode_ticks=120)
    record(tmp_path / "r.tickwire", env, 1, seed=5)
    changes = {"preset": "dqn", "stack": 3, "emulator": "ale", "ram_in_info": True}
    with recording.Replay(tmp_path / "r.tickwire", address=address, **changes) as replay:
        (trajectory,) = replay
        assert replay.env.options["emulator"] == "ale"
    pong = gymnasium.make("ale_py:PongNoFrameskip-v4")
    reference = FrameStackObservation(AtariPreprocessing(pong, noop_max=0), 3)
    expected = [reference.reset(seed=5)[0], *(reference.step(a)[0] for a in trajectory.actions)]
    assert np.array_equal(trajectory.observations[:-1], expected[:-1])
    assert np.array_equal(trajectory.infos[-1]["ram"], pong.unwrapped.ale.getRAM())


def test_delays_of_single_steps_and_of_rollouts_replay_exactly(address, tmp_path):
    env = tickwire.make("CartPole-v1", address=address, decision_period=2, action_delay=1)
    with recording.Recorder(env, tmp_path / "r.tickwire") as recorder:
        seen = [recorder.reset(seed=0)[0], recorder.step(1, delay=5)[0], recorder.step(0)[0]]
        seen += list(recorder.rollout([1, 0], [3, 1], [0, 2])[0])
        seen += list(recorder.rollout([1] * 50)[0])
    with recording.Replay(tmp_path / "r.tickwire", address=address) as replay:
        (trajectory,) = replay
    assert trajectory.delays[:6].tolist() == [5, 1, 0, 2, 1, 1]
    assert np.array_equal(trajectory.observations, seen)


@pytest.mark.parametrize("recorder_is_outside", [True, False])
def test_a_run_in_real_time_replays_exactly(address, tmp_path, recorder_is_outside):
    env = tickwire.make("CartPole-v1", address=address, decision_period=2)
    if recorder_is_outside:
        env = recording.Recorder(tickwire.RealTime(env, speed=10), tmp_path / "r.tickwire")
    else:
        env = tickwire.RealTime(recording.Recorder(env, tmp_path / "r.tickwire"), speed=10)
    with env:
        seen, late, ended = [env.reset(seed=0)[0]], [], False
        while not ended:
            time.sleep(0.007)
            observation, _, *flags, info = env.step(len(seen) % 2)
            seen, late, ended = [*seen, observation], [*late, info["late_ticks"]], any(flags)
    with recording.Replay(tmp_path / "r.tickwire", address=address) as replay:
        assert replay[0].delays.tolist() == late and min(late) >= 3
        assert np.array_equal(replay[0].observations, seen)


def test_an_episode_that_fire_opens_at_a_new_period_replays(address, tmp_path):
    options = {"fire_reset": True, "observation": "ram", "max_episode_ticks": 60}
    env = tickwire.make("ALE/Breakout-v5", address=address, **options)
    with recording.Recorder(env, tmp_path / "r.tickwire") as recorder:
        recorder.decision_period = 9
        seen = [recorder.reset(seed=0)[0], *recorder.rollout([2] * 9)[0]]
    with recording.Replay(tmp_path / "r.tickwire", address=address) as replay:
        assert np.array_equal(replay[0].observations, seen)


def test_the_sample_of_a_batch_with_delays_still_replays(address):
    with recording.Replay(SAMPLE.with_stem("recording-v2"), address=address) as replay:
        found = [(each.env_id, each.seed, each.score, each.delays[1]) for each in replay]
    assert found == [("ALE/Pong-v5", 1, -1, 2), ("ALE/Qbert-v5", 0, 400, 1)]


def test_the_sample_still_replays(address):
    with recording.Replay(SAMPLE, address=address) as replay:
        assert (replay.recording.env_id, replay.recording.source) == (
            "Breakout-v0",
            "policy random",
        )
        assert [(episode.seed, episode.terminated) for episode in replay] == [(0, True), (1, True)]


def test_the_sample_with_assignments_and_a_cut_short_episode_still_replays(address):
    with recording.Replay(SAMPLE.with_stem("recording-v3"), address=address) as replay:
        first, second = replay
    reference = gymnasium.make("CartPole-v1")
    expected = [reference.reset(seed=1, options={"low": -0.1, "high": 0.1})[0]]
    for step, action in enumerate(first.actions):
        if step == 2:
            reference.unwrapped.state = np.array([1, 0, 0.1, 0])
        expected.append(reference.step(action)[0])
    assert np.array_equal(first.observations, expected)
    assert first.observation_digest == zlib.crc32(np.array(expected).tobytes())
    assert (first.terminated, second.cut_short, len(second.actions)) == (True, True, 3)
    assert [each[:2] for each in second.assignments] == [(-1, "gravity")]


def test_the_sample_with_a_keyword_and_three_precisions_still_replays():
    with recording.Replay(SAMPLE.with_stem("recording-v3-hosted"), trust=True) as replay:
        (trajectory,) = replay
    reference = gymnasium.make("Pendulum-v1", g=3.7)
    expected = [reference.reset(seed=2, options={"x_init": 0.5})[0]]
    for dtype in ("f4", "f4", "f8", "f2"):
        expected.append([reference.step(np.array([0.3], dtype))[0] for _ in range(2)][-1])
    assert np.array_equal(trajectory.observations, expected)


def test_the_sample_of_two_players_with_their_own_periods_still_replays(address):
    with recording.Replay(SAMPLE.with_stem("recording-v3-world"), address=address) as replay:
        found = [(each.player, len(each.actions), each.score) for each in replay]
    assert found == [(0, 22, 3), (1, 15, -3)]


@pytest.mark.remote_only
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
        (lambda file: setattr(file, "version", 4), "version 4.*upgrade"),
        (lambda file: file.ClearField("options"), "damaged"),
        (lambda file: setattr(file.options, "clock", 9), "damaged.*clock=9"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, change, message):
    with pytest.raises(tickwire.InvalidRequest, match=message):
        recording.read(changed_sample(tmp_path, change))


@pytest.mark.parametrize("changes", [{}, {"decision_period": 1, "observation": "ram"}])
def test_a_replay_that_strays_says_where(address, tmp_path, changes):
    path = changed_sample(tmp_path, lambda file: file.episodes[0].rewards.__setitem__(3, 7))
    with (
        recording.Replay(path, address=address, **changes) as replay,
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


def test_a_refused_call_and_an_episode_without_steps_leave_no_trace(address, tmp_path):
    path = tmp_path / "r.tickwire"
    with recording.Recorder(tickwire.make("CartPole-v1", address=address), path) as env:
        env.reset(seed=1)
        snapshot = env.snapshot()
        env.reset(seed=2)
        with pytest.raises(tickwire.InvalidRequest):
            env.step(5)
        with pytest.raises(tickwire.InvalidRequest, match="restore cannot be recorded"):
            env.unwrapped.restore(snapshot)
        env.decision_period = 100
        env.step(1)
    (episode,) = recording.read(path).episodes
    assert (episode.seed, episode.actions.tolist(), episode.terminated) == (2, [1], True)


def test_episodes_that_a_wrapper_or_close_cuts_short_are_saved(address, tmp_path):
    game = tickwire.make("ALE/Pong-v5", address=address, observation="ram")
    with TimeLimit(recording.Recorder(game, tmp_path / "r.tickwire"), 50) as env:
        for seed in range(5):
            env.reset(seed=seed)
            while not env.step(2)[3]:
                pass
        env.reset()
        env.step(0)
    with recording.Replay(tmp_path / "r.tickwire", address=address) as replay:
        assert all(each.cut_short and not each.truncated for each in replay.recording.episodes)
        found = [(len(each.actions), each.cut_short, each.truncated) for each in replay]
    assert found == [(50, True, True)] * 5 + [(1, True, True)]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_recorder_that_is_never_closed_saves_its_last_episode(tmp_path):
    env = recording.Recorder(tickwire.make("CartPole-v1"), tmp_path / "r.tickwire")
    env.reset()
    env.step(1)
    del env
    gc.collect()
    assert len(recording.read(tmp_path / "r.tickwire").episodes) == 1


def test_the_check_passes_no_empty_file_and_says_when_it_has_no_digest(tmp_path, capsys):
    recording.Recorder(tickwire.make("CartPole-v1"), tmp_path / "empty").close()
    assert main(["record", "--replay", str(tmp_path / "empty")]) != 0
    assert main(["record", "--replay", str(SAMPLE)]) == 0
    said = capsys.readouterr()
    assert "has no episodes" in said.err and "not checked" in said.out and "exactly" not in said.out


@pytest.mark.parametrize("changes", [{}, {"stack": 2}, {"decision_period": 2, "merge": "first"}])
def test_other_observations_fail_the_check_even_where_the_rewards_agree(tmp_path, changes):
    record(path := tmp_path / "r.tickwire", tickwire.make("CartPole-v1", max_episode_steps=4), 1)
    message = recording_pb2.Recording.FromString(path.read_bytes())
    message.episodes[0].seed += 1
    path.write_bytes(message.SerializeToString())
    with (
        recording.Replay(path, **changes) as replay,
        pytest.raises(tickwire.TickwireError, match="observations are not those"),
    ):
        replay[0]


def test_a_state_that_is_set_replays_in_another_view_but_not_at_another_period(address, tmp_path):
    path = tmp_path / "r.tickwire"
    with recording.Recorder(tickwire.make("CartPole-v1", address=address), path) as env:
        seen = [env.reset(seed=0)[0], env.step(0)[0]]
        env.unwrapped.state = [1, 0, 0, 0]
        seen.append(env.step(1)[0])
        env.unwrapped.state[0] = -2
        seen.append(env.step(1)[0])
    with recording.Replay(path, address=address, stack=2) as replay:
        assert np.array_equal(replay[0].observations[:, -1], seen) and seen[-1][0] < -1.9
    with (
        recording.Replay(path, address=address, decision_period=2) as replay,
        pytest.raises(tickwire.InvalidRequest, match="state was set during play"),
    ):
        replay[0]


def test_unseeded_resets_draw_their_seeds_from_the_last_one_given(tmp_path):
    record(tmp_path / "r.tickwire", tickwire.make("CartPole-v1"), 4, seed=7)
    seeds = [episode.seed for episode in recording.read(tmp_path / "r.tickwire").episodes]
    assert seeds == [7, *np.random.default_rng(7).integers(2**53, size=3)]


def test_other_tools_seeds_and_actions_are_recorded_as_what_they_mean(address, tmp_path):
    options = {"observation": "ram", "max_episode_ticks": 4, "address": address, "seed": 8}
    with recording.Recorder(tickwire.make("ALE/Pong-v5", **options), tmp_path / "one") as env:
        with pytest.raises(tickwire.InvalidRequest, match="cannot be recorded"):
            env.reset(seed=2**64)
        env.reset()
        env.step(-1)
    with recording.Recorder(
        tickwire.make_vec("ALE/Pong-v5", 2, **options), tmp_path / "two"
    ) as env:
        env.reset()
        env.step([True, False])
    episodes = [
        each for name in ("one", "two") for each in recording.read(tmp_path / name).episodes
    ]
    assert [(each.seed, *each.actions) for each in episodes] == [(8, 5), (8, 1), (9, 0)]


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


def test_constants_replay_in_the_episodes_that_had_them_and_in_no_other(address, tmp_path):
    """Gymnasium's CartPole keeps such a value through a reset."""
    ours, theirs = tickwire.make("CartPole-v1", address=address), gymnasium.make("CartPole-v1")
    ours.reset()
    ours.unwrapped.gravity = theirs.unwrapped.gravity = 30.0  # before the recording starts
    expected = []
    with recording.Recorder(ours, tmp_path / "r") as recorder:
        for seed, length in enumerate([None, 2.0, None]):
            for env in (recorder, theirs):
                if length:
                    env.unwrapped.length = length
                seen = [env.reset(seed=seed)[0], *(env.step(1)[0] for _ in range(3))]
            expected.append(seen)
    for changes in ({}, {"decision_period": 1}):
        with recording.Replay(tmp_path / "r", address=address, **changes) as replay:
            for index in (2, 0, 1):
                assert np.array_equal(replay[index].observations, expected[index])


def test_a_restored_console_replays_but_reaches_ale_py_only_from_a_trusted_file(tmp_path):
    game = tickwire.make("ALE/Pong-v5", observation="ram", emulator="ale", max_episode_ticks=400)
    with recording.Recorder(game, tmp_path / "r") as env:
        seen = [env.reset(seed=0)[0]]
        state = env.unwrapped.clone_state()
        seen += list(env.rollout([2] * 30)[0])
        env.unwrapped.restore_state(state)
        seen += list(env.rollout([3] * 200)[0])
        with pytest.raises(tickwire.InvalidRequest, match="once the episode has ended"):
            env.unwrapped.restore_state(state)
    with pytest.raises(tickwire.InvalidRequest, match=r"saved state to ale-py.*trust=True"):
        recording.Replay(tmp_path / "r")
    with recording.Replay(tmp_path / "r", trust=True) as replay:
        assert np.array_equal(replay[0].observations, seen) and len(seen) == 131
