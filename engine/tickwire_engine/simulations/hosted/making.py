"""Making a Gymnasium environment, and judging whether it can be hosted."""

import importlib
import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.envs.registration import (
    EnvSpec,
    find_highest_version,
    get_env_id,
    load_env_creator,
    parse_env_id,
)

from tickwire_engine import options, spaces
from tickwire_engine.errors import InvalidRequest

Env = gymnasium.Env[Any, Any]
_GYMNASIUMS_OWN = ("id", "max_episode_steps", "disable_env_checker")
_ONE_AGENT = "Tickwire hosts Gymnasium's environments for one agent"


def registered() -> dict[str, EnvSpec]:
    """Gymnasium's registry, without Tickwire's own id and ale-py's, which Tickwire runs itself."""
    return {
        env_id: spec
        for env_id, spec in gymnasium.registry.items()
        if not str(spec.entry_point).startswith(("ale_py.", "tickwire:"))
    }


def find_spec(name: str) -> EnvSpec | None:
    """For ID or MODULE:ID, where importing the module registers the id."""
    module, _, env_id = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:  # a relative name is a TypeError
            raise InvalidRequest(f"the module of {name} cannot be imported: {error}") from error
    if env_id not in gymnasium.registry and re.fullmatch(r"([\w-]+/)?[\w.-]+", env_id):
        namespace, stem, version = parse_env_id(env_id)
        if version is None:
            env_id = get_env_id(namespace, stem, find_highest_version(namespace, stem))
    return registered().get(env_id)


def make(name: str, keywords: Mapping[str, Any]) -> Env:
    """Raises InvalidRequest, in one line, if it cannot be made or cannot be hosted."""
    if (spec := find_spec(name)) is None:
        raise InvalidRequest(f"{name} is not registered in this process; name it as MODULE:ID")
    if spec.entry_point is None:
        raise InvalidRequest(f"{name} cannot be hosted: it is only a vector environment")
    # The engine applies the tick limit, and checks the actions and the order of calls.
    bare = replace(spec, max_episode_steps=None, order_enforce=False, disable_env_checker=True)
    # `gymnasium.make` would take some keywords for its own, but passes on all of a spec's.
    passed = {name: value for name, value in keywords.items() if name not in _GYMNASIUMS_OWN}
    bare.kwargs = spec.kwargs | {name: keywords[name] for name in keywords.keys() - passed}
    try:
        env = gymnasium.make(bare, **passed)
    except Exception as error:
        _explain(name, spec, keywords, error)
    try:
        _check(env)
    except ValueError as error:
        env.close()
        raise InvalidRequest(f"{name} cannot be hosted: {error}") from None
    return env


def refuse_keyword(name: str, keyword: str, known: Collection[str], cause: str) -> NoReturn:
    """The keyword may be a mistyped option, or one of another game."""
    if keyword in options.KINDS and keyword not in options.HOSTED:
        raise options.meaningless(keyword, name)
    remedy = options.nearest(keyword, [*options.HOSTED, *known])
    raise InvalidRequest(f"unknown option {keyword[:100]!r}: {cause}; {remedy}")


def idle_action(value: Any, space: gymnasium.Space[Any]) -> np.ndarray:
    """As an array of the space's type. One number stands for that number in every element."""
    leaves = spaces.leaves(space)
    given = [value] * len(leaves)
    if not isinstance(value, int | float):
        given = [leaf for _, leaf in spaces.flatten(space, value, "idle_action")]
    arrays = []
    for leaf, each in zip(leaves, given, strict=True):
        try:
            with np.errstate(all="ignore"):
                array = np.broadcast_to(each, leaf.shape or ()).astype(leaf.dtype, order="C")
            is_exact = array.dtype.kind == "f" or bool(np.all(array == each))
        except (TypeError, ValueError, OverflowError):
            is_exact = False
        if not (is_exact and leaf.contains(array)):
            raise InvalidRequest(f"the idle action {each!r:.80} is not in {leaf}")
        arrays.append(array)
    return spaces.to_records(arrays, 0) if spaces.is_nested(space) else arrays[0]


def _check(env: Env) -> None:
    if env.has_wrapper_attr("possible_agents"):
        raise ValueError(f"it has several agents, as in PettingZoo, and {_ONE_AGENT}")
    # MO-Gymnasium declares the rewards of its environments in this attribute.
    rewards = env.has_wrapper_attr("reward_space") and env.get_wrapper_attr("reward_space")
    if np.prod(getattr(rewards, "shape", None) or ()) > 1:
        raise ValueError("its reward is a vector; register it in a wrapper that gives one number")
    spaces.check_standard(env.observation_space, "observations")
    spaces.check_standard(env.action_space, "actions")


def _explain(name: str, spec: EnvSpec, keywords: Mapping[str, Any], error: Exception) -> NoReturn:
    text = " ".join(str(error).partition(" was raised from the environment creator")[0].split())
    if isinstance(error, TypeError):
        unexpected = re.search(r"unexpected keyword argument '(.*?)'", text)
        if (keyword := unexpected and unexpected[1]) in keywords or (
            keywords and "takes no arguments" in text
        ):
            cause = f"neither Tickwire nor {name} takes it"
            refuse_keyword(name, keyword or next(iter(keywords)), _parameters(spec), cause)
        if found := re.search(r"must inherit from the gymnasium.Env.*?<class '(.*?)'>", text):
            raise InvalidRequest(
                f"{name} cannot be hosted: {found[1]} is not a gymnasium.Env; {_ONE_AGENT}, "
                "and of PettingZoo's only the Atari games"
            ) from error
    raise InvalidRequest(f"{name} could not be made: {type(error).__name__}: {text}") from error


def _parameters(spec: EnvSpec) -> list[str]:
    creator: Any = spec.entry_point
    found = inspect.signature(load_env_creator(creator) if isinstance(creator, str) else creator)
    return [name for name, each in found.parameters.items() if each.kind != each.VAR_KEYWORD]
