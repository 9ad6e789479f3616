"""Batches of worlds. `worlds/` compares them with PettingZoo."""

import pickle
import signal

import numpy as np
import pytest

import tickwire
from tests.stubs import connect
from tickwire import InvalidRequest, make_vec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message
from tickwire.v1.tensor import unpack

pytestmark = pytest.mark.both_ways
PONG, BOXING, WARLORDS = "atari/pong_v3", "atari/boxing_v2", "atari/warlords_v3"
MAZE = "atari/maze_craze_v3"


def actions_for(steps, agents, seed=0):
    return np.random.default_rng(seed).integers(6, size=(steps, agents))


def assert_same(ours, theirs):
    for one, other in zip(ours[:4], theirs[:4], strict=True):
        assert np.array_equal(one, other)


def play_those_due(envs, due, rounds):
    """Each answers by the time alone, and all that they receive is returned."""
    log = []
    for number in range(rounds):
        envs.send((number // 4 + due) % 6, due)
        *results, info = envs.recv()
        due = info["env_id"]
        log.append([each.tobytes() for each in (*results, due, info["ticks"])])
    return log, due


@pytest.mark.parametrize("autoreset_mode", ["NextStep", "SameStep"])
def test_world_w_is_a_lone_world_with_the_seed_s_plus_w(address, autoreset_mode):
    options = {
        "preset": "dqn",
        "max_cycles": 90,
        "repeat_action_probability": 0.25,
        "autoreset_mode": autoreset_mode,
    }
    actions = actions_for(50, 6)
    with make_vec("atari/space_war_v2", 6, address=address, **options) as envs:
        first, info = envs.reset(seed=20)
        assert info["player"].tolist() == [0, 1] * 3
        together = [envs.step(each) for each in actions]
    assert sum(step[3].sum() for step in together) >= 12
    for world in range(3):
        rows = slice(2 * world, 2 * world + 2)
        with make_vec("atari/space_war_v2", num_threads=1, **options) as alone:
            assert np.array_equal(alone.reset(seed=20 + world)[0], first[rows])
            rollout = alone.rollout(actions[:, rows])
        assert_same(rollout, [[step[column][rows] for step in together] for column in range(4)])


def test_a_player_who_has_left_stays_ended_until_its_world_starts_again(address):
    with make_vec(WARLORDS, address=address, observation="ram", decision_period=50) as envs:
        envs.reset(seed=1)
        steps = [envs.step([0] * 4)]
        while not steps[-1][2].all():
            steps.append(envs.step([0] * 4))
        *_, terminated, _, info = envs.step([0] * 4)
    assert info["first"].all() and not terminated.any()
    at, player = np.argwhere([step[2] for step in steps])[0]
    assert steps[at][1][player] == -1 and len(steps) > at + 2
    for observations, rewards, terminated, _, info in steps[at + 1 :]:
        assert np.array_equal(observations[player], steps[at][0][player])
        assert terminated[player] and not info["due"][player]
        assert rewards[player] == info["ticks"][player] == 0


@pytest.mark.parametrize("env_id", [BOXING, "atari/combat_tank_v2"])
@pytest.mark.parametrize("stack_over", ["decisions", "ticks"])
def test_a_world_goes_on_alike_from_a_snapshot_between_decisions(address, env_id, stack_over):
    sensor = {"stack": 3, "stack_over": stack_over, "max_cycles": 120}
    timing = {"decision_period": [2, 5], "action_delay": [0, 7], "decision_step": [0, 3]}
    with make_vec(env_id, **sensor, **timing) as envs:
        _, due = play_those_due(envs, np.flatnonzero(envs.reset(seed=1)[1]["due"]), 21)
        snapshots, copy = envs.snapshot(), pickle.loads(pickle.dumps(envs))
        expected = play_those_due(envs, due, 80)[0]
    assert play_those_due(copy, due, 80)[0] == expected
    with make_vec(env_id, address=address, **sensor) as envs:
        _, info = envs.restore(snapshots)
        assert np.flatnonzero(info["due"]).tolist() == due.tolist()
        assert play_those_due(envs, due, 80)[0] == expected


def test_only_a_whole_world_is_reset_or_restored(address):
    with make_vec(PONG, 4, address=address, observation="ram") as envs:
        envs.reset(seed=1)
        earlier = envs.snapshot()
        observations = envs.step([2, 3, 3, 2])[0]
        later = envs.snapshot()
        for wrong in ([later[1], later[0]], [earlier[0], later[1]], [later[0], later[3]]):
            with pytest.raises(InvalidRequest, match="not the players of one world"):
                envs.restore(wrong)
        with pytest.raises(InvalidRequest, match="give the 2 of one world"):
            envs.restore(later[0])
        with pytest.raises(InvalidRequest, match="agents 2 to 3 are the players of one world"):
            envs.reset(env_ids=[0, 1, 3])
        assert np.array_equal(envs.observe(), observations)
        assert np.array_equal(envs.restore(later[2:])[0], observations[[2, 3, 2, 3]])


def test_a_world_waits_for_all_who_are_due_and_for_nobody_else(address):
    with make_vec(PONG, address=address, observation="ram", decision_period=[2, 3]) as envs:
        envs.reset(seed=1)
        with pytest.raises(InvalidRequest, match=r"their periods differ; use a batch's send\(\)"):
            envs.step([0, 0])
        envs.send([0], [0])
        with pytest.raises(InvalidRequest, match="waits for agent 1"):
            envs.recv()
        with pytest.raises(InvalidRequest, match="agent 0 has not been received"):
            envs.send([1], [0])
        envs.send([0], [1])
        turns = []
        for _ in range(5):
            info = envs.recv()[4]
            turns.append((info["episode_ticks"][0], info["env_id"].tolist()))
            if len(turns) == 1:
                with pytest.raises(InvalidRequest, match="agent 1 is not due"):
                    envs.send([0], [1])
            envs.send([0] * len(info["env_id"]), info["env_id"])
        assert turns == [(2, [0]), (3, [1]), (4, [0]), (6, [0, 1]), (8, [0])]


def test_a_limit_on_steps_truncates_the_world_when_its_quickest_player_reaches_it(address):
    with make_vec(PONG, address=address, decision_period=[2, 5], max_episode_steps=3) as envs:
        envs.reset(seed=1)
        due, truncated = [0, 1], np.zeros(1, bool)
        while not truncated.any():
            envs.send([0] * len(due), due)
            *_, truncated, info = envs.recv()
            due = info["env_id"]
    assert truncated.tolist() == [True, True]
    assert info["episode_ticks"].tolist() == [6, 6] and info["ticks"].tolist() == [2, 1]


def test_a_reward_asks_only_its_own_player_for_a_decision(address):
    options = {"observation": "ram", "decision_period": 1000, "decide_on": "reward"}
    with make_vec("atari/space_invaders_v2", address=address, **options) as envs:
        envs.reset(seed=1)
        envs.send([1, 0])  # only the first player fires
        _, rewards, _, _, info = envs.recv()
    assert info["env_id"].tolist() == [0] and rewards[0] > 0 and info["ticks"][0] < 1000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_envs": 3}, "2 players in each world, and 3 agent"),
        ({"num_envs": 4, "decision_period": [1, 2, 3]}, "or for each of the 2 players"),
        ({"act_between_decisions": [True] * 3}, "has 3 values"),
        ({"episodic_life": True}, "episodic_life=True is only for games with one player"),
        ({"emulator": "ale"}, "emulator='ale' is only for games with one player"),
        ({"mode": 5}, "mode=5 does not exist"),
        ({"mode": 4, "num_players": 4}, "num_players and mode both set mode"),
        ({"decision_period": 4, "decision_step": [0, 1], "autoreset_mode": "SameStep"}, "together"),
    ],
)
def test_options_that_a_world_cannot_honour_are_refused_by_name(address, options, message):
    with pytest.raises(InvalidRequest, match=message):
        make_vec(PONG, address=address, **options)


