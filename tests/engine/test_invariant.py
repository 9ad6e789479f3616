"""A trajectory depends on the options, the seed and the actions, and on nothing else."""

import functools

import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.engine.decision.test_requester import seeds, timings, ways
from tests.reference import TickByTick, assert_follows, atari, digest, play_batch
from tests.servers import Server

STEPS, SEED = 60, 1000
CASES = {
    "Breakout-v0": {"preset": "dqn", "decision_period_max": 6, "max_episode_ticks": 150},
    "Seaquest-v0": {"stack": 3, "stack_over": "ticks", "screen_size": 42, "max_episode_ticks": 70},
    "CartPole-v1": {"decision_period": 1, "decision_period_max": 3, "stack": 2},
}


def own_trace(envs, agent):
    """The steps of one agent, which gets the same seed and actions wherever it stands."""
    choices = envs.single_action_space.n
    own = np.random.default_rng(0).integers(choices, size=STEPS)
    others = np.random.default_rng(agent).integers(choices, size=(STEPS, envs.num_envs))
    others[:, agent] = own
    trace = [digest(envs.reset(seed=SEED - agent)[0][agent])]
    for actions in others:
        *arrays, info = envs.step(actions)
        own_info = {key: values[agent] for key, values in info.items()}
        trace.append(digest(*(values[agent] for values in arrays), own_info))
    return trace


@pytest.mark.parametrize("env_id", CASES)
def test_batch_workers_servers_and_wire_change_nothing(address, start_server, env_id):
    one, three = (start_server("--workers", count).address for count in (1, 3))
    setups = [
        (1, 0, None, "full"),
        (16, 7, None, "full"),
        (1, 0, one, "full"),
        (16, 5, one, "newest"),
        (16, 13, three, "delta"),
        (4, 2, three, "full"),
        (5, 3, [one, three, address], "delta"),
    ]
    if env_id == "CartPole-v1":
        setups += [(100, 64, one, "delta"), (13_000, 999, three, "newest")]
    traces = []
    for agents, agent, where, wire in setups:
        with tickwire.make_vec(env_id, agents, address=where, wire=wire, **CASES[env_id]) as envs:
            traces.append(own_trace(envs, agent))
    assert len(set(traces[0])) > STEPS / 2
    assert all(trace == traces[0] for trace in traces)


@pytest.fixture(scope="module")
def servers_by_threads():
    servers = {threads: Server("--workers", threads) for threads in (1, 2, 7)}
    yield servers
    for server in servers.values():
        server.stop()


@settings(max_examples=15)
@given(
    st.sampled_from(["CartPole-v1", "ALE/Breakout-v5", "ALE/Qbert-v5"]),
    timings(),
    ways,
    seeds,
    st.integers(2, 12),
    st.sampled_from(["NextStep", "SameStep"]),
)
def test_any_threads_give_the_same_bytes_in_process_and_over_grpc(
    servers_by_threads, env_id, timing, way, seed, agents, mode
):
    options = timing | way | {"autoreset_mode": mode}
    if env_id != "CartPole-v1":
        options |= {"observation": "grayscale", "screen_size": 42, "max_pool": seed % 2 == 0}

    def trace(**where):
        with tickwire.make_vec(env_id, agents, **options, **where) as envs:
            return [digest(*envs.reset(seed=seed)), *play_batch(envs, 25)]

    expected = trace(num_threads=1)
    for threads, server in servers_by_threads.items():
        assert trace(num_threads=threads) == expected
        assert trace(address=server.address) == expected


def around(*sizes):
    return sorted({size + more for size in sizes for more in (0, 1)})


def spread_over(agents):
    """The agents at either end, and those where two workers' blocks or two slices would meet."""
    edges = {0, 1023, 1024, 32_767, 32_768, agents // 2 - 1, agents // 2, agents - 1}
    return [agent for agent in edges if 0 <= agent < agents]


# The sizes at which the client, the wire, the placement, the slices or the physics change ways.
@pytest.mark.parametrize("agents", [*around(1, 32, 64, 255, 1024, 4096, 8192), 65_538])
@settings(max_examples=2)
@given(timings(), ways, seeds)
def test_cartpole_equals_gymnasium_on_both_sides_of_every_size(address, agents, timing, way, seed):
    twins = {agent: TickByTick(CartPoleEnv(), **timing) for agent in spread_over(agents)}
    with tickwire.make_vec("CartPole-v1", agents, address=address, **timing, **way) as envs:
        assert_follows(envs, twins, seed, 15, delays=True)


@functools.cache
def skiing(_number):
    settings = {"frameskip": 1, "repeat_action_probability": 0.0, "obs_type": "grayscale"}
    return atari("Skiing", **settings).unwrapped


@pytest.mark.parametrize("agents", around(1, 8, 32, 64, 255, 256))
def test_atari_equals_gymnasium_on_both_sides_of_every_size(address, agents):
    timing = {"decision_period": 4, "max_episode_ticks": 14, "stack": 4, "action_delay": agents % 3}
    timing |= {"max_pool": True, "screen_size": (84, 84)}
    twins = {agent: TickByTick(skiing(i), **timing) for i, agent in enumerate({0, agents - 1})}
    options = {"address": address, "observation": "grayscale", **timing}
    with tickwire.make_vec("Skiing-v4", agents, **options) as envs:
        assert_follows(envs, twins, agents, 7)


def test_two_clients_on_one_server_leave_each_other_alone(address):
    options = {"address": address, "max_episode_ticks": 100}
    with tickwire.make("Pong-v0", **options) as one, tickwire.make("Pong-v0", **options) as other:
        one.reset(seed=1)
        alone = [digest(*one.step(2)) for _ in range(20)]
        one.reset(seed=1)
        together = []
        for step in range(20):
            other.reset(seed=step)
            other.step(3)
            together.append(digest(*one.step(2)))
    assert together == alone
