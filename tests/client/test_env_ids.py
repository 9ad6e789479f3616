"""Some agents by id, and several games in one batch."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.reference import assert_same, atari
from tests.stubs import connect
from tickwire.v1.simulation_service_pb2 import ListSessionsRequest

pytestmark = pytest.mark.both_ways

SOME_OF_FIVE = st.lists(st.integers(0, 4), min_size=1, unique=True)
RAM = {"observation": "ram", "full_action_space": True}


def hosted(address):
    with connect(address) as stub:
        sessions = stub.ListSessions(ListSessionsRequest()).sessions
    return sorted((each.env_id, each.num_agents) for each in sessions)


@settings(max_examples=15)
@given(
    st.sampled_from(["CartPole-v1", ["CartPole-v0", "CartPole-v1"]]),
    st.integers(1, 3),
    st.sampled_from(["full", "newest", "delta"]),
    st.lists(st.tuples(st.sampled_from(["step", "reset"]), SOME_OF_FIVE), max_size=7),
)
def test_agents_named_by_id_move_as_they_do_alone(address, env_id, servers, wire, calls):
    alone = [
        gymnasium.wrappers.FrameStackObservation(gymnasium.make("CartPole-v1"), 2) for _ in range(5)
    ]
    with tickwire.make_vec(
        env_id, 5, address=address and [address] * servers, wire=wire, stack=2
    ) as envs:
        envs.reset(seed=0)
        latest = np.stack([env.reset(seed=i)[0] for i, env in enumerate(alone)])
        for turn, (call, ids) in enumerate(calls):
            if call == "step":
                observations, *_, info = envs.step([i % 2 for i in ids], env_ids=ids)
                latest[ids] = [alone[i].step(i % 2)[0] for i in ids]
            else:
                seeds = [turn + i for i in ids]
                observations, info = envs.reset(seed=seeds if turn % 2 else turn, env_ids=ids)
                latest[ids] = [alone[i].reset(seed=turn + i)[0] for i in ids]
                assert [envs.np_random_seed[i] for i in ids] == seeds
            assert info["env_id"].tolist() == ids
            assert_same(observations, latest[ids])
            assert_same(envs.observe(env_ids=ids), latest[ids])
        assert_same(envs.observe(), latest)


@pytest.mark.parametrize("servers", [1, 2])
def test_some_agents_are_saved_and_restored_with_their_periods(address, servers):
    options = {"address": address and [address] * servers, "decision_period": [1, 2, 3, 4]}
    with tickwire.make_vec("CartPole-v1", 4, **options) as envs:
        before = envs.reset(seed=0)[0]
        observations, info = envs.restore(envs.snapshot(env_ids=[0, 3]), env_ids=[2, 1])
        assert info["env_id"].tolist() == [2, 1]
        assert_same(observations, before[[0, 3]])
        assert_same(envs.observe(), before[[0, 3, 0, 3]])
        assert envs.decision_period == [1, 4, 1, 4]
        assert envs.step([0] * 4)[4]["ticks"].tolist() == [1, 4, 1, 4]


@pytest.mark.parametrize(
    ("env_ids", "message"),
    [([], "list of agents"), ([0.5], "list of agents"), ([2], "no agent 2"), ([1, 1], "twice")],
)
def test_bad_ids_are_refused(address, env_ids, message):
    with tickwire.make_vec("CartPole-v1", 2, address=address) as envs:
        envs.reset(seed=0)
        for call in (envs.reset, envs.snapshot, lambda **ids: envs.step([0] * len(env_ids), **ids)):
            with pytest.raises(tickwire.InvalidRequest, match=message):
                call(env_ids=env_ids)


def test_each_agent_of_several_games_plays_as_in_gymnasium(address):
    games = ["Pong", "Breakout", "Pong", "Seaquest"]
    ids = [f"ALE/{game}-v5" for game in games]
    alone = [atari(games[i % 4], obs_type="ram", full_action_space=True) for i in range(5)]
    with tickwire.make_vec(ids, 5, address=address and [address] * 2, **RAM) as envs:
        expected = [env.reset(seed=7 + i)[0] for i, env in enumerate(alone)]
        assert_same(envs.reset(seed=7)[0], expected)
        for actions in np.random.default_rng(0).integers(18, size=(30, 5)):
            observations, rewards, _, _, info = envs.step(actions)
            expected = [env.step(action) for env, action in zip(alone, actions, strict=True)]
            assert_same(observations, [each[0] for each in expected])
            assert rewards.tolist() == [each[1] for each in expected]
            assert info["lives"].tolist() == [each[4]["lives"] for each in expected]
        assert [envs.settings_of(i)["env_id"] for i in range(5)] == [*ids, ids[0]]
        assert envs.np_random_seed == (7, 8, 9, 10, 11)


def test_several_games_can_be_pipelined(address):
    ids = ["CartPole-v0", "CartPole-v1"]
    options = {"address": address, "decision_period": [1, 2, 3, 4, 5], "autoreset_mode": "SameStep"}
    with tickwire.make_vec("CartPole-v1", 5, **options) as envs:
        expected = lock_step_traces(envs, 15)
    with tickwire.make_vec(ids, 5, batch_size=2, **options) as envs:
        assert pipelined_traces(envs, 15) == expected


def test_the_options_of_several_games_make_the_same_batch(address):
    ids = ["CartPole-v0", "CartPole-v1"]
    with (
        tickwire.make_vec(ids, address=address, decision_period=[2, 3]) as envs,
        tickwire.make_vec(ids, address=address, **envs.options) as again,
        tickwire.make(**envs.settings_of(1), address=address) as one,
    ):
        assert envs.num_envs == 2
        assert [again.settings_of(i)["max_episode_ticks"] for i in (0, 1)] == [200, 500]
        assert (again.decision_period, one.decision_period) == ([2, 3], 3)


def test_each_game_has_one_session_and_a_failure_leaves_none_open(start_server):
    server, strict = start_server("--workers", 1), start_server("--max-cartpole-agents", 1)
    ids = ["CartPole-v0", "CartPole-v1", "CartPole-v0"]
    with tickwire.make_vec(ids, 7, address=server.address):
        assert hosted(server.address) == [("CartPole-v0", 5), ("CartPole-v1", 2)]
    for addresses in ([server.address, strict.address], [strict.address, server.address]):
        with pytest.raises(tickwire.InvalidRequest, match="max-cartpole-agents"):
            tickwire.make_vec("CartPole-v1", 4, address=addresses)
        assert hosted(server.address) == []
    for ids, message in [
        (["CartPole-v2", "CartPole-v1"], "CartPole-v2"),
        (["ALE/Pong-v5", "ALE/Breakout-v5"], "full_action_space=True"),
        (["ALE/Pong-v5", "Pong-ram-v4"], "screen_size=84 or observation='ram'"),
    ]:
        with pytest.raises(tickwire.InvalidRequest, match=message):
            tickwire.make_vec(ids, address=server.address)
        assert hosted(server.address) == []


@pytest.mark.parametrize(
    ("ids", "count", "message"),
    [([], 1, "empty"), (["CartPole-v1", 3], 2, "text"), (["CartPole-v1"] * 3, 2, "at least 3")],
)
def test_a_bad_list_of_games_is_refused(address, ids, count, message):
    with pytest.raises(tickwire.InvalidRequest, match=message):
        tickwire.make_vec(ids, count, address=address)
