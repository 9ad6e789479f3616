"""What a reset, step or restore gave: decoded, cut up and joined."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tickwire._shared.rows import Rows, any_true
from tickwire.v1 import outcome_pb2 as pb
from tickwire.v1.tensor import unpack

Info = dict[str, Any]


class Outcome(NamedTuple):
    """Each entry has the agents on its first axis. A session without tensors has lists."""

    observations: np.ndarray
    rewards: Any
    terminated: Any
    truncated: Any
    info: Info
    final: Info | None = None  # the final info, with "obs" and "mask"; blank where none ended

    def take(self, rows: Rows) -> "Outcome":
        return Outcome(
            self.observations[rows],
            self.rewards[rows],
            self.terminated[rows],
            self.truncated[rows],
            {key: values[rows] for key, values in self.info.items()},
            self.final and {key: values[rows] for key, values in self.final.items()},
        )


def decode(message: pb.Outcome, observations: np.ndarray) -> Outcome:
    if not (tensors := message.tensors):
        info = {field.name: values for field, values in message.info.ListFields()}
        return Outcome(observations, message.rewards, message.terminated, message.truncated, info)
    final = None
    if message.HasField("final"):
        positions, count = np.array(message.final.positions), len(observations)
        final = _info(message.final.info) | {"mask": np.ones(len(positions), bool)}
        final["obs"] = np.fromiter(unpack(message.final.observations), object, len(positions))
        final = {key: _spread([(positions, values)], count) for key, values in final.items()}
    rewards, terminated, truncated = (unpack(tensors[name]) for name in Outcome._fields[1:4])
    return Outcome(observations, rewards, terminated, truncated, _info(message.info), final)


def join(parts: Sequence[tuple[Rows, Outcome]], count: int) -> Outcome:
    """One outcome for `count` agents, from parts and the positions where they go."""

    def join_dicts(dicts: list[tuple[Rows, Info]]) -> Info:
        keys = dicts[0][1] if dicts else ()
        return {key: _spread([(at, each[key]) for at, each in dicts], count) for key in keys}

    observations, rewards, terminated, truncated = (
        _spread([(at, part[column]) for at, part in parts], count) for column in range(4)
    )
    info = join_dicts([(at, part.info) for at, part in parts])
    final = join_dicts([(at, part.final) for at, part in parts if part.final])
    return Outcome(observations, rewards, terminated, truncated, info, final or None)


def gymnasium_info(outcome: Outcome, present: np.ndarray | None = None) -> Info:
    """A vector environment's info: each key with its `_key` mask, and the final ones."""
    everyone = b"\1" * len(outcome.rewards)
    info = _with_masks(outcome.info, everyone if present is None else present.tobytes())
    if outcome.final is not None and any_true(outcome.final["mask"]):
        final = dict(outcome.final)
        mask, observations = final.pop("mask").tobytes(), final.pop("obs")
        info |= _with_masks(
            {"final_obs": observations, "final_info": _with_masks(final, mask)}, mask
        )
    return info


def _with_masks(values: Info, mask: bytes) -> Info:
    shape = (len(mask),)
    return values | {f"_{key}": np.ndarray(shape, bool, bytearray(mask)) for key in values}


def _info(message: pb.Info) -> Info:
    tensors = message.tensors
    return {name: unpack(tensors[name]) for name in sorted(tensors)}


def _spread(parts: Sequence[tuple[Rows, Any]], count: int) -> np.ndarray:
    """Put each part at its positions. What is left is zero, as are the ends of short rows."""
    first = parts[0][1]
    shape = max(values.shape[1:] for _, values in parts)
    whole = (
        np.full(count, None) if first.dtype == object else np.zeros((count, *shape), first.dtype)
    )
    for at, values in parts:
        whole[(at, *map(slice, values.shape[1:]))] = values
    return whole
