import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.reference import TickByTick, assert_follows, assert_same, atari

pytestmark = pytest.mark.both_ways


@st.composite
def timings(draw):
    period = draw(st.integers(1, 7))
    options = {
        "decision_period": period,
        "decision_step": draw(st.integers(0, period - 1)),
        "clock": draw(st.sampled_from(["episode", "academy"])),
        "act_between_decisions": draw(st.booleans()),
        "max_episode_ticks": draw(st.integers(8, 60)),
        "action_delay": draw(st.just(0) | st.integers(0, 20)),
        "decide_on": draw(st.sampled_from([(), (), (), ("reward",)])),
        "stack": draw(st.none() | st.integers(1, 5)),
    }
    if options["stack"]:
        options["stack_over"] = draw(st.sampled_from(["decisions", "ticks"]))
        options["stack_padding"] = draw(st.sampled_from(["reset", "zero"]))
    return options


ways = st.fixed_dictionaries(
    {"wire": st.sampled_from(["full", "newest", "delta"]), "tick_rewards": st.booleans()}
)
seeds = st.integers(0, 2**32)


@settings(max_examples=100)
@given(timings(), ways, seeds, st.sampled_from([1, 3, 12]), st.booleans())
def test_cartpole_equals_a_plain_loop_over_gymnasium(address, timing, way, seed, agents, delays):
    rewards = {"sutton_barto_reward": seed % 3 == 0}
    twins = [TickByTick(CartPoleEnv(**rewards), **timing) for _ in range(agents)]
    make = functools.partial(
        tickwire.make_vec, "CartPole-v1", agents, address=address, **timing, **way, **rewards
    )
    with make() as envs, make() as others:
        assert_follows(envs, twins, seed, 40, delays=delays, move_to=others)


@functools.cache
def skiing(_agent):
    """Every tick has a reward, and the skier answers the joystick at once."""
    return atari(
        "Skiing", frameskip=1, repeat_action_probability=0.0, obs_type="grayscale"
    ).unwrapped


@settings(max_examples=20)
@given(timings(), ways, seeds, st.booleans(), st.sampled_from([None, (84, 84), (50, 61)]))
def test_atari_equals_a_plain_loop_over_gymnasium(address, timing, way, seed, max_pool, size):
    timing |= {"max_pool": max_pool, "screen_size": size}
    twins = [TickByTick(skiing(agent), **timing) for agent in range(2)]
    options = {"observation": "grayscale", **timing, **way}
    make = functools.partial(tickwire.make_vec, "Skiing-v4", 2, address=address, **options)
    with make() as envs, make() as others:
        assert_follows(envs, twins, seed, 20, delays=True, move_to=others)


@pytest.mark.parametrize("emulator", ["fast", "ale"])
@pytest.mark.parametrize(
    "timing",
    [
        {"decide_on": ("reward",), "clock": "academy", "decision_step": 3},
        {"decide_on": ("life",), "action_delay": 30, "stack": 2},
        {"decide_on": ("reward", "life"), "act_between_decisions": False, "action_delay": 2},
    ],
)
def test_rewards_and_lost_lives_ask_for_decisions_over_sticky_actions(address, timing, emulator):
    timing = timing | {"decision_period": 23, "max_episode_ticks": 700, "max_pool": True}
    twin = TickByTick(atari("Breakout", frameskip=1, obs_type="grayscale").unwrapped, **timing)
    options = {"observation": "grayscale", "emulator": emulator, **timing}
    make = functools.partial(tickwire.make_vec, "ALE/Breakout-v5", address=address, **options)
    with make() as envs, make() as others:
        ticks = assert_follows(envs, [twin], 4, 100, delays=True, move_to=others)
    assert ((ticks > 8) & (ticks < 23)).sum() > 3  # neither a period of its own, nor a full one


def test_each_agent_can_have_its_own_period_offset_and_delay(address):
    periods, offsets = [1, 2, 3, 5, 8] * 14, [0, 1, 0, 4, 2] * 14
    own = {"decision_period": periods, "decision_step": offsets, "action_delay": [0, 7] * 35}
    common = {"clock": "academy", "max_episode_ticks": 30}
    twins = [
        TickByTick(CartPoleEnv(), **{name: values[agent] for name, values in own.items()}, **common)
        for agent in range(70)
    ]
    options = own | common
    with tickwire.make_vec("CartPole-v1", 70, address=address, **options) as envs:
        assert_follows(envs, twins, 3, 30)


