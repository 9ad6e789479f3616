"""Asks a server about every condition, so that a mistake shows before any trial runs."""

import contextlib
import json
from typing import Any

import gymnasium
import numpy as np

import tickwire
from tickwire.sweep._sweep import Plan
from tickwire.sweep._trial import Hosting, Result


def check(
    plan: Plan, connection: dict[str, Any]
) -> tuple[Hosting, list[dict[str, Any] | None], list[Result | None]]:
    """How to host the sweep, and for each condition its effective options or its refusal.

    One refused condition does not stop the others. If all are refused, this raises.
    """
    sweep = plan.sweep
    hosting = Hosting(connection)
    with contextlib.ExitStack() as servers:
        arguments = servers.enter_context(hosting.open())
        if not connection.get("address") and _needs_allowing(sweep.env, arguments["address"]):
            servers.close()
            idle = "" if sweep.idle_action is None else f"={_as_flag(sweep.idle_action)}"
            hosting = Hosting(connection, (sweep.env + idle,))
            arguments = servers.enter_context(hosting.open())
        elif sweep.idle_action is not None:
            raise tickwire.InvalidRequest(
                f"idle_action={sweep.idle_action!r} is only for a Gymnasium environment that the "
                "sweep's private server hosts; leave it out"
            )
        effective: list[dict[str, Any] | None] = []
        refusals: list[Result | None] = []
        for condition in plan.conditions:
            try:
                effective.append(_try(plan, condition, arguments))
                refusals.append(None)
            except tickwire.InvalidRequest as error:
                effective.append(None)
                refusals.append(Result(error=str(error)))
    if refusals[0] and all(refusals):
        raise tickwire.InvalidRequest(refusals[0].error)
    return hosting, effective, refusals


def _needs_allowing(env_id: str, address: str) -> bool:
    # A mistyped id is left to the server, which knows the nearest right ones.
    known = env_id in gymnasium.registry or ":" in env_id
    return known and env_id not in tickwire.list_environments(env_id, address=address)


def _as_flag(action: Any) -> str:
    return ",".join(map(json.dumps, np.ravel(action).tolist()))


def _try(plan: Plan, condition: dict[str, Any], connection: dict[str, Any]) -> dict[str, Any]:
    with tickwire.make(plan.sweep.env, **plan.options_of(condition), **connection) as env:
        if not env.options.get("max_episode_ticks"):
            raise tickwire.InvalidRequest(
                f"{env.env_id} has no time limit, so an evaluation might never end; set the "
                "option max_episode_ticks"
            )
        method = plan.method(condition)
        if not method.trains:
            method.load(env, np.random.default_rng(0))
        return dict(env.options)
