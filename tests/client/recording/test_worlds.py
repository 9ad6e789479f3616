"""Recordings of games for several players."""

import collections

import numpy as np
import pytest

import tickwire
from tests.client.recording.test_any_calls import Witness, check_random_calls, replayed, seeds
from tests.client.test_interruptions import interrupted_at
from tickwire import recording
from tickwire._cli.main import main

pytestmark = pytest.mark.both_ways

PONG = {"env_id": "atari/pong_v3", "observation": "ram", "max_episode_ticks": 45}


@pytest.mark.filterwarnings("ignore:cannot write to")
@pytest.mark.parametrize("seed", seeds(3))
def test_random_calls_with_interrupts_and_failing_writes(address, tmp_path, seed):
    options = {"observation": "ram", "max_episode_ticks": 20, "decision_period": 3}
    check_random_calls(tmp_path / "r.tickwire", address, [("atari/pong_v3", options)], seed)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_worlds_in_lock_step_replay_as_each_player_saw_them(address, tmp_path, mode):
    envs = tickwire.make_vec(
        num_envs=4, decision_period=4, autoreset_mode=mode, address=address, **PONG
    )
    witness, rng = Witness(), np.random.default_rng(0)
    with recording.Recorder(envs, tmp_path / "r") as recorder:
        for agent, observation in enumerate(recorder.reset(seed=0)[0]):
            witness.opened(agent, observation)
        for actions in rng.integers(6, size=(30, 4)):
            line = rng.integers(600)
            was_cut, result = interrupted_at(line, lambda a=actions: recorder.step(a))
            witness.stepped(range(4), actions, recorder.step(actions) if was_cut else result)
    for agent in range(4):
        witness.stop(agent)
    assert len(witness.episodes) == 12
    assert replayed(tmp_path / "r", address) == collections.Counter(witness.episodes)


@pytest.mark.parametrize(
    "timing",
    [
        {"decision_period": [2, 7], "decision_step": [0, 3], "action_delay": [3, 0]},
        {"decision_period": [1, 3], "decision_period_max": 5, "stack": 2},
        {"decision_period": [3, 2], "max_episode_steps": 5},
        {"decision_period": [4, 3], "clock": "academy", "act_between_decisions": [True, False]},
    ],
)
@pytest.mark.parametrize("turns", [9, 50])
def test_players_with_their_own_timing_replay_also_when_cut_short(address, tmp_path, timing, turns):
    envs = tickwire.make_vec(num_envs=4, address=address, **PONG, **timing)
    witness, rng, actions = Witness(), np.random.default_rng(0), np.zeros(4, int)

    def witnessed(transition):
        agents = transition[4]["env_id"]
        witness.stepped(agents.tolist(), actions[agents], transition)
        return agents

    with recording.Recorder(envs, tmp_path / "r") as recorder:
        recorder.async_reset(0)
        for _ in range(turns):
            agents = witnessed(recorder.recv())
            actions[agents] = rng.integers(6, size=len(agents))
            recorder.send(actions[agents], agents)
        witnessed(recorder.drain())
    for agent in range(4):
        witness.stop(agent)
    assert replayed(tmp_path / "r", address) == collections.Counter(witness.episodes)
    assert {episode.player for episode in recording.read(tmp_path / "r").episodes} == {0, 1}


def test_a_world_replays_in_another_view_and_not_at_another_period(address, tmp_path):
    with recording.Recorder(tickwire.make_vec(address=address, **PONG), tmp_path / "r") as envs:
        envs.reset(seed=1)
        envs.rollout([[2, 3]] * 5)
    with recording.Replay(tmp_path / "r", address=address, preset="dqn") as replay:
        assert [each.observations.shape for each in replay] == [(6, 4, 84, 84)] * 2
        assert replay.observation_space.shape == (4, 84, 84)
    with (
        recording.Replay(tmp_path / "r", address=address, decision_period=2) as replay,
        pytest.raises(tickwire.InvalidRequest, match="several players"),
    ):
        replay[0]


@pytest.mark.remote_only
def test_a_seat_is_refused_since_it_does_not_see_the_other_players(address, tmp_path):
    with (
        tickwire.make("atari/pong_v3", address=address, world="recorded") as seat,
        pytest.raises(tickwire.InvalidRequest, match="record all the players together"),
    ):
        recording.Recorder(seat, tmp_path / "r")
    assert not (tmp_path / "r").exists()


def test_a_pettingzoo_game_is_recorded_through_its_batch(address, tmp_path):
    pytest.importorskip("pettingzoo")
    from tickwire.pettingzoo import make

    env = make("aec", "atari/pong_v3", address=address, decision_period=[2, 3], max_cycles=30)
    seen = collections.defaultdict(list)
    with recording.Recorder(env.batch, tmp_path / "r"):
        env.reset(seed=0)
        for turn, agent in enumerate(env.agent_iter()):
            observation, _, terminated, truncated, _ = env.last()
            seen[agent].append(observation)
            env.step(None if terminated or truncated else turn % 6)
    with recording.Replay(tmp_path / "r", address=address) as replay:
        for trajectory, agent in zip(replay, env.possible_agents, strict=True):
            assert np.array_equal(trajectory.observations, seen[agent])


@pytest.mark.parametrize("game", ["atari/pong_v3", "atari/warlords_v3"])
def test_the_command_records_every_player_and_announces_what_a_replay_finds(tmp_path, capsys, game):
    flags = "--episodes 2 --observation ram --decision-period 50 --max-episode-ticks 3000"
    assert main(["record", game, "--out", str(tmp_path / "r"), *flags.split()]) == 0
    recorded = capsys.readouterr().out.splitlines()
    assert main(["record", "--replay", str(tmp_path / "r")]) == 0
    assert capsys.readouterr().out.splitlines()[:-1] == recorded[:-1]
    assert "  player 1 of " in recorded[3]