def test_a_fall_on_a_periods_second_tick_is_reported_at_once(address):
    def ticks_until_fall(seed):
        reference = gymnasium.make("CartPole-v1")
        reference.reset(seed=seed)
        return next(tick for tick in range(1, 99) if reference.step(1)[2])

    with tickwire.make("CartPole-v1", address=address, decision_period=5) as env:
        env.reset(seed=0)
        env.step(1, period=ticks_until_fall(0) - 2)
        _, reward, terminated, _, info = env.step(1)
    assert (reward, info["ticks"], terminated) == (2, 2, True)


@pytest.mark.parametrize(("clock", "idle_ticks"), [("episode", 0), ("academy", 2)])
def test_the_clock_places_the_next_episodes_first_decision(address, clock, idle_ticks):
    options = {"decision_period": 5, "max_episode_ticks": 13, "clock": clock}
    with tickwire.make("PongNoFrameskip-v4", address=address, **options) as env:
        env.reset(seed=0)
        assert [env.step(0)[4]["ticks"] for _ in range(3)] == [5, 5, 3]
        assert env.reset()[1]["episode_ticks"] == idle_ticks
        assert env.reset(seed=0)[1]["episode_ticks"] == 0


def test_the_tick_limit_truncates_in_mid_period(address):
    options = {"decision_period": 7, "max_episode_ticks": 10, "act_between_decisions": False}
    with tickwire.make("CartPole-v1", address=address, **options) as env:
        env.reset(seed=0)
        steps = [env.step(action) for action in (0, 1)]
    assert [(info["ticks"], truncated) for *_, truncated, info in steps] == [(7, False), (3, True)]


def test_a_period_replaces_the_ids_skip_and_never_multiplies_it(address):
    with tickwire.make("Pong-v4", address=address, decision_period=4) as env:
        env.reset(seed=0)
        assert [env.step(0)[4]["frame_number"] for _ in range(10)] == list(range(4, 44, 4))


def test_a_steps_own_period_makes_no_draw(address):
    with tickwire.make("Pong-ram-v4", address=address) as env:
        env.reset(seed=1)
        drawn = [env.step(0)[4]["ticks"] for _ in range(12)]
        env.reset(seed=1)
        assert env.step(0, period=9)[4]["ticks"] == 9
        assert [env.step(0)[4]["ticks"] for _ in range(12)] == drawn
        env.decision_period = 6
        assert {env.step(0)[4]["ticks"] for _ in range(5)} == {env.decision_period} == {6}
        assert "decision_period_max" not in env.options


def test_cartpoles_random_periods_are_uniform_and_leave_start_states_alone(address):
    options = {"decision_period": 2, "decision_period_max": 5, "max_episode_ticks": 5}
    reference = gymnasium.make("CartPole-v1")
    reference.reset(seed=8)
    with tickwire.make_vec("CartPole-v1", 4000, address=address, **options) as envs:
        envs.reset(seed=8)
        counts = np.bincount(envs.step(np.zeros(4000, int))[4]["ticks"])
        assert_same(envs.reset()[0][0], reference.reset()[0])
    assert counts[:2].tolist() == [0, 0]
    assert len(counts) == 6
    assert (abs(counts[2:] - 1000) < 110).all()  # four standard deviations


def test_idle_ticks_are_noop_even_where_action_0_is_not(address):
    reference = atari(
        "Backgammon", frameskip=1, repeat_action_probability=0.0, full_action_space=True
    )
    options = {"decision_period": 40, "act_between_decisions": False}
    with tickwire.make("Backgammon-v4", address=address, **options) as env:
        assert env.action_names[0] == "FIRE"
        env.reset(seed=0)
        reference.reset(seed=0)
        for _ in range(10):
            expected = [reference.step(action)[0] for action in [1] + [0] * 39][-1]
            assert_same(env.step(0)[0], expected)
