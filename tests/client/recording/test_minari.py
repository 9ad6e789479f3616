import re
import subprocess
import sys
from pathlib import Path

import minari
import numpy as np
import pytest

import tickwire
from tests.client.recording.test_other_environments import ARM
from tickwire import recording
from tickwire._cli.main import main
from tickwire.v1 import recording_pb2

ROOT = Path(__file__).parents[3]
SAMPLE = ROOT / "tests" / "samples" / "recording-v1.tickwire"


@pytest.fixture(autouse=True)
def datasets(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def test_minari_loads_the_exact_screens_of_a_replay(address):
    flags = "--minari breakout/random-v0 --observation grayscale --screen-size 84 --tick-rewards"
    assert main(["record", "--replay", str(SAMPLE), "--address", address, *flags.split()]) == 0
    dataset = minari.load_dataset("breakout/random-v0")
    assert dataset.observation_space.shape == (84, 84)
    with recording.Replay(
        SAMPLE, address=address, observation="grayscale", screen_size=84
    ) as replay:
        for episode, trajectory in zip(dataset.iterate_episodes(), replay, strict=True):
            assert np.array_equal(episode.observations, trajectory.observations)
            assert np.array_equal(episode.actions, trajectory.actions)
            assert np.array_equal(episode.infos["ticks"][1:], trajectory.periods)
            assert np.array_equal(episode.infos["tick_rewards"][1:].sum(1), episode.rewards)
            assert np.flatnonzero(episode.terminations).tolist() == [len(episode) - 1]
    with pytest.raises(tickwire.InvalidRequest, match="exists already"):
        recording.write_minari(SAMPLE, "breakout/random-v0", address=address)


def test_a_dataset_says_which_steps_were_merged_and_which_game_each_episode_is(address):
    changes = {"decision_period": 8, "merge": "first", "address": address}
    recording.write_minari(SAMPLE.with_stem("recording-v2"), "mixed-v0", **changes)
    dataset = minari.load_dataset("mixed-v0")
    with recording.Replay(SAMPLE.with_stem("recording-v2"), **changes) as replay:
        games = [
            each["env_id"] for each in dataset.storage.get_episode_metadata(range(len(replay)))
        ]
        assert games == [trajectory.env_id for trajectory in replay] and len(set(games)) == 2
        assert np.array_equal(dataset[0].infos["merged"][1:], replay[0].merged)
    assert dataset[0].infos["merged"].any() and dataset.env_spec is None
    assert "the first stands for them" in dataset.storage.metadata["description"]


def test_the_token_reaches_no_recording_and_no_dataset(start_server, tmp_path):
    token = "a-very-secret-token"
    server = start_server("--workers", "1", env={"TICKWIRE_TOKEN": token})
    connection = {"address": server.address, "token": token}
    env = tickwire.make("CartPole-v1", decision_period=50, **connection)
    with recording.Recorder(env, tmp_path / "r.tickwire") as recorder:
        recorder.reset()
        recorder.step(0)
    recording.write_minari(tmp_path / "r.tickwire", "pole-v0", **connection)
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"decision_period" in stored
    assert token.encode() not in stored and server.address.encode() not in stored


def test_a_failed_export_leaves_no_dataset(address, tmp_path):
    message = recording_pb2.Recording.FromString(SAMPLE.read_bytes())
    message.episodes[1].rewards[0] = 9
    (tmp_path / "bad.tickwire").write_bytes(message.SerializeToString())
    with pytest.raises(tickwire.TickwireError, match="episode 1 does not replay"):
        recording.write_minari(
            tmp_path / "bad.tickwire", "bad-v0", address=address, observation="ram"
        )
    assert minari.list_local_datasets() == {}


@pytest.mark.parametrize("dataset_id", ["no-version", "../outside-v0", "two words-v0"])
def test_a_malformed_id_is_refused(dataset_id):
    with pytest.raises(tickwire.InvalidRequest, match="NAME-vN"):
        recording.write_minari(SAMPLE, dataset_id)


@pytest.mark.slow
def test_the_cloned_cartpole_policy_scores_at_least_400():
    output = subprocess.check_output([sys.executable, ROOT / "examples" / "clone_behaviour.py"])
    assert float(re.search(rb"new seeds: (\S+)", output)[1]) >= 400


def test_minari_loads_nested_spaces_and_an_environments_own_info(tmp_path):
    with recording.Recorder(tickwire.make(ARM), tmp_path / "r") as env:
        env.action_space.seed(0)
        actions = [env.action_space.sample() for _ in range(3)]
        played = [env.reset(seed=0), *map(env.step, actions)]
    recording.write_minari(tmp_path / "r", "arm-v0")
    dataset = minari.load_dataset("arm-v0")
    (episode,) = dataset.iterate_episodes()
    assert np.array_equal(episode.observations["tip"], [each[0]["tip"] for each in played])
    assert np.array_equal(episode.actions["push"], [each["push"] for each in actions])
    assert episode.infos["far"]["x"].tolist() == [0, *(each[-1]["far"]["x"] for each in played[1:])]
    assert episode.infos["far"]["_x"].tolist() == [False, True, True, True]
    assert episode.truncations.tolist() == [False, False, True]
    assert np.array_equal(
        dataset.recover_environment().reset(seed=0)[0]["tip"], played[0][0]["tip"]
    )


def test_minari_gets_an_episode_for_each_player():
    recording.write_minari(SAMPLE.with_stem("recording-v3-world"), "pong-v0")
    episodes = minari.load_dataset("pong-v0").iterate_episodes()
    assert [(set(each.infos["player"]), sum(each.rewards)) for each in episodes] == [
        ({0}, 3),
        ({1}, -3),
    ]
