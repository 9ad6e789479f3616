"""Asks a server about every condition, so that a mistake shows before any trial runs."""

from typing import Any

import gymnasium
import numpy as np

import tickwire
from tickwire.sweep._sweep import Plan, Sweep
from tickwire.sweep._trial import Hosting, Result

_ENDLESS = 10**9


def check(
    plan: Plan, connection: dict[str, Any]
) -> tuple[Hosting, list[dict[str, Any] | None], list[Result | None]]:
    """How to host the sweep, and for each condition its effective options or its refusal.

    One refused condition does not stop the others. If all are refused, this raises.
    """
    hosting = Hosting(connection, _allowances(plan.sweep, private=not connection.get("address")))
    with hosting.open() as arguments:
        effective: list[dict[str, Any] | None] = []
        refusals: list[Result | None] = []
        for condition in plan.conditions:
            try:
                effective.append(_try(plan, condition, arguments))
                refusals.append(None)
            except tickwire.InvalidRequest as error:
                # The server's advice is for an operator, which here the sweep is.
                ours = hosting.allow and "--allow" in str(error)
                advice = " (in a sweep: --idle-action ACTION)" if ours else ""
                effective.append(None)
                refusals.append(Result(error=f"{error}{advice}"))
    if refusals[0] and all(refusals):
        raise tickwire.InvalidRequest(refusals[0].error)
    return hosting, effective, refusals


def _allowances(sweep: Sweep, private: bool) -> tuple[str, ...]:
    # A mistyped id is left to the server, which knows the nearest right ones.
    if private and (sweep.env in gymnasium.registry or ":" in sweep.env):
        if sweep.idle_action is None:
            return (sweep.env,)
        return (f"{sweep.env}={np.ravel(sweep.idle_action).tolist()}",)
    if sweep.idle_action is not None:
        raise tickwire.InvalidRequest(
            f"idle_action={sweep.idle_action!r} is only for a Gymnasium environment that the "
            "sweep's private server hosts; leave it out"
        )
    return ()


def _try(plan: Plan, condition: dict[str, Any], connection: dict[str, Any]) -> dict[str, Any]:
    with tickwire.make(plan.env_id, **plan.options_of(condition), **connection) as env:
        if env.options["max_episode_ticks"] >= _ENDLESS:
            raise tickwire.InvalidRequest(
                f"{env.env_id} has no time limit, so an evaluation might never end; set the "
                "option max_episode_ticks"
            )
        plan.method(condition).check(env, plan.settings_of(condition))
    return dict(env.options)
