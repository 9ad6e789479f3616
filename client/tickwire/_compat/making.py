"""The arguments of Gymnasium's `make` and `make_vec` that call for wrappers or another batch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from tickwire._batch.opening import check_count
from tickwire._compat import names, specs
from tickwire_engine.cores import check_memory
from tickwire_engine.errors import InvalidRequest

# How Gymnasium's own batches pass data around, which changes no result.
_PLUMBING = ("copy", "shared_memory", "context", "daemon", "worker", "observation_mode")
_LEAST_ENV_BYTES = 32_000  # a CartPole of its own takes about 42,000


def single(env_class: Callable[..., Any], env_id: Any, arguments: dict[str, Any]) -> Any:
    env_id, arguments = names.from_spec(env_id, arguments)
    wrapper = {
        "human": gymnasium.wrappers.HumanRendering,
        "rgb_array_list": gymnasium.wrappers.RenderCollection,
    }.get(arguments.get("render_mode") or "")
    if wrapper is None:
        return env_class(env_id, **arguments)
    return wrapper(env_class(env_id, **arguments | {"render_mode": "rgb_array"}))


def batch(
    batch_class: Callable[..., Any],
    make: Callable[..., Any],
    env_id: Any,
    num_envs: int | None,
    arguments: dict[str, Any],
) -> Any:
    is_spec = isinstance(env_id or arguments.get("id"), gymnasium.envs.registration.EnvSpec)
    env_id, arguments = names.from_spec(env_id, arguments)
    in_spec = arguments.pop("num_envs", None)
    num_envs = in_spec if num_envs is None else num_envs
    mode = arguments.pop("vectorization_mode", None)
    mode = getattr(mode, "value", mode)
    if mode not in (None, "sync", "async") and not is_spec:
        raise InvalidRequest(
            f"vectorization_mode={mode!r} is not offered: Gymnasium's numpy CartPole and ale-py's "
            "batch each seed in their own way. Use 'sync' or leave it out. The nearest to ale-py's "
            "processing is preset='dqn', stack_padding='zero', fire_reset='auto' and "
            "clip_reward=True; but ale-py draws other no-ops, and opens a game with one frame of "
            "FIRE, where fire_reset plays a period each of actions 1 and 2"
        )
    vector_keywords = dict(arguments.pop("vector_kwargs", None) or {})
    wrappers = arguments.pop("wrappers", None) or ()
    if wrappers or arguments.get("render_mode") == "rgb_array_list":
        # A wrapper around each agent needs an environment for each.
        if "autoreset_mode" in arguments:
            vector_keywords["autoreset_mode"] = arguments.pop("autoreset_mode")
        for name in ("batch_size", "seed", "name"):
            if name in arguments:
                raise InvalidRequest(f"{name} is for one batched session; leave out the wrappers")
        games = env_id if isinstance(env_id, list | tuple) else [env_id]
        check_count(count := len(games) if num_envs is None else num_envs)
        remedy = "ask for fewer, or leave out the wrappers"
        check_memory(int(count) * _LEAST_ENV_BYTES, f"{count:,} separate environments", remedy)

        def makers(own: dict[str, Any]) -> list[Any]:
            each = (partial(make, games[agent % len(games)], **own) for agent in range(count))
            return [partial(_wrapped, maker, wrappers) for maker in each]

        # A batch keeps its makers, so they hold no token. Only other processes get the real one.
        kept = makers(specs.storable(arguments))
        if mode != "async":
            return SyncVectorEnv(kept, **vector_keywords)
        envs = AsyncVectorEnv(makers(arguments), **vector_keywords)
        envs.env_fns = kept
        return envs
    arguments |= {name: value for name, value in vector_keywords.items() if name not in _PLUMBING}
    if arguments.get("render_mode") != "human":
        return batch_class(env_id, num_envs, **arguments)
    envs = batch_class(env_id, num_envs, **arguments | {"render_mode": "rgb_array"})
    return gymnasium.wrappers.vector.HumanRendering(envs)


def _wrapped(make: Callable[[], Any], wrappers: Any) -> Any:
    env = make()
    for wrapper in wrappers:
        env = wrapper(env)
    return env
