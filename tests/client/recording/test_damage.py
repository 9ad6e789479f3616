"""Failed writes, and files that are cut off, zeroed or torn."""

import os
import random
from pathlib import Path

import pytest

import tickwire
from tests.client.recording.disk import full_disk
from tickwire import recording
from tickwire._cli.main import main
from tickwire.v1 import recording_pb2

SAMPLES = Path(__file__).parents[2] / "samples"
SAMPLE = SAMPLES / "recording-v1.tickwire"


def long_game(path):
    options = {"observation": "ram", "decision_period": 1, "max_episode_ticks": 1500}
    return recording.Recorder(tickwire.make("ALE/Freeway-v5", **options), path)


def play(env, seed):
    env.reset(seed=seed)
    env.rollout([seed % 3] * 1500)


def seeds_in(path):
    return [episode.seed for episode in recording.read(path).episodes]


def pieces(path):
    """The header's bytes, and each episode's."""
    message = recording_pb2.Recording.FromString(path.read_bytes())
    episodes = [recording_pb2.Recording(episodes=[e]).SerializeToString() for e in message.episodes]
    del message.episodes[:]
    return message.SerializeToString(), *episodes


def test_an_episode_whose_write_fails_is_written_with_the_next(tmp_path):
    with long_game(path := tmp_path / "r.tickwire") as env:
        play(env, 0)
        with pytest.warns(UserWarning, match="cannot write to.*in memory"), full_disk(path, 5000):
            play(env, 1)
        assert seeds_in(path) == [0]
        play(env, 2)
        assert seeds_in(path) == [0, 1, 2]
    assert main(["record", "--replay", str(path)]) == 0


@pytest.mark.filterwarnings("ignore:cannot write to")
def test_a_close_on_a_full_disk_says_so_and_can_be_repeated(tmp_path):
    env = long_game(path := tmp_path / "r.tickwire")
    with full_disk(path, 10):
        play(env, 0)
        with pytest.raises(tickwire.TickwireError, match=r"1 episode\(s\) could not be written"):
            env.close()
    env.close()
    assert seeds_in(path) == [0]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_file_cut_or_zeroed_from_any_byte_keeps_the_episodes_before_it(tmp_path, version):
    header, *episodes = pieces(SAMPLES / f"recording-v{version}.tickwire")
    data, path = b"".join([header, *episodes[:2]]), tmp_path / "cut.tickwire"
    second = len(header) + len(episodes[0])
    edges = [
        at + offset for at in (len(header) + 9, second, len(data) - 8) for offset in range(-8, 8)
    ]
    # Before version 3, no field marks an episode's end, so zeros in its last field still parse.
    last_field = {1: 2, 2: 23, 3: 0}[version]
    unnoticed = {end - back for end in (second, len(data)) for back in range(1, last_field + 1)}
    for length in {*edges, *range(len(header) + 1, len(data), 37)} - {second, *unnoticed}:
        for zeros in (0, len(data) - length, 4096):
            path.write_bytes(data[:length] + bytes(zeros))
            with pytest.warns(UserWarning, match=r"is damaged: bytes [\d,]+ to"):
                kept = recording.read(path)
            assert (len(kept.episodes), len(kept.damage)) == (length > second, 1)


@pytest.mark.filterwarnings("ignore:.*is damaged")
def test_the_episodes_after_a_torn_one_open(tmp_path):
    """That is what a failed write left in the files of earlier releases."""
    header, first, second = pieces(SAMPLE)
    for length in range(1, len(first), 13):
        (tmp_path / "torn").write_bytes(header + second + first[:length] + second + first)
        torn = recording.read(tmp_path / "torn")
        assert [episode.seed for episode in torn.episodes] == [1, 1, 0]
        start = len(header + second)
        assert torn.damage[0].startswith(f"bytes {start:,} to {start + length:,}, after 1 whole")


@pytest.mark.filterwarnings("ignore:.*is damaged")
def test_changed_bytes_give_a_recording_or_a_refusal(tmp_path):
    dice, data = random.Random(0), (SAMPLES / "recording-v3.tickwire").read_bytes()
    opened = 0
    for _ in range(300):
        changed = bytearray(data)
        for _ in range(3):
            changed[dice.randrange(len(data))] = dice.randrange(256)
        (tmp_path / "changed").write_bytes(changed)
        try:
            opened += bool(recording.read(tmp_path / "changed").episodes)
        except tickwire.InvalidRequest as refusal:
            assert "changed" in str(refusal)
    assert opened > 100


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda episode: episode.periods.pop(), "seed 0: it has"),
        (lambda episode: episode.delays.append(1), "1 delays"),
    ],
)
def test_an_episode_that_contradicts_itself_is_named_and_fails_the_check(tmp_path, change, cause):
    message = recording_pb2.Recording.FromString(SAMPLE.read_bytes())
    change(message.episodes[0])
    (path := tmp_path / "changed").write_bytes(message.SerializeToString())
    with pytest.warns(UserWarning, match=cause):
        assert seeds_in(path) == [1]
        assert main(["record", "--replay", str(path)]) != 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_leaves_the_file_alone(tmp_path):
    with recording.Recorder(tickwire.make("CartPole-v1"), path := tmp_path / "r") as env:
        env.reset(seed=3)
        env.step(0)
        if not (child := os.fork()):
            try:
                env.step(0)
            except tickwire.InvalidRequest:
                env.close()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert seeds_in(path) == []
    assert seeds_in(path) == [3]
