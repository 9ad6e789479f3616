"""Replays at another period. Gymnasium, one tick at a time, gives the expected values."""

import collections
import functools
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.reference import atari
from tickwire import recording
from tickwire._cli.main import main

SAMPLE = Path(__file__).parents[2] / "samples" / "recording-v1.tickwire"


def record(env, actions, periods=None, delays=None):
    with tempfile.TemporaryDirectory() as folder:
        with recording.Recorder(env, Path(folder, "r.tickwire")) as recorder:
            recorder.reset(seed=3)
            recorder.rollout(actions, periods, delays)
        return recording.read(Path(folder, "r.tickwire"))


@functools.cache
def asteroids():
    """Its objects flicker, so pooling shows."""
    return atari("Asteroids", frameskip=1, obs_type="grayscale").unwrapped


def actions_by_tick(steps, holds):
    """The action in effect on each tick."""
    ticks, waiting, held = [], {}, 0
    for action, period, delay in steps:
        waiting = {tick: a for tick, a in waiting.items() if tick < len(ticks) + delay}
        waiting[len(ticks) + delay] = action
        for _ in range(period):
            held = waiting.pop(len(ticks), held if holds else 0)
            ticks.append(held)
    return ticks


STEP = st.tuples(st.integers(0, 4), st.integers(1, 6), st.sampled_from([0, 0, 0, 1, 7]))


@settings(max_examples=12)
@given(
    steps=st.lists(STEP, min_size=6, max_size=14),
    holds=st.booleans(),
    period=st.integers(1, 5),
    merge=st.sampled_from(["first", "last", "longest"]),
    stack_over=st.sampled_from(["decisions", "decisions", "ticks"]),
    padding=st.sampled_from(["reset", "zero"]),
)
def test_the_same_ticks_are_cut_into_other_steps(
    address, steps, holds, period, merge, stack_over, padding
):
    steps = [(2, 9, 0), *steps]
    ticks = actions_by_tick(steps, holds)
    options = {"act_between_decisions": holds, "max_episode_ticks": len(ticks)}
    env = tickwire.make("ALE/Asteroids-v5", address=address, observation="ram", **options)
    recorded = record(env, *zip(*steps, strict=True))
    view = {"observation": "grayscale", "max_pool": stack_over == "decisions", "stack": 3}
    view |= {"stack_over": stack_over, "stack_padding": padding}
    with recording.Replay(
        recorded, address=address, decision_period=period, merge=merge, **view
    ) as replay:
        (trajectory,) = replay

    screens = [asteroids().reset(seed=3)[0], *(asteroids().step(action)[0] for action in ticks)]
    stack = collections.deque([screens[0] * (padding == "reset")] * 2 + screens[:1], 3)
    assert np.array_equal(trajectory.observations[0], stack)
    assert len(trajectory.actions) == -(-len(ticks) // period) and trajectory.truncated
    for step, start in enumerate(range(0, len(ticks), period)):
        within = ticks[start : start + period]
        end = start + len(within)
        if stack_over == "ticks":
            stack.extend(screens[start + 1 : end + 1])
        else:
            pooled = len(within) > 1 and end < len(ticks)
            stack.append(np.maximum(screens[end - pooled], screens[end]))
        assert np.array_equal(trajectory.observations[step + 1], stack)
        assert trajectory.periods[step] == trajectory.infos[step + 1]["ticks"] == len(within)
        assert trajectory.merged[step] == (len(set(within)) > 1 if holds else any(within[1:]))
        taken = within if holds else [action for action in within if action] or [0]
        by_rule = {"first": taken[0], "last": taken[-1], "longest": max(taken, key=taken.count)}
        assert trajectory.actions[step] == by_rule[merge]


@pytest.mark.parametrize(("recorded", "period"), [(4, 2), (1, 4), (6, 4)])
def test_where_no_step_is_merged_the_replay_is_a_run_at_that_period(address, recorded, period):
    actions = np.repeat(np.random.default_rng(0).integers(9, size=25), 12)
    options = {"action_delay": 3, "clip_reward": True, "max_episode_ticks": 298}
    options |= {"address": address, "noop_max": 0}
    env = tickwire.make("ALE/Asterix-v5", decision_period=recorded, **options)
    changes = {"decision_period": period, "preset": "dqn", "tick_rewards": True}
    with recording.Replay(record(env, actions[::recorded]), address=address, **changes) as replay:
        (trajectory,) = replay
    assert np.array_equal(trajectory.actions, actions[:298:period])
    assert not trajectory.merged.any() and set(trajectory.delays) == {3} and trajectory.score
    with tickwire.make("ALE/Asterix-v5", **changes, **options) as env:
        assert np.array_equal(env.reset(seed=3)[0], trajectory.observations[0])
        for step, action in enumerate(trajectory.actions):
            observation, reward, _, _, info = env.step(action)
            assert np.array_equal(observation, trajectory.observations[step + 1])
            assert reward == trajectory.rewards[step]
            np.testing.assert_equal(trajectory.infos[step + 1], info)


def test_single_pushes_of_cartpole_keep_their_idle_ticks(address):
    env = tickwire.make(
        "CartPole-v1", address=address, decision_period=3, act_between_decisions=False
    )
    recorded = record(env, [1, 0, 1] * 60)
    with recording.Replay(recorded, address=address, decision_period=4, merge="last") as replay:
        (trajectory,) = replay
    reference = gymnasium.make("CartPole-v1").unwrapped
    seen = [reference.reset(seed=3)[0]]
    for tick in range(trajectory.periods.sum()):
        reference.force_mag = 0.0 if tick % 3 else 10.0
        seen.append(reference.step([1, 0, 1][tick // 3 % 3])[0])
    assert np.array_equal(trajectory.observations, [*seen[:-1:4], seen[-1]])
    assert trajectory.terminated and trajectory.actions[:3].tolist() == [0, 1, 1]
    with (
        recording.Replay(recorded, address=address, decision_period=1) as replay,
        pytest.raises(tickwire.InvalidRequest, match="step 1 has only idle ticks"),
    ):
        replay[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"decision_period": 8}, r"the action changes within \d+ of \d+ steps.*merge='first'"),
        ({"decision_period": 8, "merge": "most"}, "merge='most' is not known"),
        ({"merge": "first"}, "give decision_period too"),
        ({"decision_period": 0}, "decision_period=0"),
    ],
)
def test_two_actions_in_a_step_need_a_rule(address, changes, message):
    with (
        pytest.raises(tickwire.InvalidRequest, match=message),
        recording.Replay(SAMPLE, address=address, **changes) as replay,
    ):
        replay[0]


def test_the_command_says_that_the_rule_was_applied(address, capsys):
    flags = "--preset dqn --decision-period 8 --merge longest"
    assert main(["record", "--replay", str(SAMPLE), "--address", address, *flags.split()]) == 0
    output = capsys.readouterr().out
    assert "of which the longest was kept" in output and "(4, 84, 84)" in output
