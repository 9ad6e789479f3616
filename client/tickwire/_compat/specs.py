"""An environment's `spec`: true to it, fit for JSON, and free of secrets."""

import dataclasses
import os
import ssl
from enum import Enum
from types import FrameType
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from tickwire import GYMNASIUM_ID
from tickwire._compat import names
from tickwire._remote.connection import AddressWithToken


class AddressWithSecrets(str):
    """An address in a spec. Within its process it brings along the token and the TLS context.

    A copy keeps them. Whatever leaves the process, as text or as a pickle, has only the address.
    """

    token: str
    tls: ssl.SSLContext

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def __deepcopy__(self, _: object) -> Self:
        return self


def storable(arguments: dict[str, Any]) -> dict[str, Any]:
    """Arguments of `make` that make the same environment, and may be logged or stored."""
    # A second session of the same name would replace the first.
    kept = {name: value for name, value in arguments.items() if name not in ("token", "name")}
    secrets = {"token": arguments["token"]} if arguments.get("token") else {}
    if isinstance(kept.get("tls"), ssl.SSLContext):
        secrets["tls"], kept["tls"] = kept["tls"], True
    kept = {name: _plain(value) for name, value in kept.items()}
    if address := kept.get("address"):
        is_list = isinstance(address, list | tuple)
        each = [_with_secrets(one, secrets) for one in (address if is_list else [address])]
        kept["address"] = each if is_list else each[0]
    return kept


def tls_of(address: Any, tls: Any) -> Any:
    """The TLS context that an address from `storable` brings, or else `tls`."""
    first = address[0] if isinstance(address, list | tuple) and address else address
    return getattr(first, "tls", tls) if tls is True else tls


def new_spec(arguments: dict[str, Any], reward_threshold: float | None = None) -> EnvSpec:
    return EnvSpec(
        GYMNASIUM_ID,
        "tickwire:Env",
        reward_threshold,
        kwargs=arguments,
        vector_entry_point="tickwire:make_vec",
    )


def completed(spec: EnvSpec, env_id: Any, options: dict[str, Any]) -> EnvSpec:
    """With the threshold and the limit of the game, which Tickwire's one id cannot declare."""
    limits = [options.get("max_episode_steps")]
    ticks = options.get("max_episode_ticks", names.NO_LIMIT)
    if "observation" not in options and ticks < names.NO_LIMIT:  # ale-py's specs omit its limit
        limits.append(names.steps_in(ticks, options))
    known = gymnasium.registry.get(env_id) if isinstance(env_id, str) else None
    threshold, steps = spec.reward_threshold, min(filter(None, limits), default=None)
    is_unlimited = "observation" not in options and ticks == names.NO_LIMIT and steps is None
    return dataclasses.replace(
        spec,
        kwargs=storable(spec.kwargs) | ({"max_episode_steps": -1} if is_unlimited else {}),
        max_episode_steps=steps,
        reward_threshold=known.reward_threshold if known and threshold is None else threshold,
    )


def kept_by_gymnasium(caller: FrameType, keywords: dict[str, Any]) -> dict[str, Any]:
    """The `max_episode_steps` of a call of `gymnasium.make`, if that is the caller.

    Gymnasium passes it only to its own `TimeLimit`, beneath which the id's limit would still end
    the episode. Its frame is the one place where an environment can learn of it.
    """
    if caller.f_code is not getattr(gymnasium.make, "__code__", None):
        return {}
    _hide_token_from_batch_spec(caller.f_back)
    steps = caller.f_locals.get("max_episode_steps")
    if steps is None and "max_episode_steps" not in keywords:
        steps = getattr(caller.f_locals.get("env_spec"), "max_episode_steps", None)
    return {} if steps is None else {"max_episode_steps": steps}


def _hide_token_from_batch_spec(caller: FrameType | None) -> None:
    """`gymnasium.make_vec` copies these keywords to the spec of its own batch of single envs."""
    if caller is None or caller.f_globals is not gymnasium.make_vec.__globals__:
        return
    keywords = caller.f_locals.get("env_spec_kwargs", {})
    if keywords.get("token") and isinstance(keywords.get("address"), str):
        keywords["address"] = AddressWithToken(keywords["address"], keywords.pop("token").strip())


def _with_secrets(address: Any, secrets: dict[str, Any]) -> Any:
    secrets = getattr(address, "__dict__", {}) | secrets
    if not (secrets and isinstance(address, str)):
        return address
    sealed = AddressWithSecrets(address)
    vars(sealed).update(secrets)
    return sealed


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range | set | frozenset):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    return value
