"""Asks a server about every condition, so that a mistake shows before any trial runs."""

from typing import Any

import gymnasium
import numpy as np

import tickwire
from tickwire.sweep._plan import Plan
from tickwire.sweep._trial import Result, TrialServer

_ENDLESS = 10**9


def check(
    plan: Plan, connection: dict[str, Any]
) -> tuple[TrialServer, list[dict[str, Any] | None], list[Result | None]]:
    """How to host the sweep, and for each condition its effective options or its refusal.

    One refused condition does not stop the others. If all those of an environment are
    refused, this raises.
    """
    server = TrialServer(connection, _allowances(plan, private=not connection.get("address")))
    with server.open() as arguments:
        effective: list[dict[str, Any] | None] = []
        refusals: list[Result | None] = []
        for condition in plan.conditions:
            try:
                effective.append(_try(plan, condition, arguments))
                refusals.append(None)
            except tickwire.InvalidRequest as error:
                # The server's advice is for an operator, which here the sweep is.
                ours = server.allow and "--allow" in str(error)
                advice = " (in a sweep: --idle-action ACTION)" if ours else ""
                effective.append(None)
                refusals.append(Result(error=f"{error}{advice}"))
    for env in plan.envs:
        own = [r for r, c in zip(refusals, plan.conditions, strict=True) if plan.env(c) == env]
        if own[0] and all(own):
            raise tickwire.InvalidRequest(f"{env}: " * (len(plan.envs) > 1) + own[0].error)
    return server, effective, refusals


def _allowances(plan: Plan, private: bool) -> tuple[str, ...]:
    # A mistyped id is left to the server, which knows the nearest right ones.
    hosted = [env for env in plan.envs if private and (env in gymnasium.registry or ":" in env)]
    idle_action = plan.sweep.idle_action
    if idle_action is None:
        return tuple(hosted)
    if not hosted:
        raise tickwire.InvalidRequest(
            f"idle_action={idle_action!r} is only for a Gymnasium environment that the "
            "sweep's private server hosts; leave it out"
        )
    return tuple(f"{env}={np.ravel(idle_action).tolist()}" for env in hosted)


def _try(plan: Plan, condition: dict[str, Any], connection: dict[str, Any]) -> dict[str, Any]:
    plan.settings_of(condition)
    with tickwire.make(plan.env_id(condition), **plan.options_of(condition), **connection) as env:
        limits = [env.options["max_episode_ticks"], env.options.get("max_episode_steps")]
        if min(filter(None, limits)) >= _ENDLESS:
            raise tickwire.InvalidRequest(
                f"{env.env_id} has no time limit, so an evaluation might never end; set the "
                "option max_episode_ticks"
            )
        plan.method(condition).check(env)
    return dict(env.options)
