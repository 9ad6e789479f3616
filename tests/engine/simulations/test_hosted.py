import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.engine.decision.test_requester import seeds, timings, ways
from tests.reference import TickByTick, assert_follows, assert_plays_like, assert_same
from tests.servers import Server, eventually

IDLE_ACTIONS = {"Acrobot-v1": 1, "Pendulum-v1": np.zeros(1, np.float32)}
OWN_ENVIRONMENTS = {"PYTHONPATH": os.fspath(Path(__file__).parent / "games")}


@pytest.fixture(scope="module")
def hosting():
    allowed = ["Acrobot-v1=1", "MountainCar-v0", "Pendulum-v1=0", "awkward:Awkward-v0"]
    flags = [flag for name in allowed for flag in ("--allow", name)]
    server = Server("--workers", 2, *flags, env=OWN_ENVIRONMENTS)
    yield server.address
    server.stop()


@settings(max_examples=30)
@given(st.sampled_from(list(IDLE_ACTIONS)), timings(), ways, seeds)
def test_timing_equals_a_plain_loop_over_the_environment(hosting, env_id, timing, way, seed):
    twins = [TickByTick(gymnasium.make(env_id).unwrapped, **timing) for _ in range(3)]
    for twin in twins:
        twin.env.idle_action = IDLE_ACTIONS[env_id]
    with tickwire.make_vec(env_id, 3, address=hosting, **timing, **way) as envs:
        assert_follows(envs, twins, seed, 25, delays=True)


