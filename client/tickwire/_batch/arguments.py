"""From what a caller passes to checked arrays, and from those into requests.

The checks raise ValueError or InvalidRequest.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.tensor import pack
from tickwire.v1.tensor_pb2 import Space
from tickwire_engine import checks
from tickwire_engine.errors import InvalidRequest

_FEW_ACTIONS = 32  # up to here, a list is quicker to fill than a tensor
_SEED_LIMIT = 10**1000 - 2**31  # with room to count up through a batch
_BYTES = bytes | bytearray | memoryview


def agents(env_ids: Any, count: int) -> np.ndarray:
    named = np.array(env_ids)
    if named.ndim != 1 or not len(named) or named.dtype.kind not in "iu":
        raise ValueError('env_ids must be a list of agents, such as [0, 2] or info["env_id"]')
    checks.check_agents(named := named.astype(np.intp, copy=False), count)
    return named


def delays(given: Any, count: int) -> np.ndarray:
    checks.check_delays(ticks := np.atleast_1d(given), count)
    return ticks


def seeds(given: Any, count: int) -> int | np.ndarray | None:
    """One seed to count up from through the whole batch, or an int or None for each of `count`."""

    def checked(seed: Any) -> int:
        if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
            raise InvalidRequest(f"seed={seed!r} must be a whole number, or None")
        if not 0 <= int(seed) < _SEED_LIMIT:
            raise InvalidRequest("the seed is out of range; use 0 or more, up to 1,000 digits")
        return int(seed)

    if not isinstance(given, list | tuple | range | np.ndarray):
        return None if given is None else checked(given)
    if len(given) != count:
        raise InvalidRequest(f"got {len(given)} seeds for {count} agent(s); give one for each")
    return np.array([None if seed is None else checked(seed) for seed in given], object)


def snapshots(given: Any, count: int) -> np.ndarray:
    each = [given] if isinstance(given, _BYTES) else given
    if not isinstance(each, list | tuple) or not all(isinstance(one, _BYTES) for one in each):
        raise InvalidRequest("a snapshot is bytes; pass what snapshot() returned")
    if len(each) not in (1, count):
        raise InvalidRequest(
            f"got {len(each)} snapshots for {count} agent(s); give one, or one for each"
        )
    return np.fromiter(map(bytes, each), object, len(each))


def rollout_actions(given: Any, space: Space, count: int) -> np.ndarray:
    actions = np.asarray(given)
    one_step = (count,) if space.discrete else (count, *space.box.shape)
    if actions.shape[1:] != one_step or not len(actions):
        raise ValueError(
            f"got actions of shape {actions.shape} for a rollout of {count} agent(s); "
            f"give one or more steps on the first axis, each of shape {one_step}"
        )
    checks.check_actions(actions.reshape(-1, *one_step[1:]), space, len(actions) * count)
    return actions


def for_each_step(
    name: str, given: Any, shape: tuple[int, int], check: Callable[[Any, int], np.ndarray]
) -> np.ndarray | None:
    """A rollout's periods or delays: one value, or an array of `shape`, (steps, agents)."""
    if given is None:
        return None
    ticks = np.asarray(given)
    if ticks.ndim == 0:
        return check(ticks, 1)
    if ticks.shape not in (shape, shape[:1], (shape[0], 1), (1, shape[1])):
        raise ValueError(
            f"got {name} of shape {ticks.shape} for {shape[0]} step(s) of {shape[1]} agent(s); "
            "give one value, one for each step, or a row for each step with one for each agent"
        )
    ticks = np.broadcast_to(ticks.reshape(len(ticks), -1), shape)
    return check(ticks.ravel(), ticks.size).reshape(shape)


def put_actions(request: Any, actions: np.ndarray, space: Space) -> None:
    if not space.discrete:
        is_exact = actions.dtype in (np.float32, np.float64)
        pack(actions if is_exact else actions.astype(np.float64), request.action_tensor)
    elif actions.size <= _FEW_ACTIONS:
        request.actions.extend(actions.ravel().tolist())
    else:
        pack(actions.astype(np.uint8 if space.discrete <= 256 else np.int32), request.action_tensor)


def put_ticks(field: Any, ticks: np.ndarray | None, at: Any) -> None:
    """Periods or delays: the one value that all share, or those at these positions."""
    if ticks is not None:
        field.extend((ticks if ticks.size == 1 else ticks[at]).ravel().tolist())


def put_seeds(request: pb.ResetRequest, each: Iterable[int | None]) -> None:
    request.seeds.extend(
        pb.Seed(value=seed) if seed is None or seed < 2**64 else pb.Seed(digits=str(seed))
        for seed in each
    )
