"""The requests that change agents: each as the engine's command, and the response to its result."""

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine import commands
from tickwire_engine.checks import MAX_PERIOD
from tickwire_engine.rows import Rows
from tickwire_server.limits import check_rollout_size
from tickwire_server.refusal import invalid
from tickwire_server.sessions import requests
from tickwire_server.sessions.description import timing

# JavaScript's numbers hold such a seed exactly, with any agent's number added.
DRAWN_SEED_BITS = 52


class Asked(NamedTuple):
    """A request, with what a function below needs to know of its session."""

    request: Any
    rows: Rows
    agents: np.ndarray  # the same ones, as numbers
    session: Any
    drawn_seed: int | None  # in a replay, the seed that the server drew the first time


class Change(NamedTuple):
    """What a request asks of the engine, and how to answer it."""

    command: Any
    respond: Callable[[Any], Any]  # from the command's result, the response without its outcome
    replaces_stacks: bool = True
    reply_bytes: int = 0  # the most, if that could be more than the session has reserved
    drawn_seed: int | None = None


def _reset(asked: Asked) -> Change:
    request, rows, agents, session, drawn = asked
    worlds = agents // session.spec.description.players
    seeds = requests.seeds_of(request, worlds)
    if (unseeded := ~session.started[rows] & np.equal(seeds, None)).any():  # type: ignore[call-overload]
        drawn = secrets.randbits(DRAWN_SEED_BITS) if drawn is None else drawn
        seeds[unseeded] = worlds[unseeded].astype(object) + drawn
    command = commands.Reset(rows, seeds, requests.reset_options_of(request))
    return Change(command, lambda _: pb.ResetResponse(drawn_seed=drawn), drawn_seed=drawn)


def _step(asked: Asked) -> Change:
    request, rows, agents, session, _ = asked
    actions = requests.actions_of(request, len(agents))
    periods, delays = _periods_and_delays(request, len(agents))
    size = 0
    if session.spec.options.tick_rewards:
        size = len(agents) * session.outcome_bytes(_longest_period(asked, periods))
    command = commands.Step(rows, actions, periods, delays)
    return Change(command, lambda _: pb.StepResponse(), request.replace_stacks, size)


def _rollout(asked: Asked) -> Change:
    request, rows, agents, session, _ = asked
    steps, count, most_agents = request.steps, len(agents), session.spec.game.spec.max_agents
    check_rollout_size(steps, count, 1, most_agents)
    actions = requests.actions_of(request, count, steps)
    periods, delays = _periods_and_delays(request, steps * count)
    longest = _longest_period(asked, periods)
    usual = longest if periods is None else min(longest, float(periods.mean()))
    check_rollout_size(steps, count, usual, most_agents)
    return Change(
        commands.Rollout(rows, actions, periods, delays),
        lambda outcome: pb.RolloutResponse(steps=len(outcome.rewards) // count),
        request.replace_stacks,
        steps * count * session.outcome_bytes(longest),
    )


def _set_periods(asked: Asked) -> Change:
    request, rows, agents, session, _ = asked
    command = commands.SetPeriods(rows, requests.ticks_of(request.periods, len(agents), "periods"))
    return Change(command, lambda _: pb.SetPeriodsResponse(timing=timing(session.batch.timing)))


def _restore(asked: Asked) -> Change:
    request, rows, agents, session, _ = asked

    def respond(_: Any) -> pb.RestoreResponse:
        settings = session.batch.timing
        return pb.RestoreResponse(periods=settings.period[rows].tolist(), timing=timing(settings))

    if not request.assign:
        snapshots = requests.snapshots_of(request, len(agents), session.spec.description.players)
        return Change(commands.Restore(rows, snapshots), respond)
    if request.snapshots:
        raise invalid("both snapshots and assign are set; use one of them")
    return Change(commands.Set(rows, requests.attributes_of(request.assign)), respond)


def _periods_and_delays(request: Any, count: int) -> tuple[np.ndarray | None, np.ndarray | None]:
    return (
        requests.ticks_of(request.periods, count, "periods") if request.periods else None,
        requests.ticks_of(request.delays, count, "delays") if request.delays else None,
    )


def _longest_period(asked: Asked, periods: np.ndarray | None) -> int:
    """For the limits. A period that is out of range is the engine's to refuse."""
    periods = asked.session.batch.timing.period_max[asked.rows] if periods is None else periods
    return longest if 1 <= (longest := int(periods.max())) <= MAX_PERIOD else 1


CHANGES: dict[str, Callable[[Asked], Change]] = {
    "reset": _reset,
    "step": _step,
    "rollout": _rollout,
    "set_periods": _set_periods,
    "restore": _restore,
}
"""By the name that PlayRequest gives each. The journal records every request in this table."""
