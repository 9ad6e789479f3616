import pstats
import signal
from cProfile import Profile

import numpy as np
import pytest

import tickwire
from tickwire import recording

pytestmark = pytest.mark.both_ways

OPTIONS = {"decision_period": [2, 3, 5], "decision_step": [0, 2, 1], "action_delay": [0, 1, 7]}


def record_batch(envs, path, steps):
    """Plays at random. Returns episodes in the order of their ends, as lists of observations."""
    rng, mode = np.random.default_rng(0), envs.metadata["autoreset_mode"].value
    with recording.Recorder(envs, path) as recorder:
        playing = [[observation] for observation in recorder.reset(seed=10)[0]]
        episodes = []
        for _ in range(steps):
            actions = rng.integers(2, size=envs.num_envs)
            observations, _, terminated, truncated, info = recorder.step(actions)
            ended = terminated | truncated
            for agent, observation in enumerate(observations):
                restarts = ended[agent] and mode == "SameStep"
                playing[agent].append(info["final_obs"][agent] if restarts else observation)
                if ended[agent]:
                    episodes.append(playing[agent])
                    playing[agent] = [observation] if restarts else []
            if mode == "Disabled" and ended.any():
                observations, _ = recorder.reset(options={"reset_mask": ended})
                for agent in np.flatnonzero(ended):
                    playing[agent].append(observations[agent])
    return episodes + [cut_short for cut_short in playing if len(cut_short) > 1]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_each_episode_of_a_batch_of_unlike_agents_replays_as_it_was_seen(address, tmp_path, mode):
    envs = tickwire.make_vec("CartPole-v1", 3, address=address, autoreset_mode=mode, **OPTIONS)
    seen = record_batch(envs, tmp_path / "r.tickwire", 30)
    with recording.Replay(tmp_path / "r.tickwire", address=address) as replay:
        assert len(replay) == len(seen) > 6
        assert {10, 11, 12} < {episode.seed for episode in replay.recording.episodes}
        for trajectory, observations in zip(replay, seen, strict=True):
            assert np.array_equal(trajectory.observations, observations)


def test_each_episode_of_a_batch_of_several_games_replays_in_its_own(address, tmp_path):
    games = ["ALE/Pong-v5", "ALE/Qbert-v5"]
    envs = tickwire.make_vec(games, address=address, observation="ram", max_episode_ticks=20)
    seen = record_batch(envs, tmp_path / "r.tickwire", 11)
    with recording.Replay(tmp_path / "r.tickwire", address=address) as replay:
        for trajectory, game, observations in zip(replay, games * 2, seen, strict=True):
            assert trajectory.env_id == game
            assert np.array_equal(trajectory.observations, observations)


def test_an_agent_of_a_batch_gets_the_seeds_that_it_would_get_alone(address, tmp_path):
    envs = tickwire.make_vec("CartPole-v1", 2, address=address, decision_period=99)
    with recording.Recorder(envs, tmp_path / "batch.tickwire") as recorder:
        recorder.reset(seed=6)
        for _ in range(3):
            recorder.step([1], delays=2, env_ids=[1])
    env = tickwire.make("CartPole-v1", address=address, decision_period=99)
    with recording.Recorder(env, tmp_path / "alone.tickwire") as recorder:
        for seed in (7, None):
            recorder.reset(seed=seed)
            recorder.step(1, delay=2)
    assert (tmp_path / "batch.tickwire").read_bytes() == (tmp_path / "alone.tickwire").read_bytes()


def test_the_work_of_a_reset_grows_in_line_with_agents_that_each_have_a_period(tmp_path):
    def calls_in_a_reset(count):
        """Calls are counted, unlike time, without noise."""
        periods = (np.arange(count) % 7 + 1).tolist()
        envs = tickwire.make_vec("CartPole-v1", count, decision_period=periods)
        with recording.Recorder(envs, tmp_path / str(count)) as recorder, Profile() as profile:
            recorder.reset(seed=0)
        stats = pstats.Stats(profile).stats
        assert sum(calls for key, (calls, *_) in stats.items() if key[2] == "per_agent") < 10
        return sum(calls for calls, *_ in stats.values())

    assert calls_in_a_reset(2000) < 11 * calls_in_a_reset(200)


@pytest.mark.slow
@pytest.mark.remote_only
def test_agents_that_a_server_lost_keep_their_steps_and_are_recorded_once_made_anew(
    address, start_server, tmp_path
):
    server = start_server("--workers", 1, "--no-recovery")
    envs = tickwire.make_vec("CartPole-v1", 2, address=[address, server.address])
    with recording.Recorder(envs, tmp_path / "r") as recorder:
        recorder.set_attr("gravity", 30.0)
        recorder.reset(seed=0)
        last = {1: recorder.step([1, 1])[0][1]}
        server.restart(signal.SIGKILL)
        for _ in range(2):
            with pytest.raises(tickwire.SessionLost, match=r"lost agent\(s\) 1"):
                recorder.step([1], env_ids=[1])
        recorder.reset(seed=[7], env_ids=[1])
        last[0], last[7] = recorder.step([0, 0])[0]
    with recording.Replay(tmp_path / "r") as replay:
        found = {each.seed: each.observations[-1].tolist() for each in replay}
    assert found == {seed: observation.tolist() for seed, observation in last.items()}
