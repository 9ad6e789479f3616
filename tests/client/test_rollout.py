"""A rollout equals its steps."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.reference import assert_same, digest
from tests.relay import Relay

pytestmark = pytest.mark.both_ways


def assert_step_of(stacked, step, info):
    """`info` is that step of `stacked`, whose other keys are masked out there."""
    for key, values in stacked.items():
        if key not in info:
            assert key.startswith("_") or not stacked[f"_{key}"][step].any()
        elif isinstance(values, dict):
            assert_step_of(values, step, info[key])
        elif values.dtype == object:
            assert digest(values[step]) == digest(info[key])
        elif key == "tick_rewards":
            played = np.shape(info[key])[-1]
            assert_same(values[step][..., :played], info[key])
            assert not values[step][..., played:].any()
        else:
            assert np.array_equal(values[step], info[key])
    assert set(info) <= set(stacked)


def assert_equals_steps(rollout, steps):
    for column in range(4):
        assert_same(rollout[column], [transition[column] for transition in steps])
    for step, transition in enumerate(steps):
        assert_step_of(rollout[4], step, transition[4])


@settings(max_examples=25)
@given(
    env_id=st.sampled_from(["CartPole-v1", ["CartPole-v1", "CartPole-v0"]]),
    servers=st.integers(1, 2),
    wire=st.sampled_from(["full", "newest", "delta"]),
    mode=st.sampled_from(["NextStep", "SameStep"]),
    stack_over=st.sampled_from(["decisions", "ticks"]),
    count=st.sampled_from([1, 2, 14]),
    axes=st.tuples(*[st.sampled_from([None, 0, 1, 2])] * 2),
    seed=st.integers(0, 99),
)
def test_a_batchs_rollout_equals_its_steps(
    address, env_id, servers, wire, mode, stack_over, count, axes, seed
):
    dice, options = np.random.default_rng(seed), {"stack": 3, "stack_over": stack_over}
    options |= {"address": address and [address] * servers, "wire": wire, "autoreset_mode": mode}
    actions = dice.integers(2, size=(count, 3))
    periods, delays = (n if n is None else dice.integers(1, 6, (count, 3)[:n]) for n in axes)

    def of_step(ticks, step):
        return ticks[step] if np.ndim(ticks) else ticks

    with tickwire.make_vec(env_id, 3, tick_rewards=True, max_episode_ticks=9, **options) as envs:
        envs.reset(seed=seed)
        steps = [
            envs.step(a, of_step(periods, t), of_step(delays, t)) for t, a in enumerate(actions)
        ]
        after = digest(*envs.step([0, 1, 0]))
        envs.rollout(1 - actions)  # it leaves its results in a table that the next one reuses
        envs.reset(seed=seed)
        assert_equals_steps(envs.rollout(actions, periods, delays), steps)
        assert digest(*envs.step([0, 1, 0])) == after


def test_one_agents_rollout_stops_where_gymnasiums_episode_ends(address):
    reference = gymnasium.make("CartPole-v1")
    reference.reset(seed=0)
    expected = [reference.step(1)]
    while not expected[-1][2]:
        expected.append(reference.step(1))
    with tickwire.make("CartPole-v1", address=address) as env:
        env.reset(seed=0)
        *arrays, info = env.rollout([1] * 100)
        for column, array in enumerate(arrays):
            assert_same(array, [transition[column] for transition in expected])
        assert info["episode_ticks"].tolist() == list(range(1, len(expected) + 1))
        with pytest.raises(tickwire.InvalidRequest, match="has ended"):
            env.rollout([1])


@pytest.mark.parametrize(("lost", "wire"), [("request", "newest"), ("reply", "delta")])
@pytest.mark.remote_only
def test_a_rollout_equals_its_steps_across_a_dropped_connection(address, lost, wire):
    actions, periods = [2, 3, 3, 0, 2, 2], [4, 9, 1, 30, 4, 4]
    with (
        Relay(address) as relay,
        tickwire.make("ALE/Pong-v5", address=relay.address, preset="dqn", wire=wire) as env,
    ):
        env.reset(seed=0)
        steps = [env.step(*each) for each in zip(actions, periods, strict=True)]
        env.reset(seed=0)
        for half in (slice(3), slice(3, 6)):
            relay.lose_next(lost)
            assert_equals_steps(env.rollout(actions[half], periods[half]), steps[half])
        assert relay.connections == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[0, 1]], "steps on the first axis"),
        ([np.zeros((0, 2), int)], "one or more steps"),
        ([[[0, 1], [0, 2]]], "action 2 is out of range"),
        ([[[0, 1]] * 3, [1, 2]], r"periods of shape \(2,\) for 3 step"),
        ([[[0, 1]] * 2, [1, 0]], "period 0 is out of range"),
        ([[[0, 1]] * 2, None, [0, -1]], "delay -1 is out of range"),
    ],
)
def test_a_bad_rollout_is_refused_whole(address, arguments, message):
    with tickwire.make_vec("CartPole-v1", 2, address=address and [address] * 2) as envs:
        envs.reset(seed=0)
        with pytest.raises(tickwire.InvalidRequest, match=message):
            envs.rollout(*arguments)
        assert envs.step([0, 0])[4]["episode_ticks"].tolist() == [1, 1]


@pytest.mark.remote_only
def test_a_server_limits_a_rollouts_length(address):
    with tickwire.make_vec("CartPole-v1", 2, address=[address, address]) as envs:
        envs.reset(seed=0)
        with pytest.raises(tickwire.InvalidRequest, match="10,000"):
            envs.rollout(np.zeros((10_001, 2), int))
        assert envs.step([0, 0])[4]["episode_ticks"].tolist() == [1, 1]


def test_a_batch_without_autoreset_is_refused_a_rollout(address):
    with tickwire.make_vec("CartPole-v1", 1, address=address, autoreset_mode="Disabled") as envs:
        envs.reset(seed=0)
        with pytest.raises(tickwire.InvalidRequest, match="autoreset_mode='NextStep'"):
            envs.rollout([[0]])


def test_each_agent_gets_its_own_delay_in_a_step_and_in_a_pipeline(address):
    options = {"address": address and [address] * 2, "decision_period": 4}
    with (
        tickwire.make_vec("CartPole-v1", 3, action_delay=[0, 3, 1], **options) as fixed,
        tickwire.make_vec("CartPole-v1", 3, **options) as envs,
    ):
        for each in (fixed, envs):
            each.reset(seed=[0, 0, 0])
        expected = fixed.step([1, 1, 1])[0]
        assert len(np.unique(expected, axis=0)) == 3
        assert_same(envs.step([1, 1, 1], delays=[0, 3, 1])[0], expected)
        envs.send([0, 0, 0], [2, 1, 0], delays=[1, 3, 0])
        assert_same(envs.recv()[0], fixed.step([0, 0, 0])[0])
