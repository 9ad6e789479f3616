"""What makes a command valid. Each function raises InvalidRequest, or returns what C may be given.

A batch applies these to every command. A client applies them first where a late refusal would come
too late: when a batch is spread over sessions, or its requests are pipelined.
"""

from collections.abc import Sized
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from tickwire_engine import spaces
from tickwire_engine.errors import InvalidRequest, NotReady
from tickwire_engine.rows import all_true

MAX_PERIOD = 1000
MAX_DELAY = 1000


def actions(given: np.ndarray, space: Space[Any], agents: int) -> np.ndarray:
    """One action of the space for each agent. Those of `Discrete(n)` become int32."""
    if given.shape != (shape := (agents, *(space.shape or ()))):
        raise InvalidRequest(
            f"got actions of shape {given.shape} for {agents} agent(s); "
            f"send one action for each, in shape {shape}"
        )
    if not isinstance(space, Discrete):
        return _records(given, space) if spaces.is_nested(space) else _arrays(given, space)
    first = int(space.start)
    last = first + int(space.n) - 1
    if given.dtype.kind not in "iu":
        raise InvalidRequest(
            f"actions of type {given.dtype} are not whole numbers; use {first} to {last}"
        )
    if (outside := _first_outside(given, first, last)) is not None:
        raise InvalidRequest(f"action {outside} is out of range; use {first} to {last}")
    return given.astype(np.int32 if not first and last < 2**31 else np.int64)


def _records(given: np.ndarray, space: Space[Any]) -> np.ndarray:
    leaves, fields = spaces.leaves(space), spaces.fields(given)
    if len(fields) != len(leaves):
        raise InvalidRequest(
            f"got actions of {len(fields) or 1} part(s), and the space has {len(leaves)}; "
            "send a record with a field for each leaf"
        )
    each = zip(fields, leaves, strict=True)
    return spaces.to_records([actions(field, leaf, len(given)) for field, leaf in each], 1)


def _arrays(given: np.ndarray, space: Space[Any]) -> np.ndarray:
    dtype, kind = np.dtype(space.dtype), given.dtype.kind
    if kind not in "bfiu":
        raise InvalidRequest(f"actions of type {given.dtype} are not numbers; send numbers")
    if not all_true(finite := np.isfinite(given)):
        bad = given[~finite][0]
        raise InvalidRequest(f"action {bad} is not a finite number; check what computed it")
    if dtype.kind == "f":  # floats keep their precision, as they would in Gymnasium
        return given if kind == "f" and given.itemsize <= 8 else given.astype(np.float64)
    with np.errstate(invalid="ignore"):
        whole = given.astype(dtype)
    if len(bad := given[whole != given]):
        raise InvalidRequest(f"action {bad[0]} does not fit the space's type; send {dtype} values")
    # Values outside a Box are the environment's business, as in Gymnasium.
    low, high = spaces.bounds(space)
    if not isinstance(space, Box) and len(bad := whole[(whole < low) | (whole > high)]):
        raise InvalidRequest(f"action {bad[0]} is out of range; the space is {space}")
    return whole


def rollout_actions(given: np.ndarray, space: Space[Any], agents: int) -> np.ndarray:
    one_step = (agents, *(space.shape or ()))
    if given.shape[1:] != one_step or not len(given):
        raise InvalidRequest(
            f"got actions of shape {given.shape} for a rollout of {agents} agent(s); "
            f"give one or more steps on the first axis, each of shape {one_step}"
        )
    flat = given.reshape(len(given) * agents, *one_step[1:])
    return actions(flat, space, len(flat)).reshape(given.shape)


def periods(given: np.ndarray, agents: int, clock: str) -> np.ndarray:
    if clock == "academy":
        raise InvalidRequest(
            "the period cannot change under clock='academy'; use clock='episode' to vary it"
        )
    return _ticks("period", given, agents, 1, MAX_PERIOD)


def delays(given: np.ndarray, agents: int, no_idle_action: str = "") -> np.ndarray:
    ticks = _ticks("delay", given, agents, 0, MAX_DELAY)
    if no_idle_action and ticks.any():
        raise InvalidRequest(f"a delay needs idle ticks, and {no_idle_action}")
    return ticks


