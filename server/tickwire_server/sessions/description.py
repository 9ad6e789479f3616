"""What a session tells clients about itself: its spaces, and its options as they are now."""

import numpy as np

from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options_pb2 import Options
from tickwire.v1.tensor import CODES, pack
from tickwire.v1.tensor_pb2 import Box
from tickwire_engine.simulations.simulation import Bounds
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.table import Table


def observation_shape(spec: SessionSpec) -> tuple[int, ...]:
    shape = spec.description.frame.shape
    return (spec.options.stack, *shape) if spec.options.stack else shape


def creation_response(spec: SessionSpec, session_id: str) -> pb.CreateSessionResponse:
    description = spec.description
    response = pb.CreateSessionResponse(
        session_id=session_id,
        num_agents=spec.agents,
        options=option_codec.to_message(spec.options.as_dict()),
        ticks_per_second=description.ticks_per_second,
    )
    _write_box(response.observation_space.box, description.frame, observation_shape(spec))
    if isinstance(description.actions, Bounds):
        _write_box(response.action_space.box, description.actions, description.actions.shape)
    else:
        response.action_space.discrete = len(description.actions)
        response.action_names.extend(description.actions)
    return response


def timing(table: Table) -> pb.Timing:
    return pb.Timing(
        decision_period=_one_or_each(table.period),
        decision_period_max=_one_or_each(table.period_max),
        decision_step=_one_or_each(table.decision_step),
        action_delay=_one_or_each(table.action_delay),
    )


def present_options(at_creation: Options, now: pb.Timing) -> Options:
    options = Options()
    options.CopyFrom(at_creation)
    for name in ("decision_period", "decision_step", "action_delay"):
        getattr(options, name)[:] = getattr(now, name)
    options.ClearField("decision_period_max")
    if now.decision_period_max != now.decision_period:
        options.decision_period_max = max(now.decision_period_max)
    return options


def value_range(values: np.ndarray | None) -> list[int]:
    return [] if values is None else [int(values.min()), int(values.max())]


def _one_or_each(column: np.ndarray) -> list[int]:
    values: list[int] = (column[:1] if (column == column[0]).all() else column).tolist()
    return values


def _write_box(into: Box, bounds: Bounds, shape: tuple[int, ...]) -> None:
    into.dtype = CODES[bounds.low.dtype]
    into.shape.extend(shape)
    pack(bounds.low, into.low)
    pack(bounds.high, into.high)
