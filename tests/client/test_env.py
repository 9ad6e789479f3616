import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import tickwire
from tests.reference import assert_same, atari

pytestmark = pytest.mark.both_ways


@pytest.mark.filterwarnings("ignore:.*Box observation space m")
@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("CartPole-v1", {"decision_period": 3, "stack": 2, "tick_rewards": True}),
        ("Pong-v0", {}),
        ("ALE/Breakout-v5", {"preset": "dqn"}),
    ],
)
def test_gymnasiums_checker_passes(address, env_id, options):
    with tickwire.make(env_id, address=address, render_mode="rgb_array", **options) as env:
        check_env(env)


def test_observe_and_render_advance_nothing(address):
    reference = atari("Pong", render_mode="rgb_array")
    options = {"render_mode": "rgb_array", "stack": 2, "screen_size": 42, "wire": "delta"}
    with tickwire.make("ALE/Pong-v5", address=address, **options) as env:
        env.reset(seed=0)
        reference.reset(seed=0)
        for _ in range(25):
            observation = env.step(2)[0]
            reference.step(2)
            assert_same(env.observe(), observation)
            assert_same(env.render(), reference.render())


def test_cartpoles_picture_follows_the_cart(address):
    with tickwire.make("CartPole-v1", address=address, render_mode="rgb_array") as env:
        env.reset(seed=0)
        x = env.step(1, period=20)[0][0]
        cart_columns = np.flatnonzero((env.render()[310] < 255).any(axis=1))
    assert cart_columns.mean() == pytest.approx(300 + x * 600 / 4.8, abs=1)


@pytest.mark.parametrize("wire", ["full", "newest", "delta"])
@pytest.mark.parametrize("stack", [None, 3])
def test_returned_arrays_are_the_callers(address, wire, stack):
    options = {"address": address, "wire": wire, "stack": stack, "autoreset_mode": "SameStep"}
    with tickwire.make_vec("Pong-ram-v4", 2, max_episode_ticks=5, **options) as envs:
        envs.reset(seed=0)
        returned = []
        for _ in range(6):
            *arrays, info = envs.step([1, 2])
            assert_same(arrays[0], envs.observe())
            returned += arrays + [
                v for k, v in info.items() if k not in ("final_obs", "final_info")
            ]
            returned += [each for each in info.get("final_obs", ()) if each is not None]
            for array in returned:
                array.fill(1)
        envs.step([0, 0])
    assert all((array == 1).all() for array in returned)


@pytest.mark.parametrize(
    ("actions", "periods", "message"),
    [
        ([0, 2], None, "action 2 is out of range; use 0 to 1"),
        ([0, 256], None, "action 256 is out of range"),
        ([0], None, "for 2 agent"),
        ([[0], [1]], None, "shape"),
        ([0, [1]], None, "shape"),
        ([0.0, 0.5], None, "not whole numbers"),
        (["left", "right"], None, "not whole numbers"),
        (None, None, "shape"),
        ([0, 1], [1, 1001], "period 1001 is out of range"),
        ([0, 1], [1.5, 1], "not whole numbers"),
        ([0, 1], [], "0 periods"),
    ],
)
def test_bad_actions_and_periods_move_no_agent(address, actions, periods, message):
    with tickwire.make_vec("CartPole-v1", 2, address=address) as envs:
        envs.reset(seed=0)
        with pytest.raises(tickwire.InvalidRequest, match=message):
            envs.step(actions, periods)
        assert envs.step([0, 1])[4]["episode_ticks"].tolist() == [1, 1]


@pytest.mark.parametrize("seed", [-1, 1.5, "7", [1], [1, -1]])
def test_a_bad_seed_is_refused(address, seed):
    with tickwire.make_vec("CartPole-v1", 2, address=address) as envs:
        with pytest.raises(tickwire.InvalidRequest, match="seed"):
            envs.reset(seed=seed)
        assert envs.np_random_seed == (None, None)


def test_seeds_can_be_listed_left_out_or_drawn(address):
    with tickwire.make_vec("CartPole-v1", 3, address=address and [address] * 2) as envs:
        observations, _ = envs.reset(seed=[2**64 - 1, None, 0])
        seeds = envs.np_random_seed
    with tickwire.make("CartPole-v1", address=address) as env:
        observations = [*observations, env.reset()[0]]
        seeds += (env.np_random_seed,)
    assert (seeds[0], seeds[2]) == (2**64 - 1, 0)
    for observation, seed in zip(observations, seeds, strict=True):
        assert_same(observation, gymnasium.make("CartPole-v1").reset(seed=seed)[0])