@pytest.mark.parametrize("agents", [1, 32, 33, 64, 65, 129, 255, 256, 257])
def test_the_size_of_the_batch_changes_no_trajectory(hosting, agents):
    """MountainCar computes `action - 1`, which overflows if an action is an unsigned byte."""
    timing = {"decision_period": 2, "max_episode_ticks": 15}
    twins = {
        agent: TickByTick(gymnasium.make("MountainCar-v0").unwrapped, **timing)
        for agent in {0, agents // 2, agents - 1}
    }
    with tickwire.make_vec("MountainCar-v0", agents, address=hosting, **timing) as envs:
        assert_follows(envs, twins, 0, 10)


@pytest.mark.parametrize("agents", [1, 5])
def test_fractional_rewards_are_added_in_the_order_of_their_ticks(hosting, agents):
    reference, torque = gymnasium.make("Pendulum-v1"), np.array([0.3], np.float32)
    reference.reset(seed=0)
    with tickwire.make_vec("Pendulum-v1", agents, address=hosting, decision_period=40) as envs:
        envs.reset(seed=0)
        for _ in range(5):
            expected = np.cumsum([reference.step(torque)[1] for _ in range(40)])[-1]
            assert envs.step([torque] * agents)[1][0] == expected


def test_a_render_that_raises_fails_only_that_request(hosting):
    with tickwire.make("Awkward-v0", address=hosting, render_mode="rgb_array") as env:
        env.reset()
        with pytest.raises(tickwire.InvalidRequest, match="RuntimeError: no display"):
            env.render()
        assert env.step(0)[0] == [1]


def test_a_slow_constructor_is_no_hang_and_stalls_no_atari_game(start_server, tmp_path):
    gate = tmp_path / "gate"
    flags = "--workers", 1, "--worker-timeout", 1, "--allow", "awkward:Awkward-v0"
    address = start_server(*flags, env=OWN_ENVIRONMENTS | {"AWKWARD_GATE": str(gate)}).address
    gate.write_text("")
    with tickwire.make("Pong-v4", address=address) as other, ThreadPoolExecutor() as pool:
        making = pool.submit(tickwire.make, "Awkward-v0", address=address, timeout=300)
        eventually(gate.read_text)  # the constructor has begun, and waits for the gate to go
        other.reset()
        time.sleep(3)
        other.step(0)
        assert not making.done()
        gate.unlink()
        with making.result() as env:
            assert env.reset()[0] == [0]


def test_a_long_step_stalls_no_other_session(hosting):
    slow = tickwire.make_vec("Awkward-v0", 2, address=hosting)  # one agent in each worker
    with slow, tickwire.make("MountainCar-v0", address=hosting) as other:
        slow.reset()
        other.reset()
        with ThreadPoolExecutor() as pool:
            stepping, steps = pool.submit(slow.step, [1, 1], periods=200), 0
            time.sleep(0.5)
            while not stepping.done():
                other.reset()
                steps += 1
        assert stepping.result()[0].tolist() == [[200], [200]]
        assert steps > 10


@pytest.mark.parametrize("env_id", ["Acrobot-v1", "MountainCar-v0"])
def test_an_allowed_environment_equals_itself(hosting, env_id):
    reference = gymnasium.wrappers.FrameStackObservation(gymnasium.make(env_id), 3)
    with tickwire.make(env_id, address=hosting, stack=3, wire="delta") as env:
        assert_plays_like(env, reference, seed=3, episodes=2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_continuous_actions_are_followed_by_the_operators_idle_action(hosting, dtype):
    references = [gymnasium.make("Pendulum-v1") for _ in range(3)]
    options = {"decision_period": 3, "act_between_decisions": False}
    with tickwire.make_vec("Pendulum-v1", 3, address=hosting, **options) as envs:
        assert envs.single_action_space == references[0].action_space
        envs.reset(seed=5)
        for agent, reference in enumerate(references):
            reference.reset(seed=5 + agent)
        for actions in np.random.default_rng(0).uniform(-2.5, 2.5, (30, 3, 1)).astype(dtype):
            observations, rewards, *_ = envs.step(actions)
            for agent, reference in enumerate(references):
                idle = np.zeros(1, np.float32)
                ticks = [reference.step(action) for action in (actions[agent], idle, idle)]
                assert_same(observations[agent], ticks[-1][0])
                assert rewards[agent] == pytest.approx(sum(float(t[1]) for t in ticks), abs=1e-12)
        for bad in (np.inf, np.nan):
            with pytest.raises(tickwire.InvalidRequest, match="not a finite number"):
                envs.step(np.full((3, 1), bad))


@pytest.mark.parametrize(
    "idling",
    [
        {"act_between_decisions": False},
        {"decision_step": 1},
        {"clock": "academy"},
        {"action_delay": 1},
    ],
)
def test_idle_ticks_are_refused_without_an_idle_action(hosting, idling):
    with pytest.raises(tickwire.InvalidRequest, match="--allow MountainCar-v0=ACTION"):
        tickwire.make("MountainCar-v0", address=hosting, decision_period=2, **idling)


def test_snapshots_are_refused(hosting):
    with tickwire.make("Acrobot-v1", address=hosting) as env:
        env.reset()
        with pytest.raises(tickwire.InvalidRequest, match="Acrobot-v1 has no snapshots"):
            env.snapshot()


def test_a_dead_worker_loses_the_session_and_says_so(start_server):
    server = start_server("--allow", "Acrobot-v1")
    with tickwire.make("Acrobot-v1", address=server.address) as env:
        env.reset()
        server.workers()[0].kill()
        with pytest.raises(tickwire.SessionLost, match="cannot be rebuilt"):
            env.step(0)


@pytest.mark.parametrize("env_id", ["Acrobot-v1", "os:Acrobot-v1", "../roms/pong"])
def test_a_client_can_name_only_the_catalogue(address, env_id):
    with pytest.raises(tickwire.InvalidRequest, match="unknown environment"):
        tickwire.make(env_id, address=address)


@pytest.mark.parametrize(
    ("allow", "cause"),
    [
        ("Acrobat-v1", "Acrobot"),
        ("Acrobot-v1=7", "idle action 7 is not in Discrete"),
        ("Acrobot-v1=rest", "not a number"),
        ("Acrobot-v1=[1,", "not a number"),
    ],
)
def test_what_cannot_be_hosted_is_refused_at_start(allow, cause):
    with pytest.raises(tickwire.InvalidRequest, match=cause):
        tickwire.LocalServer(allow=[allow])


def test_reset_options_reach_the_environment(hosting):
    options = {"x_init": 0.25, "y_init": 0.5}
    with tickwire.make("Pendulum-v1", address=hosting) as env:
        ours = env.reset(seed=2, options=options)[0]
    assert_same(ours, gymnasium.make("Pendulum-v1").reset(seed=2, options=options)[0])


def test_reset_options_that_the_environment_rejects_lose_no_session(hosting):
    with tickwire.make("Acrobot-v1", address=hosting) as env:
        with pytest.raises(tickwire.PartlyApplied, match=r"raised ValueError.*Lower bound"):
            env.reset(options={"low": 1, "high": 0})
        assert_same(env.reset(seed=1)[0], gymnasium.make("Acrobot-v1").reset(seed=1)[0])
