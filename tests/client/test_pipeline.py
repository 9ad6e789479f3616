import contextlib
import time

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.reference import digest
from tests.relay import Relay

pytestmark = pytest.mark.both_ways


@settings(max_examples=20)
@given(
    st.sampled_from(["CartPole-v1", "Breakout-ram-v0"]),
    st.integers(1, 7),
    st.integers(1, 3),
    st.sampled_from(["full", "newest", "delta"]),
    st.sampled_from(["NextStep", "SameStep"]),
)
def test_pipelining_changes_no_trajectory(address, env_id, batch_size, servers, wire, mode):
    options = {"decision_period": [1, 2, 3, 4, 9, 2, 1], "stack": 2, "max_episode_ticks": 30}
    options |= {"autoreset_mode": mode, "tick_rewards": True}
    with tickwire.make_vec(env_id, 7, address=address, **options) as envs:
        expected = lock_step_traces(envs, 15)
    spread = {"address": address and [address] * servers, "batch_size": batch_size, "wire": wire}
    with tickwire.make_vec(env_id, 7, **spread, **options) as envs:
        assert pipelined_traces(envs, 15) == expected


@pytest.mark.parametrize("env_id", ["Breakout-ram-v4", "CartPole-v1"])
def test_no_agent_starves_whatever_the_periods(address, env_id):
    options = {"decision_period": [1, 1, 100, 1, 1, 300], "batch_size": 2, "tick_rewards": True}
    with tickwire.make_vec(env_id, 6, address=address, **options) as envs:
        envs.async_reset(seed=0)
        turns = np.zeros(6, int)
        for _ in range(3000):
            env_ids = envs.recv()[4]["env_id"]
            turns[env_ids] += 1
            if turns.min() >= 5:
                break
            envs.send([0, 0], env_ids)
    assert turns.min() >= 5


@pytest.mark.parametrize(("count", "size"), [(16, 12), (7, 5), (9, 2), (10, 9), (12, 8)])
def test_every_agent_gets_the_same_number_of_turns(address, count, size):
    with tickwire.make_vec("CartPole-v1", count, address=address, batch_size=size) as envs:
        envs.async_reset(seed=0)
        turns = np.zeros(count, int)
        for _ in range(160):
            turns[env_ids := envs.recv()[4]["env_id"]] += 1
            envs.send([0] * size, env_ids)
    assert np.abs(turns - 160 * size / count).max() <= 2


@pytest.mark.parametrize(("count", "size"), [(16, 12), (7, 5), (9, 2), (10, 9)])
@pytest.mark.parametrize("servers", [1, 3])
def test_turns_are_also_even_over_several_games_and_servers(address, servers, count, size):
    named = {"address": address and [address] * servers, "batch_size": size}
    with tickwire.make_vec(["CartPole-v0", "CartPole-v1"], count, **named) as envs:
        envs.async_reset(seed=0)
        turns = np.zeros(count, int)
        for _ in range(160):
            turns[env_ids := envs.recv()[4]["env_id"]] += 1
            envs.send([0] * size, env_ids)
            # A server's replies overtake each other at random, unless all have come.
            envs.observe()
    assert np.abs(turns - 160 * size / count).max() <= 4


@pytest.mark.remote_only
def test_a_server_that_stays_away_is_reported_though_the_other_fills_every_batch(address):
    named = {"batch_size": 2, "timeout": 1}
    with (
        Relay(address) as relay,
        tickwire.make_vec("CartPole-v1", 4, address=[address, relay.address], **named) as envs,
    ):
        envs.async_reset(seed=0)
        for _ in range(4):
            envs.send([0, 0], envs.recv()[4]["env_id"])
        relay.refuse_new_connections(), relay.cut()
        for _ in range(2):  # repeating the call waits that long again
            began = time.monotonic()
            with pytest.raises(tickwire.ServerUnavailable, match=f"2, 3 .*{relay.address}"):
                while time.monotonic() < began + 30:
                    envs.send([0, 0], envs.recv()[4]["env_id"])
            assert time.monotonic() > began + 0.9


@pytest.mark.remote_only
def test_thinking_for_longer_than_the_timeout_is_no_fault_of_the_servers(address):
    with tickwire.make_vec("CartPole-v1", 2, address=[address] * 2, timeout=1) as envs:
        envs.async_reset(seed=0)
        time.sleep(1.2)
        assert envs.recv()[4]["env_id"].tolist() == [0, 1]


@pytest.mark.parametrize("env_id", ["Pong-ram-v4", "atari/pong_v3"])
def test_polling_with_a_timeout_of_zero_loses_no_step(address, env_id):
    named = {"address": address, "decision_period": 1000, "observation": "ram", "num_threads": 1}
    with (
        tickwire.make_vec(env_id, 8, **named) as envs,
        tickwire.make_vec(env_id, 8, **named) as twin,
    ):
        for each in (envs, twin):
            each.reset(seed=0)
            each.send([2] * 8)
        for _ in range(100_000):
            with contextlib.suppress(tickwire.TimedOut):
                polled = envs.recv(timeout=0)
                break
        assert digest(*polled) == digest(*twin.recv(timeout=60))


def test_recv_in_process_times_out_between_the_steps_of_a_slow_environment():
    class Slow(gymnasium.Wrapper):
        def step(self, action):
            time.sleep(0.05)
            return super().step(action)

    gymnasium.register("SlowSteps-v0", lambda: Slow(gymnasium.make("Acrobot-v1")))
    with tickwire.make_vec("SlowSteps-v0", 2, decision_period=5) as envs:
        envs.reset(seed=0)
        envs.send([0, 0])
        with pytest.raises(TimeoutError, match="only 0 of 2"):
            envs.recv(timeout=0.01)
        assert envs.recv()[4]["episode_ticks"].tolist() == [5, 5]
    del gymnasium.registry["SlowSteps-v0"]


