"""dm_env_rpc's settings: `env_id`, `seed`, and our options by name."""

from collections.abc import Mapping
from typing import Any

from dm_env_rpc.v1 import dm_env_rpc_pb2 as dm
from dm_env_rpc.v1 import tensor_utils

from tickwire.v1 import options
from tickwire.v1.simulation_service_pb2 import CreateSessionRequest
from tickwire_server.refusal import invalid


def read_world(settings: Mapping[str, dm.Tensor]) -> tuple[CreateSessionRequest, int | None]:
    """The session that a new world's settings ask for, and its first seed."""
    values = _read(settings)
    env_id, seed = values.pop("env_id", None), _check_seed(values.pop("seed", None))
    if not isinstance(env_id, str):
        raise invalid(f"the setting env_id must be text such as 'CartPole-v1', not {env_id!r}")
    for name in ("screen_size", "stack"):
        # A tensor cannot hold None, so 0 turns these off, as in our own protocol.
        if values.get(name) == 0:
            values[name] = None
    try:
        return CreateSessionRequest(env_id=env_id, options=options.to_message(values)), seed
    except ValueError as error:
        raise invalid(error) from None


def read_seed(settings: Mapping[str, dm.Tensor]) -> int | None:
    """The one setting that an existing world takes."""
    values = _read(settings)
    seed = _check_seed(values.pop("seed", None))
    if values:
        raise invalid(f"{min(values)!r} cannot be set here, only 'seed'; use CreateWorld")
    return seed


def _read(settings: Mapping[str, dm.Tensor]) -> dict[str, Any]:
    values = {}
    for name, tensor in settings.items():
        # Checked first, since unpacking would repeat one element over a shape of any size.
        if list(tensor.shape) not in ([], [1], [2], [-1]):
            raise invalid(f"the setting {name!r} must be one value, or a pair for screen_size")
        try:
            values[name] = tensor_utils.unpack_tensor(tensor).tolist()
        except (TypeError, ValueError, AttributeError):
            raise invalid(
                f"the setting {name!r} must hold numbers, flags or text that fill its shape"
            ) from None
    return values


def _check_seed(seed: Any) -> int | None:
    if seed is not None and (type(seed) is not int or seed < 0):
        raise invalid(f"seed={seed!r} must be a whole number, 0 or more")
    return seed
