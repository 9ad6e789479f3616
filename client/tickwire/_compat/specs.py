"""An environment's `spec`: true to it, fit for JSON, and free of secrets."""

import dataclasses
import gc
import os
from enum import Enum
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import ENV_ID_RE, EnvSpec
from gymnasium.wrappers import TimeLimit

from tickwire import GYMNASIUM_ID
from tickwire._batch import credentials
from tickwire._compat import names
from tickwire_engine.errors import InvalidRequest

_VECTOR_ENTRY_POINT = "tickwire:make_vec"


def storable(arguments: dict[str, Any]) -> dict[str, Any]:
    """Arguments of `make` that make the same environment, and may be logged or stored."""
    # A second session of the same name would replace the first.
    return {k: _plain(v) for k, v in credentials.hide(arguments).items() if k != "name"}


def new_spec(arguments: dict[str, Any], reward_threshold: float | None = None) -> EnvSpec:
    return EnvSpec(
        GYMNASIUM_ID,
        names.ENTRY_POINT,
        reward_threshold,
        kwargs=arguments,
        vector_entry_point=_VECTOR_ENTRY_POINT,
    )


def completed(spec: EnvSpec, env_id: Any, family: str, options: dict[str, Any]) -> EnvSpec:
    """With the id, threshold and limit of the game, which Tickwire's one id cannot declare."""
    kwargs = {k: v for k, v in storable(spec.kwargs).items() if k != names.STEPS_IN_TICK_LIMIT}
    steps, ticks = options.get("max_episode_steps"), time_limit_in_ticks(family, options)
    if ticks and (to_limit := _steps_in(ticks, options)) and not (steps and steps <= to_limit):
        steps = to_limit
        if spec.entry_point == names.ENTRY_POINT:  # a user's function would not take the keyword
            kwargs[names.STEPS_IN_TICK_LIMIT] = to_limit
    game = env_id.rpartition(":")[2] if isinstance(env_id, str) else ""
    known, threshold = gymnasium.registry.get(game), spec.reward_threshold
    return dataclasses.replace(
        spec,
        id=game if ENV_ID_RE.fullmatch(game) and spec.id == GYMNASIUM_ID else spec.id,
        kwargs=kwargs,
        max_episode_steps=steps,
        reward_threshold=known.reward_threshold if known and threshold is None else threshold,
    )


def with_arguments(spec: EnvSpec, arguments: dict[str, Any]) -> EnvSpec:
    """The arguments are Tickwire's, so they also replace an entry point that a user registered."""
    return dataclasses.replace(
        spec,
        entry_point=names.ENTRY_POINT,
        vector_entry_point=_VECTOR_ENTRY_POINT,
        kwargs=arguments,
    )


def unlimited(spec: EnvSpec, family: str, arguments: dict[str, Any]) -> EnvSpec:
    """The spec of `env.unwrapped`."""
    kwargs = arguments | {"max_episode_steps": -1}
    if family != "atari":
        kwargs.pop("max_episode_ticks", None)
    return dataclasses.replace(with_arguments(spec, kwargs), max_episode_steps=None)


def time_limit_in_ticks(family: str, options: dict[str, Any]) -> int | None:
    """The limit that stands for Gymnasium's `TimeLimit`. Atari's is the emulator's own instead."""
    ticks: int = options.get("max_episode_ticks", names.NO_LIMIT)  # absent if games differ in it
    return None if family == "atari" or ticks == names.NO_LIMIT else ticks


def time_limit_around(unwrapped: gymnasium.Env[Any, Any]) -> int | None:
    """The limit of the `TimeLimit` that `gymnasium.make` has put around this environment, if any.

    Gymnasium tells an environment nothing of that wrapper, so the garbage collector is asked for
    the wrappers of that class. This takes milliseconds.
    """
    for each in gc.get_referrers(TimeLimit):
        if type(each) is TimeLimit and getattr(each, "unwrapped", None) is unwrapped and each.spec:
            return each.spec.max_episode_steps
    return None


def check_keeps_token(spec: EnvSpec) -> None:
    """For a spec from `gymnasium.make`.

    Gymnasium's "sync" and "async" batches copy their keywords into their own spec and makers, where
    Tickwire cannot hide a token. They alone leave out the keyword that our id is registered with.
    """
    token = spec.kwargs.get("token")
    is_in_batch = spec.id == GYMNASIUM_ID and "disable_env_checker" not in spec.kwargs
    if is_in_batch and token and not credentials.is_reference(token):
        raise InvalidRequest(
            "Gymnasium would keep token=... in this batch's spec and pickles; set TICKWIRE_TOKEN "
            "instead, or use tickwire.make_vec, which takes the same arguments"
        )


def _steps_in(ticks: int, options: dict[str, Any]) -> int | None:
    """How many steps reach that tick, if every episode takes the same number."""
    period = options["decision_period"]
    if (
        not isinstance(period, int)
        or options.get("clock") == "academy"
        or options.get("decision_period_max")
        or np.any(options.get("decision_step"))
        or options.get("decide_on")
    ):
        return None
    return -(-ticks // period)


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
