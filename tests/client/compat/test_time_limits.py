"""Gymnasium's `TimeLimit`, in each way that a script can ask for it."""

import copy

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

import tickwire

pytestmark = [pytest.mark.both_ways, pytest.mark.filterwarnings("ignore:.*out of date")]


def balance(env, most=240, **named):
    """The steps of an episode that never falls, or None if it outlasts `most`."""
    observation, _ = env.reset(seed=0)
    for steps in range(1, most + 1):
        action = int(observation @ [0.1, 0.3, 3, 1] > 0)
        observation, _, terminated, truncated, _ = env.step(action, **named)
        assert not terminated
        if truncated:
            return steps
    return None


@pytest.mark.parametrize("limit", [None, 230, 200, 30, -1])
def test_max_episode_steps_replaces_the_ids_limit(make, limit):
    ours, theirs = (each("CartPole-v0", max_episode_steps=limit) for each in (make, gymnasium.make))
    assert balance(ours) == balance(theirs) == ours.spec.max_episode_steps


@pytest.mark.parametrize("limit", [199, 200, 201])
def test_it_counts_steps_of_any_length(make, limit):
    assert balance(make("CartPole-v0", max_episode_steps=limit), period=2) == limit


@pytest.mark.parametrize(
    ("registered", "given", "steps"),
    [(None, None, 200), (None, 230, 230), (220, None, 220), (220, 30, 30)],
)
@pytest.mark.parametrize("through_helper", [False, True])
def test_gymnasium_makes_limit_replaces_the_ids(
    address, closing, monkeypatch, through_helper, registered, given, steps
):
    entry_point = (lambda **named: tickwire.make(**named)) if through_helper else "tickwire:Env"
    named = {"env_id": "CartPole-v0", "address": address}
    spec = EnvSpec("Mine-v0", entry_point, max_episode_steps=registered, kwargs=named)
    monkeypatch.setitem(gymnasium.registry, "Mine-v0", spec)
    env = closing(gymnasium.make("Mine-v0", max_episode_steps=given))
    for each in (closing(copy.deepcopy(env)), env, closing(env.spec.make())):
        assert balance(each) == each.spec.max_episode_steps == steps


def test_the_one_id_takes_gymnasium_makes_limit(address, closing):
    named = {"env_id": "CartPole-v0", "address": address, "max_episode_steps": 230}
    assert balance(closing(gymnasium.make("Tickwire/Env-v0", **named))) == 230


@pytest.mark.parametrize("limit", [None, 50])
def test_unwrapped_has_no_limit(make, closing, limit):
    ours, theirs = (each("CartPole-v0", max_episode_steps=limit) for each in (make, gymnasium.make))
    for wrap in (
        lambda env: env.unwrapped,
        lambda env: TimeLimit(env.unwrapped, 230),
        lambda env: TimeLimit(env, 230),
        lambda env: closing(copy.deepcopy(env.unwrapped)),
        lambda env: closing(env.unwrapped.spec.make()),
    ):
        assert balance(wrap(ours)) == balance(wrap(theirs))
    assert ours.unwrapped is ours.unwrapped.unwrapped


def test_one_agent_of_a_batch_has_no_limit_when_unwrapped(make_vec):
    ours, theirs = (
        each("CartPole-v0", 2, "sync").envs[1] for each in (make_vec, gymnasium.make_vec)
    )
    assert balance(ours.unwrapped) is balance(theirs.unwrapped) is None
    assert balance(ours) == balance(theirs) == 200


@pytest.mark.parametrize("maker", [tickwire.make, gymnasium.make])
def test_another_environments_limit_is_replaced_in_the_same_ways(closing, maker):
    for env in (
        maker("MountainCar-v0", max_episode_steps=230),
        TimeLimit(maker("MountainCar-v0").unwrapped, 230),
    ):
        closing(env).reset(seed=0)
        assert [env.step(1)[3] for _ in range(230)] == [False] * 229 + [True]


def test_a_snapshot_beyond_the_limit_goes_on_without_it(make):
    env, other = make("CartPole-v0"), make("CartPole-v0")
    assert balance(env.unwrapped, 205) is None
    other.restore(env.snapshot())
    assert not other.step(0)[3]
    assert balance(other) == 200


def test_ataris_own_limit_stays_in_unwrapped(pair):
    for env in pair("ALE/Pong-v5", max_episode_steps=2, max_num_frames_per_episode=16):
        env.unwrapped.reset()
        assert [env.unwrapped.step(0)[3] for _ in range(4)] == [False, False, False, True]


def test_a_specs_limit_in_steps_keeps_the_limit_on_ticks(make, make_vec, closing):
    spec = make("CartPole-v0", decision_period=2).spec
    assert spec.max_episode_steps == 100
    assert balance(closing(tickwire.make(spec)), period=1) == 200
    assert balance(closing(tickwire.make(spec, max_episode_steps=100)), period=1) == 100
    assert balance(closing(spec.make(max_episode_steps=110))) == 110
