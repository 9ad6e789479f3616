"""What a session tells clients about itself: its spaces, and its options as they are now."""

from typing import Any

import numpy as np

from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1 import spaces
from tickwire.v1.options_pb2 import Options
from tickwire.v1.tensor_pb2 import Space
from tickwire_engine.simulations.atari.world_ids import PLAYER_NAMES
from tickwire_engine.spec import BatchSpec


def creation_response(spec: BatchSpec, session_id: str) -> pb.CreateSessionResponse:
    description = spec.description
    return pb.CreateSessionResponse(
        session_id=session_id,
        num_agents=spec.agents,
        options=option_codec.to_message(spec.options.as_dict()),
        observation_space=_observation_space(spec),
        action_space=spaces.to_message(description.action_space),
        action_names=description.action_names,
        ticks_per_second=description.ticks_per_second,
        family=spec.game.spec.family,
        players=player_names(description.players),
    )


def _observation_space(spec: BatchSpec) -> Space:
    """Gymnasium's Box for the largest stack would take a second, and four times its memory."""
    if (frame := spec.description.frame).space is not None:
        return spaces.to_message(spec.observation_space)
    return spaces.box_message(frame.low, frame.high, spec.observation_shape)


def player_names(count: int) -> tuple[str, ...]:
    return PLAYER_NAMES[:count] if count > 1 else ()


def timing(settings: Any) -> pb.Timing:
    """From a batch's `timing`."""
    return pb.Timing(
        decision_period=_one_or_each(settings.period),
        decision_period_max=_one_or_each(settings.period_max),
        decision_step=_one_or_each(settings.decision_step),
        action_delay=_one_or_each(settings.action_delay),
    )


def current_options(at_creation: Options, now: pb.Timing) -> Options:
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
