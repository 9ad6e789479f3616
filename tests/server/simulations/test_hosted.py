import gymnasium
import numpy as np
import pytest

import tickwire
from tests.reference import assert_plays_like, assert_same


@pytest.fixture(scope="module")
def hosting():
    with tickwire.LocalServer(allow=["Acrobot-v1=1", "MountainCar-v0", "Pendulum-v1=0"]) as server:
        yield server.address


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
        for actions in np.random.default_rng(0).uniform(-2, 2, (30, 3, 1)).astype(dtype):
            observations, rewards, *_ = envs.step(actions)
            for agent, reference in enumerate(references):
                idle = np.zeros(1, np.float32)
                ticks = [reference.step(action) for action in (actions[agent], idle, idle)]
                assert_same(observations[agent], ticks[-1][0])
                assert rewards[agent] == pytest.approx(sum(float(t[1]) for t in ticks), abs=1e-12)
        for bad in (2.5, np.nan):
            with pytest.raises(tickwire.InvalidRequest, match="out of range; clip"):
                envs.step(np.full((3, 1), bad))


@pytest.mark.parametrize(
    "idling", [{"act_between_decisions": False}, {"decision_step": 1}, {"clock": "academy"}]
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
        ("Blackjack-v1", "only a Box"),
    ],
)
def test_what_cannot_be_hosted_is_refused_at_start(allow, cause):
    with pytest.raises(tickwire.InvalidRequest, match=cause):
        tickwire.LocalServer(allow=[allow])
