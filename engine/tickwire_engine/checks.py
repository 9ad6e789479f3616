"""What makes a step valid.

The server applies these to every request. A client applies them first where a late refusal would
come too late: when a batch is spread over servers, or its requests are pipelined.
"""

import numpy as np

from tickwire.v1.tensor import DTYPES
from tickwire.v1.tensor_pb2 import Space

MAX_PERIOD = 1000
MAX_DELAY = 1000


def check_actions(actions: np.ndarray, space: Space, agents: int) -> None:
    """Raises ValueError unless there is one action of the space for each agent."""
    choices = space.discrete
    shape = (agents,) if choices else (agents, *space.box.shape)
    if actions.shape != shape:
        raise ValueError(
            f"got actions of shape {actions.shape} for {agents} agent(s); "
            f"send one action for each, in shape {shape}"
        )
    if not choices:
        if actions.dtype.kind not in "fiu":
            raise ValueError(f"actions of type {actions.dtype} are not numbers; send numbers")
        # Values outside the Box are the environment's business, as in Gymnasium.
        if len(bad := actions[~np.isfinite(actions)]):
            raise ValueError(f"action {bad[0]} is not a finite number; check what computed it")
        if (dtype := DTYPES[space.box.dtype]).kind != "f" and len(
            bad := actions[actions.astype(dtype) != actions]
        ):
            raise ValueError(f"action {bad[0]} does not fit the space's type; send {dtype} values")
    elif actions.dtype.kind not in "iu":
        raise ValueError(
            f"actions of type {actions.dtype} are not whole numbers; use 0 to {choices - 1}"
        )
    elif (outside := first_outside(actions, 0, choices - 1)) is not None:
        raise ValueError(f"action {outside} is out of range; use 0 to {choices - 1}")


def check_periods(periods: np.ndarray, agents: int, *, academy: bool) -> None:
    """Raises ValueError unless these can be the periods of that many agents."""
    if academy:
        raise ValueError(
            "the period cannot change under clock='academy'; use clock='episode' to vary it"
        )
    if periods.ndim != 1 or len(periods) not in (1, agents):
        raise ValueError(
            f"got {periods.size} periods for {agents} agent(s); give one, or one for each"
        )
    if periods.dtype.kind not in "iu":
        raise ValueError(f"periods of type {periods.dtype} are not whole numbers of ticks")
    if (bad := first_outside(periods, 1, MAX_PERIOD)) is not None:
        raise ValueError(f"period {bad} is out of range; use 1 to {MAX_PERIOD}")


def check_delays(delays: np.ndarray, agents: int) -> None:
    """Raises ValueError unless these can be the delays of that many agents."""
    if delays.ndim != 1 or len(delays) not in (1, agents):
        raise ValueError(
            f"got {delays.size} delays for {agents} agent(s); give one, or one for each"
        )
    if delays.dtype.kind not in "iu":
        raise ValueError(f"delays of type {delays.dtype} are not whole numbers of ticks")
    if (bad := first_outside(delays, 0, MAX_DELAY)) is not None:
        raise ValueError(f"delay {bad} is out of range; use 0 to {MAX_DELAY}")


def check_offsets(periods: np.ndarray, decision_steps: np.ndarray) -> None:
    """Raises ValueError unless each agent's `decision_step` lies within its period."""
    periods, decision_steps = np.broadcast_arrays(periods, decision_steps)
    if len(bad := np.flatnonzero(decision_steps >= periods)):
        step, period = decision_steps[bad[0]], periods[bad[0]]
        raise ValueError(
            f"decision_step={step} must be below decision_period={period}; "
            f"use 0 to {period - 1}, or a period above {step}"
        )


def check_agents(agents: np.ndarray, count: int) -> None:
    """Raises ValueError unless these are distinct agents of a batch of `count`."""
    if (bad := first_outside(agents, 0, count - 1)) is not None:
        raise ValueError(f"there is no agent {bad}; use 0 to {count - 1}")
    if len(set(agents.tolist())) != len(agents):
        twice = np.flatnonzero(np.bincount(agents) > 1)[0]
        raise ValueError(f"agent {twice} is named twice; name each agent at most once")


def not_reset(agent: int) -> str:
    return f"agent {agent} has not been reset; call reset first"


def has_ended(agent: int) -> str:
    return f"agent {agent}'s episode has ended; reset it, or turn on autoreset"


def first_outside(values: np.ndarray, low: int, high: int) -> int | None:
    if len(values) <= 32:  # numpy's reductions cost more than a short list's
        listed = values.tolist()
        inside = low <= min(listed) and max(listed) <= high
    else:
        inside = low <= values.min() and values.max() <= high
    return None if inside else int(values[(values < low) | (values > high)][0])
