"""From the fields of a request to checked arrays. Each function raises ValueError for bad input."""

import numpy as np
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from tickwire._shared import checks
from tickwire._shared.rows import Rows
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.outcome_pb2 import Wire
from tickwire.v1.tensor import DTYPES, unpack
from tickwire.v1.tensor_pb2 import Space
from tickwire_server.simulations.simulation import blobs

_SEED_LIMIT = 2**64
_WIRES = frozenset(Wire.values())


def check_fields_are_known(message: Message) -> None:
    if len(unknown := UnknownFieldSet(message)):
        raise ValueError(
            f"this server does not know field {unknown[0].field_number} of "
            f"{message.DESCRIPTOR.name}; leave it out, or upgrade the server"
        )
    for field, value in message.ListFields():
        if field.message_type is not None and not field.message_type.GetOptions().map_entry:
            for inner in value if field.is_repeated else (value,):
                check_fields_are_known(inner)


def rows_of(named: "list[int]", agents: int) -> tuple[Rows, int]:
    """The agents that a request names, and how many they are."""
    if not named:
        return slice(0, agents), agents
    if len(named) > agents:
        raise ValueError(f"{len(named)} agents are named, but the session has only {agents}")
    named = named[:]
    if 0 <= named[0] <= named[-1] < agents and named == list(range(named[0], named[-1] + 1)):
        return slice(named[0], named[-1] + 1), len(named)
    rows = np.array(named, np.intp)
    checks.check_agents(rows, agents)
    return rows, len(rows)


def wire_of(request: pb.ResetRequest | pb.StepRequest | pb.RestoreRequest) -> int:
    if request.wire not in _WIRES:
        raise ValueError(f"wire={request.wire} has no meaning; use one of {dict(Wire.items())}")
    return request.wire


def actions_of(request: pb.StepRequest, space: Space, count: int) -> np.ndarray:
    if not request.HasField("action_tensor"):
        actions = np.array(request.actions[:], np.int32)
    elif request.actions:
        raise ValueError("both actions and action_tensor are set; use one of them")
    else:
        try:
            actions = unpack(request.action_tensor)
        except ValueError as error:
            raise ValueError(f"action_tensor is malformed: {error}") from error
    checks.check_actions(actions, space, count)
    if space.discrete:
        return actions.astype(np.int64) if actions.dtype == np.uint64 else actions
    # Floats keep their precision, as they would on their way to a local environment.
    wanted = DTYPES[space.box.dtype]
    return actions if actions.dtype.kind == wanted.kind == "f" else actions.astype(wanted)


def periods_of(given: "list[int]", count: int, clock: str) -> np.ndarray:
    periods = np.array(given, np.int32)
    checks.check_periods(periods, count, academy=clock == "academy")
    return periods if len(periods) == count else np.repeat(periods, count)


def seeds_of(request: pb.ResetRequest, agents: np.ndarray) -> np.ndarray:
    """A Python int or None for each agent."""
    seeds = np.full(len(agents), None)
    if request.HasField("seed"):
        if request.seeds:
            raise ValueError("both seed and seeds are set; use one of them")
        if request.seed + (last := int(agents.max())) >= _SEED_LIMIT:
            raise ValueError(f"seed={request.seed} plus {last} passes 2**64; use a smaller seed")
        seeds[:] = agents.astype(object) + request.seed
    elif request.seeds:
        if len(request.seeds) != len(agents):
            raise ValueError(
                f"got {len(request.seeds)} seeds for {len(agents)} agent(s); give one for each"
            )
        seeds[:] = [seed.value if seed.HasField("value") else None for seed in request.seeds]
    return seeds


def snapshots_of(request: pb.RestoreRequest, count: int) -> np.ndarray:
    if len(request.snapshots) not in (1, count):
        raise ValueError(
            f"got {len(request.snapshots)} snapshots for {count} agent(s); "
            "give one for all, or one for each"
        )
    snapshots = list(request.snapshots)
    return blobs(snapshots * (count // len(snapshots)))