def _ticks(name: str, given: np.ndarray, agents: int, least: int, most: int) -> np.ndarray:
    """An int32 for each agent, from one value for all or one for each."""
    if given.ndim != 1 or len(given) not in (1, agents):
        raise InvalidRequest(
            f"got {given.size} {name}s for {agents} agent(s); give one, or one for each"
        )
    if given.dtype.kind not in "iu":
        raise InvalidRequest(f"{name}s of type {given.dtype} are not whole numbers of ticks")
    if (bad := _first_outside(given, least, most)) is not None:
        raise InvalidRequest(f"{name} {bad} is out of range; use {least} to {most}")
    return given.astype(np.int32).repeat(agents // len(given))


def offsets(lengths: np.ndarray, decision_steps: np.ndarray) -> None:
    """Each agent's `decision_step` must lie within its period."""
    lengths, decision_steps = np.broadcast_arrays(lengths, decision_steps)
    if len(bad := np.flatnonzero(decision_steps >= lengths)):
        step, period = decision_steps[bad[0]], lengths[bad[0]]
        raise InvalidRequest(
            f"decision_step={step} must be below decision_period={period}; "
            f"use 0 to {period - 1}, or a period above {step}"
        )


def agents(named: np.ndarray, count: int) -> np.ndarray:
    """Distinct agents of a batch of `count`, as intp."""
    if named.ndim != 1 or not len(named) or named.dtype.kind not in "iu":
        raise InvalidRequest('env_ids must be a list of agents, such as [0, 2] or info["env_id"]')
    if (bad := _first_outside(named, 0, count - 1)) is not None:
        raise InvalidRequest(f"there is no agent {bad}; use 0 to {count - 1}")
    named = named.astype(np.intp)
    if len(set(named.tolist())) != len(named):
        twice = np.flatnonzero(np.bincount(named) > 1)[0]
        raise InvalidRequest(f"agent {twice} is named twice; name each agent at most once")
    return named


def fills_worlds(env_id: str, count: int, players: int) -> None:
    if count % players:
        raise InvalidRequest(
            f"{env_id} has {players} players in each world, and {count} agent(s) leave a seat "
            f"empty; use make_vec with num_envs a multiple of {players}, or tickwire.pettingzoo, "
            "or take one seat on a server with world='NAME'"
        )


def whole_worlds(named: np.ndarray, players: int) -> None:
    """All the players of a world must be named together, in their order."""
    firsts = named[::players] // players * players
    wanted = (firsts[:, None] + np.arange(players)).ravel()
    if len(wanted) != len(named) or (wanted != named).any():
        wrong = np.flatnonzero(wanted[: len(named)] != named)
        first = firsts[wrong[0] // players if len(wrong) else -1]
        raise InvalidRequest(
            f"agents {first} to {first + players - 1} are the players of one world; "
            "name them all, in that order"
        )


def snapshots(given: Sized, count: int, players: int = 1) -> None:
    if players > 1 and len(given) not in (players, count):
        raise InvalidRequest(
            f"got {len(given)} snapshots for {count} agents; "
            f"give the {players} of one world, or one for each agent"
        )
    if len(given) not in (players, count):
        raise InvalidRequest(
            f"got {len(given)} snapshots for {count} agent(s); give one, or one for each"
        )


def not_reset(agent: int) -> NotReady:
    return NotReady(f"agent {agent} has not been reset; call reset first")


def has_ended(agent: int) -> NotReady:
    return NotReady(f"agent {agent}'s episode has ended; reset it, or turn on autoreset")


def _first_outside(values: np.ndarray, low: int, high: int) -> int | None:
    if len(values) <= 64:  # numpy's reductions cost more than a short list's
        listed = values.tolist()
        inside = low <= min(listed) and max(listed) <= high
    else:
        inside = low <= values.min() and values.max() <= high
    return None if inside else int(values[(values < low) | (values > high)][0])
