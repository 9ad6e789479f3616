"""A session's actions and observations, as dm_env_rpc names and packs them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from dm_env_rpc.v1 import dm_env_rpc_pb2 as dm
from dm_env_rpc.v1 import tensor_spec_utils, tensor_utils

from tickwire.v1 import tensor
from tickwire.v1.outcome_pb2 import Outcome
from tickwire.v1.simulation_service_pb2 import CreateSessionResponse, StepRequest
from tickwire.v1.tensor_pb2 import Space
from tickwire_server.refusal import invalid

_ACTION_UID = 1
# The keys of info that are offered, in the order of their uids: for all games, and then for Atari.
_INFO = {"ticks": dm.INT32, "episode_ticks": dm.INT32}
_SCORE_INFO = {
    "lives": dm.INT32,
    "raw_reward": dm.DOUBLE,
    "game_score": dm.DOUBLE,
    "game_over": dm.BOOL,
}
_RAM_BYTES = 128


class Specs:
    """The actions and observations of one world, which owns this."""

    def __init__(self, session: CreateSessionResponse, keeps_score: bool) -> None:
        info = _INFO | (_SCORE_INFO if keeps_score else {})
        observations = [
            _spec("observation", session.observation_space),
            dm.TensorSpec(name="reward", dtype=dm.DOUBLE),
            *(dm.TensorSpec(name=f"info.{key}", dtype=dtype) for key, dtype in info.items()),
        ]
        if session.options.ram_in_info:
            observations.append(dm.TensorSpec(name="info.ram", dtype=dm.UINT8, shape=[_RAM_BYTES]))
        if session.options.tick_rewards:
            observations.append(
                dm.TensorSpec(name="info.tick_rewards", dtype=dm.DOUBLE, shape=[-1])
            )
        self._action = _spec("action", session.action_space)
        self._action_names = list(session.action_names)
        self.message = dm.ActionObservationSpecs(
            actions={_ACTION_UID: self._action}, observations=dict(enumerate(observations, 1))
        )

    def check_wanted(self, uids: Iterable[int]) -> set[int]:
        wanted, known = set(uids), set(self.message.observations)
        if unknown := wanted - known:
            raise invalid(f"no observation has the uid {min(unknown)}; use 1 to {max(known)}")
        return wanted

    def observe(self, outcome: Outcome, uids: Iterable[int]) -> dict[int, dm.Tensor]:
        specs = self.message.observations
        return {
            uid: tensor_utils.pack_tensor(_value(outcome, specs[uid].name), specs[uid].dtype)
            for uid in uids
        }

    def put_action(self, actions: Mapping[int, dm.Tensor], request: StepRequest) -> None:
        if unknown := set(actions) - {_ACTION_UID}:
            raise invalid(f"no action has the uid {min(unknown)}; use {_ACTION_UID}")
        if actions:
            tensor.pack(self._unpack_action(actions[_ACTION_UID])[None], request.action_tensor)
        elif "NOOP" in self._action_names:
            request.actions.append(self._action_names.index("NOOP"))
        else:
            raise invalid("this step needs an action, since the environment has no NOOP")

    def _unpack_action(self, action: dm.Tensor) -> np.ndarray:
        shape, dtype = (
            list(self._action.shape),
            tensor_utils.data_type_to_np_type(self._action.dtype),
        )
        refusal = invalid(f"the action must be {dtype} of shape {shape}")
        # Checked first, since unpacking would repeat one element over a shape of any size.
        if len(action.shape) != len(shape) or any(np.greater(action.shape, shape)):
            raise refusal
        try:
            value = np.asarray(tensor_utils.unpack_tensor(action))
        except (TypeError, ValueError):
            raise refusal from None
        if value.dtype != dtype or list(value.shape) != shape:
            raise refusal
        return value


def _spec(name: str, space: Space) -> dm.TensorSpec:
    if space.HasField("discrete"):
        spec = dm.TensorSpec(name=name, dtype=dm.INT32)
        tensor_spec_utils.set_bounds(spec, 0, space.discrete - 1)
        return spec
    dtype = tensor_utils.np_type_to_data_type(tensor.DTYPES[space.box.dtype])
    spec = dm.TensorSpec(name=name, dtype=dtype, shape=space.box.shape)
    low, high = (
        bound.flat[0] if bound.min() == bound.max() else np.broadcast_to(bound, tuple(spec.shape))
        for bound in map(tensor.unpack, (space.box.low, space.box.high))
    )
    tensor_spec_utils.set_bounds(spec, low, high)
    return spec


def _value(outcome: Outcome, name: str) -> Any:
    if name == "observation":
        return tensor.unpack(outcome.observations)[0]
    if name == "reward":
        return outcome.rewards[0]
    if (key := name.removeprefix("info.")) in outcome.info.tensors:
        return tensor.unpack(outcome.info.tensors[key])[0]
    values = getattr(outcome.info, key)
    return list(values) if name == "info.tick_rewards" else values[0]
