"""Tries every condition once, so that a mistake shows before any trial runs."""

import copy
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import tickwire
from tickwire.sweep._digests import digest_of
from tickwire.sweep._plan import Plan
from tickwire.sweep._trial import Result

_ENDLESS = 10**9
_PROBE_TICKS = 200


class Preflight(NamedTuple):
    """What `check` found. The lists have an entry for each condition."""

    options: list[dict[str, Any] | None]
    refusals: list[Result | None]
    # A digest of how each environment plays, for `Inputs`.
    behaviours: dict[str, str]


def check(plan: Plan, connection: dict[str, Any]) -> Preflight:
    """One refused condition does not stop the others, unless an environment has no other."""
    found = Preflight([], [], {})
    probed = set()
    for condition in plan.conditions:
        try:
            with _make(plan, condition, connection) as env:
                _check_condition(plan, condition, env)
                if (name := plan.env(condition)) not in probed:
                    probed.add(name)
                    with _make(plan, condition, connection) as twin:
                        # An environment that ignores its seed has no behaviour to compare.
                        if (behaviour := _behaviour(env)) == _behaviour(twin):
                            found.behaviours[f"the behaviour of {name}"] = behaviour
                found.options.append(dict(env.options))
                found.refusals.append(None)
        except tickwire.InvalidRequest as error:
            found.options.append(None)
            found.refusals.append(Result(error=str(error)))
    for name in plan.envs:
        pairs = zip(found.refusals, plan.conditions, strict=True)
        own = [refusal for refusal, condition in pairs if plan.env(condition) == name]
        if own[0] and all(own):
            raise tickwire.InvalidRequest(f"{name}: " * (len(plan.envs) > 1) + own[0].error)
    return found


def _make(plan: Plan, condition: dict[str, Any], connection: dict[str, Any]) -> tickwire.Env:
    if (env_id := plan.env(condition)).startswith("atari/"):
        raise tickwire.InvalidRequest(
            f"{env_id} is for several players, and a sweep scores one; use an id such as "
            "ALE/Pong-v5, or see examples/pong_timing.py for a study of two players"
        )
    return tickwire.make(**plan.arguments(condition, connection))


def _check_condition(plan: Plan, condition: dict[str, Any], env: tickwire.Env) -> None:
    plan.settings_of(condition)
    limits = [env.options["max_episode_ticks"], env.options.get("max_episode_steps")]
    if min(filter(None, limits), default=_ENDLESS) >= _ENDLESS:
        raise tickwire.InvalidRequest(
            f"{env.env_id} has no time limit, so an evaluation might never end; set the "
            "option max_episode_ticks"
        )
    plan.method(condition).check(env)


def _behaviour(env: tickwire.Env) -> str:
    """A digest of a short seeded game. It shows a change to code that only a server has."""
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    observation, _ = env.reset(seed=0)
    seen, ticks = [], 0
    while ticks < _PROBE_TICKS:
        numbers = np.asarray(gymnasium.spaces.flatten(env.observation_space, observation))
        observation, reward, terminated, truncated, info = env.step(actions.sample())
        seen.append((digest_of(numbers.tobytes()), float(reward)))
        ticks += max(1, info["ticks"])
        if terminated or truncated:
            observation, _ = env.reset()
    return digest_of(repr(seen).encode())