@pytest.mark.remote_only
def test_recv_times_out_while_the_server_is_out_of_reach_and_goes_on_after(address):
    with (
        Relay(address) as relay,
        tickwire.make_vec("CartPole-v1", 2, address=relay.address) as envs,
    ):
        envs.reset(seed=0)
        relay.mute()
        envs.send([0, 1])
        began = time.monotonic()
        with pytest.raises(tickwire.TimedOut):
            envs.recv(timeout=0.2)
        assert time.monotonic() - began >= 0.2
        relay.cut()
        assert envs.recv()[4]["episode_ticks"].tolist() == [1, 1]


def test_misuse_is_refused_and_the_pipeline_goes_on(address):
    with tickwire.make_vec("CartPole-v1", 4, address=address, batch_size=3) as envs:
        with pytest.raises(tickwire.InvalidRequest, match="call async_reset"):
            envs.recv()
        envs.async_reset(seed=0)
        assert envs.recv()[4]["env_id"].tolist() == [0, 1, 2]
        for call, message in [
            (lambda: envs.recv(timeout=-1), "timeout=-1 must be"),
            (lambda: envs.recv(timeout="1"), "timeout='1' must be"),
            (envs.recv, "only 1 are on their way"),
            (lambda: envs.send([0], [3]), "agent 3 has not been received"),
            (lambda: envs.step([0] * 4), "agent 3 has not been received"),
            (lambda: envs.send([0, 0], [1, 1]), "named twice"),
            (lambda: envs.send([0], [4]), "no agent 4"),
            (lambda: envs.send([2], [0]), "out of range"),
            (lambda: envs.async_reset(seed=-1), "seed"),
        ]:
            with pytest.raises(tickwire.InvalidRequest, match=message):
                call()
        envs.send([1, 0], [2, 0], periods=[3, 2])
        info = envs.recv()[4]
        assert (info["env_id"].tolist(), info["episode_ticks"].tolist()) == ([0, 2, 3], [2, 3, 0])


@pytest.mark.remote_only
def test_a_late_refusal_costs_only_its_own_request(address):
    # Only the server knows that these tick rewards would pass the limit of a reply.
    with tickwire.make_vec(
        "CartPole-v1", 40_002, address=address, tick_rewards=True, batch_size=2
    ) as envs:
        envs.reset(seed=0)
        envs.send(np.zeros(40_000, int), np.arange(40_000), periods=1000)
        envs.send([0], [40_000])
        envs.send([0], [40_001])
        with pytest.raises(tickwire.InvalidRequest, match="256 MiB"):
            envs.recv()
        assert envs.recv()[4]["episode_ticks"].tolist() == [1, 1]
        assert envs.step(np.zeros(40_002, int))[4]["episode_ticks"][-3:].tolist() == [1, 2, 2]


def test_one_servers_refusal_stops_the_step_on_all(address):
    options = {"autoreset_mode": "Disabled", "decision_period": [1, 100]}
    with tickwire.make_vec("CartPole-v1", 2, address=address and [address] * 2, **options) as envs:
        envs.reset(seed=0)
        observations, _, terminated, _, _ = envs.step([0, 0])
        assert terminated.tolist() == [False, True]
        with pytest.raises(tickwire.InvalidRequest, match="agent 1's episode has ended"):
            envs.step([0, 0])
        snapshots = envs.snapshot()
        envs.reset(options={"reset_mask": np.array([True, False])})
        with pytest.raises(tickwire.InvalidRequest, match="cut short"):
            envs.restore([snapshots[0], snapshots[1][:-1]])
        assert (envs.observe() == observations).all(axis=1).tolist() == [False, True]


def test_a_checkpoint_after_drain_loses_nothing(address):
    options = {"address": address, "batch_size": 2, "max_episode_ticks": 2}
    with (
        tickwire.make_vec("CartPole-v1", 4, **options) as envs,
        tickwire.make_vec("CartPole-v1", 4, **options) as resumed,
    ):
        envs.reset(seed=0)
        envs.step([0] * 4)
        assert envs.drain()[4]["env_id"].tolist() == []
        envs.send([1] * 3, [3, 0, 1])
        _, _, _, truncated, info = envs.drain()
        assert (info["env_id"].tolist(), truncated.tolist()) == ([0, 1, 3], [True] * 3)
        resumed.restore(envs.snapshot())
        for each in (envs, resumed):
            each.send([0] * 4)
        for _ in range(2):
            assert digest(*resumed.recv()) == digest(*envs.recv())


@pytest.mark.parametrize("pipelined", [False, True])
@pytest.mark.remote_only
def test_when_only_one_server_refuses_the_error_says_who_moved(address, pipelined):
    # Only a server knows that the second half's tick rewards would pass the limit of a reply.
    periods, actions = np.repeat([1, 1000], 40_000), np.zeros(80_000, int)
    options = {"address": address and [address] * 2, "tick_rewards": True}
    with tickwire.make_vec("CartPole-v1", 80_000, **options) as envs:
        envs.reset(seed=0)
        with pytest.raises(tickwire.PartlyApplied, match=r"256 MiB.*take effect") as caught:
            if pipelined:
                envs.send(actions, periods=periods)
                envs.recv()
            else:
                envs.step(actions, periods)
        assert caught.value.moved == list(range(40_000))
        assert len(envs.drain()[0]) == 40_000 * pipelined
        with pytest.raises(tickwire.InvalidRequest, match="256 MiB") as caught:
            envs.step(actions, 1000)
        assert type(caught.value) is tickwire.InvalidRequest
        assert envs.step(actions)[4]["episode_ticks"][[0, -1]].tolist() == [2, 1]
