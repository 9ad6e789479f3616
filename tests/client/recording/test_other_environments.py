"""Recordings of Gymnasium's other environments, and of continuous Atari actions."""

import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector.utils import iterate

import tickwire
from tests.client.recording.test_any_calls import check_random_calls, seeds
from tickwire import recording
from tickwire._cli.main import main
from tickwire.v1 import recording_pb2

ARM = "tests.client.recording.arm:Arm-v0"


@pytest.fixture(scope="module", params=["in_process", "remote"])
def address(request):
    if request.param == "in_process":
        yield None
        return
    with tickwire.LocalServer(workers=1, allow=["Pendulum-v1", "Blackjack-v1"]) as server:
        yield server.address


@pytest.mark.filterwarnings("ignore:cannot write to")
@pytest.mark.parametrize("seed", seeds(6))
def test_random_calls_with_interrupts_and_failing_writes(address, tmp_path, seed):
    arm = ARM, {"gain": 0.5, "stack": 2, "idle_action": 0}
    games = [
        ("Pendulum-v1", {"decision_period": 2, "max_episode_ticks": 15, "idle_action": 0}),
        ("Blackjack-v1", {"stack": 2, "idle_action": 0}),
        arm if address is None else ("Pendulum-v1", {"max_episode_steps": 3, "idle_action": 0}),
    ]
    check_random_calls(tmp_path / "r.tickwire", address, games, seed)


def each_of(space, values):
    return list(iterate(gymnasium.vector.utils.batch_space(space), values))


@pytest.mark.parametrize("dtypes", [["f8"], ["f4"], ["f4", "f4", "f8", "f2", "i8"]])
def test_an_action_replays_in_the_precision_in_which_it_was_played(address, tmp_path, dtypes):
    actions = [np.array([0.3 + step / 9]).astype(dtypes[step % len(dtypes)]) for step in range(12)]
    with recording.Recorder(tickwire.make("Pendulum-v1", address=address), tmp_path / "r") as env:
        played = [env.reset(seed=0), *map(env.step, actions)]
    with recording.Replay(tmp_path / "r", address=address) as replay:
        (trajectory,) = replay
    assert np.array_equal(trajectory.observations, [each[0] for each in played])
    assert trajectory.rewards.tolist() == [each[1] for each in played[1:]]
    assert np.array_equal(trajectory.actions, actions)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_with_tuple_observations_replays_as_gymnasium_plays(address, tmp_path, mode):
    envs = tickwire.make_vec("Blackjack-v1", 3, address=address, autoreset_mode=mode)
    with recording.Recorder(envs, tmp_path / "r") as recorder:
        recorder.reset(seed=0)
        recorder.rollout(np.random.default_rng(0).integers(2, size=(8, 3)))
    reference = gymnasium.make("Blackjack-v1")
    with recording.Replay(tmp_path / "r", address=address) as replay:
        assert len(replay) > 6
        for each in replay:
            expected = [reference.reset(seed=each.seed), *map(reference.step, each.actions)]
            assert list(zip(*each.observations, strict=True)) == [step[0] for step in expected]


@pytest.mark.parametrize("changes", [{}, {"decision_period": 1}])
def test_nested_spaces_keywords_and_reset_options_replay(tmp_path, changes):
    gain, stack = np.array([2.0, 0.1]), {"stack": 2, "stack_padding": "zero"}
    with recording.Recorder(tickwire.make(ARM, gain=gain, **stack), tmp_path / "r") as env:
        env.action_space.seed(0)
        actions = [env.action_space.sample() for _ in range(4)]
        played = [env.reset(seed=1, options={"goal": {"offset": np.array([5, -5])}})]
        played += map(env.step, actions)
    with recording.Replay(tmp_path / "r", trust=True, **changes) as replay:
        # The environment changes the options that it is given, so a second replay could differ.
        for trajectory in (replay[0], replay[0]):
            seen = each_of(replay.observation_space, trajectory.observations)
            assert data_equivalence(seen, [each[0] for each in played], exact=True)
            assert data_equivalence(each_of(replay.action_space, trajectory.actions), actions)
            assert trajectory.infos == [each[-1] for each in played]
    assert played[0][0]["tip"][-1, 0] > 5


def test_what_a_file_cannot_hold_is_refused_at_once(tmp_path):
    with (
        tickwire.make(ARM, gain=object()) as env,
        pytest.raises(tickwire.InvalidRequest, match=r"cannot be recorded.*gain"),
    ):
        recording.Recorder(env, tmp_path / "r")
    with (
        recording.Recorder(tickwire.make(ARM), tmp_path / "r") as env,
        pytest.raises(tickwire.InvalidRequest, match=r"reset's options\['goal'\]"),
    ):
        env.reset(options={"goal": object()})


@pytest.mark.parametrize("in_header", [True, False])
def test_a_file_imports_no_module_unless_it_is_trusted(tmp_path, monkeypatch, in_header):
    (tmp_path / "stranger.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "stranger", raising=False)
    with recording.Recorder(tickwire.make("Pendulum-v1"), path := tmp_path / "r") as env:
        env.reset()
        env.step([0.0])
    message = recording_pb2.Recording.FromString(path.read_bytes())
    (message if in_header else message.episodes[0]).env_id = "stranger:Pendulum-v1"
    path.write_bytes(message.SerializeToString())
    with pytest.raises(tickwire.InvalidRequest, match=r"import the module 'stranger'.*trust=True"):
        recording.Replay(recording.read(path))
    assert main(["record", "--replay", str(path)]) != 0 and "stranger" not in sys.modules
    assert main(["record", "--replay", str(path), "--trust"]) == 0


def test_a_file_passes_no_keyword_unless_it_is_trusted(tmp_path):
    with recording.Recorder(tickwire.make("Pendulum-v1", g=3.7), tmp_path / "r") as env:
        seen = [env.reset(seed=0)[0], env.step([0.5])[0]]
    with pytest.raises(tickwire.InvalidRequest, match=r"pass \{'g': 3.7\} to"):
        recording.Replay(tmp_path / "r")
    with recording.Replay(tmp_path / "r", trust=True) as replay:
        assert np.array_equal(replay[0].observations, seen)


def test_the_command_records_an_environment_with_nested_spaces(tmp_path):
    assert main(["record", ARM, "--episodes", "2", "--out", str(tmp_path / "r")]) == 0
    assert main(["record", "--replay", str(tmp_path / "r"), "--trust"]) == 0


@pytest.mark.parametrize("changes", [{}, {"decision_period": 2}])
def test_continuous_atari_actions_replay(address, tmp_path, changes):
    actions = np.random.default_rng(0).uniform([0, -3, 0], [1, 3, 1], (40, 3))
    game = tickwire.make("ALE/Breakout-v5", continuous=True, observation="ram", address=address)
    with recording.Recorder(game, tmp_path / "r") as env:
        seen = [env.reset(seed=0)[0], *env.rollout(actions)[0]]
    with recording.Replay(tmp_path / "r", address=address, **changes) as replay:
        assert np.array_equal(replay[0].observations[:: 2 if changes else 1], seen)
