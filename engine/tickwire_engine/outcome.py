"""What a reset, step or restore gave: cut up, joined, and put as Gymnasium has it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tickwire_engine.rows import Rows, any_true

Info = dict[str, Any]

ENV_INFO = "env_info"
"""The column of a hosted environment's outcome that holds each agent's own info dictionary."""


class Outcome(NamedTuple):
    """Arrays with the agents on their first axis. They belong to the caller."""

    observations: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    info: Info
    final: Info | None = None  # the final info, with "obs" and "mask"; blank where none ended

    def take(self, rows: Any) -> "Outcome":
        return self._each(lambda array: array[rows])

    def by_step(self, agents: int) -> "Outcome":
        """For a rollout's outcome, whose first axis has every agent of each step in turn."""
        steps = len(self.rewards) // agents
        return self._each(lambda array: array.reshape(steps, agents, *array.shape[1:]))

    def with_env_ids(self, env_ids: np.ndarray) -> "Outcome":
        return self._replace(info=self.info | {"env_id": env_ids})

    def _each(self, change: Callable[[np.ndarray], np.ndarray]) -> "Outcome":
        return Outcome(
            change(self.observations),
            change(self.rewards),
            change(self.terminated),
            change(self.truncated),
            {key: change(values) for key, values in self.info.items()},
            self.final and {key: change(values) for key, values in self.final.items()},
        )


def join(parts: Sequence[tuple[Rows, Outcome]], count: int) -> Outcome:
    """One outcome for `count` agents, from parts and the positions where they go."""

    def join_dicts(dicts: list[tuple[Rows, Info]]) -> Info:
        keys = {key: None for _, each in dicts for key in each}
        return {
            key: spread([(at, each[key]) for at, each in dicts if key in each], count)
            for key in keys
        }

    observations, rewards, terminated, truncated = (
        spread([(at, part[column]) for at, part in parts], count) for column in range(4)
    )
    info = join_dicts([(at, part.info) for at, part in parts])
    final = join_dicts([(at, part.final) for at, part in parts if part.final])
    return Outcome(observations, rewards, terminated, truncated, info, final or None)


def spread(parts: Sequence[tuple[Rows, Any]], count: int) -> np.ndarray:
    """Put each part at its positions. What is left is zero, as are the ends of short rows."""
    first = parts[0][1]
    shape = max(values.shape[1:] for _, values in parts)
    whole = (
        np.full(count, None) if first.dtype == object else np.zeros((count, *shape), first.dtype)
    )
    for at, values in parts:
        whole[(at, *map(slice, values.shape[1:]))] = values
    return whole


def gymnasium_info(outcome: Outcome, present: np.ndarray | None = None) -> Info:
    """A vector environment's info: each key with its `_key` mask, and the final ones."""
    everyone = np.ones(outcome.rewards.shape, bool) if present is None else present
    info = _with_masks(outcome.info, everyone)
    if outcome.final is not None and any_true(outcome.final["mask"]):
        final = dict(outcome.final)
        mask, observations = final.pop("mask"), final.pop("obs")
        info |= _with_masks(
            {"final_obs": observations, "final_info": _with_masks(final, mask)}, mask
        )
    return info


def _with_masks(values: Info, mask: np.ndarray) -> Info:
    return values | {"_" + key: mask.copy() for key in values}