def test_a_single_environment_names_the_ways_to_a_world(address):
    with pytest.raises(InvalidRequest, match=r"make_vec .* or tickwire\.pettingzoo.* world="):
        tickwire.make(PONG, address=address)


def test_a_list_of_games_gives_each_world_one(address):
    options = {"observation": "ram", "full_action_space": True, "address": address}
    with make_vec([PONG, BOXING], 6, **options) as envs, make_vec(BOXING, **options) as alone:
        assert np.array_equal(envs.reset(seed=5)[0][2:4], alone.reset(seed=6)[0])
        assert envs.settings_of(4)["env_id"] == PONG
    with pytest.raises(InvalidRequest, match="equally many players"):
        make_vec([PONG, WARLORDS], 8, **options)


def test_worlds_on_two_servers_survive_a_kill_between_two_players_answers(start_server):
    def run(fault, **where):
        timing = {"decision_period": [2, 5], "action_delay": [3, 0], "max_cycles": 70}
        with make_vec(PONG, 6, preset="dqn", wire="delta", **timing, **where) as envs:
            envs.reset(seed=1)
            envs.restore(envs.snapshot(env_ids=[2, 3]), env_ids=[0, 1, 4, 5])
            before, due = play_those_due(envs, np.arange(6), 20)
            envs.send([2], due[:1])
            fault()
            return before, play_those_due(envs, due[1:], 40)[0]

    servers = start_server(), start_server()
    addresses = [server.address for server in servers]
    assert run(lambda: servers[0].restart(signal.SIGKILL), address=addresses) == run(bool)


def test_the_server_gives_world_w_the_seed_s_plus_w(shared_server):
    options = {"observation": "ram", "decision_period": 100}
    with connect(shared_server.address) as stub:
        request = pb.CreateSessionRequest(env_id=MAZE, num_agents=4, options=to_message(options))
        session_id = stub.CreateSession(request).session_id
        drawn = stub.Reset(pb.ResetRequest(session_id=session_id))
        given = stub.Reset(pb.ResetRequest(session_id=session_id, seed=8))
        stub.CloseSession(pb.CloseSessionRequest(session_id=session_id))
    with make_vec(MAZE, 4, **options) as envs:
        for reply, seed in ((drawn, drawn.drawn_seed), (given, 8)):
            expected = envs.reset(seed=[seed, None, seed + 1, None])[0]
            assert np.array_equal(unpack(reply.outcome.observations), expected)
            assert not np.array_equal(expected[0], expected[2])
