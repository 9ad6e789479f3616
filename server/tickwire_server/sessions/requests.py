"""From the fields of a request to arrays. The engine then checks their values."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1 import values
from tickwire.v1.outcome_pb2 import Wire
from tickwire.v1.tensor import unpack
from tickwire.v1.tensor_pb2 import Tensor
from tickwire_engine import checks
from tickwire_engine.rows import Rows
from tickwire_engine.simulations.simulation import blobs
from tickwire_server.refusal import invalid

_SEED_LIMIT = 2**64
_MOST_SEED_DIGITS = 1000
_LONGEST_NAME = 100
_MOST_ATTRIBUTES = 16
_WIRES = frozenset(Wire.values())


def check_fields_are_known(message: Message) -> None:
    if len(unknown := UnknownFieldSet(message)):
        raise invalid(
            f"this server does not know field {unknown[0].field_number} of "
            f"{message.DESCRIPTOR.name}; leave it out, or upgrade the server"
        )
    for name, is_repeated in _inner_messages(message.DESCRIPTOR):
        if is_repeated:
            for inner in getattr(message, name):
                check_fields_are_known(inner)
        elif message.HasField(name):
            check_fields_are_known(getattr(message, name))


@cache
def _inner_messages(kind: Any) -> list[tuple[str, bool]]:
    return [
        (field.name, not field.has_presence)
        for field in kind.fields
        if field.message_type is not None and not field.message_type.GetOptions().map_entry
    ]


def check_name(name: str, field: str = "name") -> None:
    if len(name) > _LONGEST_NAME or not name.isprintable():
        raise invalid(
            f"{field}={name[:_LONGEST_NAME]!r} will not do; "
            f"use at most {_LONGEST_NAME} printable characters"
        )


def rows_of(named: Sequence[int], agents: int) -> tuple[Rows, int]:
    """The agents that a request names, and how many they are."""
    if not named:
        return slice(0, agents), agents
    if len(named) > agents:
        raise invalid(f"{len(named)} agents are named, but the session has only {agents}")
    named = named[:]
    if 0 <= named[0] <= named[-1] < agents and named == list(range(named[0], named[-1] + 1)):
        return slice(named[0], named[-1] + 1), len(named)
    return checks.agents(np.array(named), agents), len(named)


def wire_of(request: Any) -> int:
    wire: int = request.wire
    if wire not in _WIRES:
        raise invalid(f"wire={wire} has no meaning; use one of {dict(Wire.items())}")
    return wire


def array_of(tensor: Tensor, name: str) -> np.ndarray:
    try:
        return unpack(tensor)
    except ValueError as error:
        raise invalid(f"{name} is malformed: {error}") from None


def check_attribute_count(count: int) -> None:
    if count > _MOST_ATTRIBUTES:
        raise invalid(f"no game has over {_MOST_ATTRIBUTES} attributes; name each once")


def attributes_of(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    check_attribute_count(len(tensors))
    return {name: array_of(tensors[name], name[:80]) for name in sorted(tensors)}


def actions_of(request: Any, count: int, steps: int | None = None) -> np.ndarray:
    """One for each agent. A rollout's have the steps on their first axis."""
    if request.HasField("action_tensor"):
        if request.actions:
            raise invalid("both actions and action_tensor are set; use one of them")
        actions = array_of(request.action_tensor, "action_tensor")
        if steps is not None and actions.shape[:2] != (steps, count):
            raise invalid(
                f"got actions of shape {actions.shape} for {steps} step(s) of {count} agent(s); "
                "put the steps on the first axis, and the agents on the second"
            )
        return actions
    if len(request.actions) != (entries := count * (steps or 1)):
        raise invalid(
            f"got {len(request.actions)} actions for {count} agent(s)"
            + (f" and {steps} step(s)" if steps else "")
            + f"; send one action for each, which makes {entries}"
        )
    actions = np.array(request.actions[:], np.int32)
    return actions if steps is None else actions.reshape(steps, count)


def ticks_of(given: Sequence[int], count: int, what: str) -> np.ndarray:
    """Periods or delays. A list of millions is refused first, as it would hold up other clients."""
    if len(given) > count:
        raise invalid(f"got {len(given)} {what} for {count} agent(s); give one, or one for each")
    return np.array(given[:], np.int32)


def reset_options_of(request: pb.ResetRequest) -> dict[Any, Any] | None:
    if not request.HasField("typed_options"):
        return dict(request.options) or None
    if request.options or not request.typed_options.HasField("dict"):
        raise invalid("typed_options must hold a dict, and stand in place of options")
    try:
        return values.from_message(request.typed_options) or None
    except ValueError as error:
        raise invalid(f"typed_options is malformed: {error}") from None


def seeds_of(request: pb.ResetRequest, worlds: np.ndarray) -> np.ndarray:
    """A Python int or None for each agent. `worlds` has the number of each one's world."""
    seeds = np.full(len(worlds), None)
    if request.HasField("seed"):
        if request.seeds:
            raise invalid("both seed and seeds are set; use one of them")
        if request.seed + (last := int(worlds.max())) >= _SEED_LIMIT:
            raise invalid(f"seed={request.seed} plus {last} passes 2**64; use a smaller seed")
        seeds[:] = worlds.astype(object) + request.seed
    elif request.seeds:
        if len(request.seeds) != len(worlds):
            raise invalid(
                f"got {len(request.seeds)} seeds for {len(worlds)} agent(s); give one for each"
            )
        seeds[:] = list(map(_seed, request.seeds))
    return seeds


def _seed(seed: pb.Seed) -> int | None:
    if not (digits := seed.digits):
        return seed.value if seed.HasField("value") else None
    if seed.HasField("value"):
        raise invalid("a seed has both value and digits; use one of them")
    if len(digits) > _MOST_SEED_DIGITS or not (digits.isascii() and digits.isdigit()):
        raise invalid(f"the seed {digits[:40]!r} is not 1 to {_MOST_SEED_DIGITS:,} decimal digits")
    return int(digits)


def snapshots_of(request: pb.RestoreRequest, count: int, players: int) -> np.ndarray:
    checks.snapshots(request.snapshots, count, players)
    return blobs(request.snapshots[:])