def test_use_before_reset_or_after_close_is_refused(address):
    env = tickwire.make("CartPole-v1", address=address)
    for call in (lambda: env.step(0), env.observe, env.snapshot):
        with pytest.raises(tickwire.InvalidRequest, match="call reset first"):
            call()
    env.reset()
    env.close()
    env.close()
    with pytest.raises(tickwire.InvalidRequest, match="is closed"):
        env.step(0)


def test_the_period_can_be_set_above_the_offset(address):
    options = {"decision_period": [3, 4, 5], "decision_step": 2}
    with tickwire.make_vec("Pong-ram-v4", 3, address=address and [address] * 2, **options) as envs:
        assert envs.decision_period == [3, 4, 5]
        with pytest.raises(tickwire.InvalidRequest, match="decision_step=2 must be below"):
            envs.decision_period = [9, 9, 2]
        envs.reset(seed=0)
        assert envs.step([0] * 3)[4]["ticks"].tolist() == [3, 4, 5]
        envs.decision_period = 7
        assert (envs.decision_period, envs.step([0] * 3)[4]["ticks"].tolist()) == (7, [7] * 3)


def test_the_academy_clock_refuses_any_change_of_period(address):
    with tickwire.make("CartPole-v1", address=address, clock="academy") as env:
        env.reset()
        with pytest.raises(tickwire.InvalidRequest, match="academy"):
            env.step(0, period=2)
        with pytest.raises(tickwire.InvalidRequest, match="academy"):
            env.decision_period = 2


def test_a_26_megabyte_reply_arrives(address):
    with tickwire.make_vec("ALE/Pong-v5", 64, address=address, stack=4, wire="full") as envs:
        observations, _ = envs.reset(seed=0)
    assert observations.nbytes > 25_000_000
    assert_same(observations[63, 3], atari("Pong").reset(seed=63)[0])


def test_errors_are_also_pythons_own():
    assert issubclass(tickwire.InvalidRequest, ValueError)
    assert issubclass(tickwire.ServerUnavailable, ConnectionError)
    for error in (tickwire.InvalidRequest, tickwire.ServerUnavailable, tickwire.SessionLost):
        assert issubclass(error, tickwire.TickwireError)


@pytest.mark.parametrize("bad", ["localhost", "50051", "http://localhost:1", "a:1,b:2", 50051, []])
def test_a_malformed_address_is_refused(bad):
    with pytest.raises(tickwire.InvalidRequest, match="address"):
        tickwire.make("CartPole-v1", address=bad)


def test_options_follow_what_a_snapshot_brings(address):
    def make(**options):
        return tickwire.make("CartPole-v1", address=address, **options)

    with (
        make(decision_period=2, action_delay=1) as fixed,
        make(decision_period=2, decision_period_max=4) as drawn,
        make(decision_period=8, decision_step=5) as env,
    ):
        for source in (fixed, drawn):
            source.reset(seed=0)
            env.restore(source.snapshot())
            assert env.options == source.options
        env.decision_period = 3
        assert env.options == fixed.options | {"decision_period": 3, "action_delay": 0}


def test_options_tell_which_agents_draw_their_periods(address):
    with (
        tickwire.make("CartPole-v1", address=address, decision_period_max=4) as drawn,
        tickwire.make_vec(
            "CartPole-v1", 3, address=address and [address] * 2, decision_period=2
        ) as envs,
    ):
        drawn.reset(seed=0)
        envs.restore(drawn.snapshot(), env_ids=[1])
        assert (envs.decision_period, envs.options["decision_period_max"]) == ([2, 1, 2], [2, 4, 2])
        assert envs.settings_of(1) == drawn.options | {"env_id": "CartPole-v1"}
        assert "decision_period_max" not in envs.settings_of(2)


def test_a_step_that_was_aborted_is_reported_as_done_and_the_stacks_stay_true(address):
    options = {"decision_period": [1, 1000], "clock": "academy", "stack": 3, "wire": "delta"}
    with tickwire.make_vec(
        "CartPole-v1", 2, address=address, max_episode_ticks=3, autoreset_mode="SameStep", **options
    ) as envs:
        envs.reset(seed=0)
        with pytest.raises(tickwire.PartlyApplied, match="first decision") as caught:
            envs.step([0, 0])
        assert caught.value.moved == [0, 1]
        observations, *_, info = envs.step([0], env_ids=[0])
        assert info["episode_ticks"].tolist() == [2]
        assert_same(observations, envs.observe(env_ids=[0]))
