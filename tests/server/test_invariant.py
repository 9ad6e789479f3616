"""A trajectory depends on the options, the seed and the actions, and on nothing else."""

import numpy as np
import pytest

import tickwire
from tests.reference import digest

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
        trace.append(digest(*(values[agent] for values in (*arrays, *info.values()))))
    return trace


@pytest.mark.parametrize("env_id", CASES)
def test_batch_workers_servers_and_wire_change_nothing(address, start_server, env_id):
    one, three = (start_server("--workers", count).address for count in (1, 3))
    setups = [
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
