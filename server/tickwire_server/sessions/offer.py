"""What a new session tells its client about itself, and the limits that its shape must meet."""

import math

from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.tensor import CODES, pack
from tickwire.v1.tensor_pb2 import Box
from tickwire_server.limits import check_reply_size
from tickwire_server.refusal import invalid
from tickwire_server.simulations.simulation import Bounds
from tickwire_server.workers.commands import SessionSpec

_INFO_BYTES = 64  # for each agent, at most


def observation_shape(spec: SessionSpec) -> tuple[int, ...]:
    shape = spec.description.frame.shape
    return (spec.options.stack, *shape) if spec.options.stack else shape


def observation_bytes(spec: SessionSpec) -> int:
    return math.prod(observation_shape(spec)) * spec.description.frame.low.itemsize


def check_outcome_size(spec: SessionSpec, plain: bool, agents: int, period: int) -> None:
    size = math.prod(observation_shape(spec)) * 8 if plain else observation_bytes(spec)
    size = (size + _INFO_BYTES) * (2 if spec.autoreset == "same_step" else 1)
    size += 8 * period if spec.options.tick_rewards else 0
    check_reply_size(size * agents, "use fewer agents, smaller observations or a shallower stack")


def offer(spec: SessionSpec, session_id: str, plain: bool) -> pb.CreateSessionResponse:
    options, description = spec.options, spec.description
    if plain and len(description.frame.shape) > 1:
        raise invalid("plain_observations is for small vectors, not screens; leave it out")
    longest = options.decision_period_max or max(options.decision_period)
    check_outcome_size(spec, plain, spec.agents, longest)
    response = pb.CreateSessionResponse(
        session_id=session_id,
        num_agents=spec.agents,
        options=option_codec.to_message(options.as_dict()),
        ticks_per_second=description.ticks_per_second,
    )
    _write_box(response.observation_space.box, description.frame, observation_shape(spec))
    if isinstance(description.actions, Bounds):
        _write_box(response.action_space.box, description.actions, description.actions.shape)
    else:
        response.action_space.discrete = len(description.actions)
        response.action_names.extend(description.actions)
    return response


def _write_box(into: Box, bounds: Bounds, shape: tuple[int, ...]) -> None:
    into.dtype = CODES[bounds.low.dtype]
    into.shape.extend(shape)
    pack(bounds.low, into.low)
    pack(bounds.high, into.high)
