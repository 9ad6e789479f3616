"""Finds the learners and policies that a sweep names: built in, saved, or the user's own code."""

import ast
import importlib.util
import inspect
import os
import pkgutil
import re
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box

import tickwire
from tickwire.sweep._digests import (
    describe_code,
    digest_of,
    digest_of_weights,
    is_users_file,
    module_file,
)
from tickwire.sweep._digests_v1 import version_1_digest
from tickwire.sweep._learners import baselines, saved
from tickwire.sweep._learners.ppo import ppo, require_extra
from tickwire.sweep._learners.reinforce import reinforce
from tickwire.sweep._learners.sarsa import sarsa
from tickwire.sweep._learners.spaces import count_actions, flat_observations, require_single_arrays
from tickwire.sweep._training import Policy
from tickwire.sweep._validation import require_known

_LEARNERS: dict[str, Callable[..., Policy]] = {"reinforce": reinforce, "sarsa": sarsa, "ppo": ppo}


@dataclass(frozen=True)
class Method:
    """A learner or a fixed policy, in a form that can be sent to another machine.

    If it `trains`, `load()` gives the learner. If not, `load(env, rng)` gives the policy.
    """

    load: Callable[..., Any]
    trains: bool
    # Changes with the user's code or file, so that results of two versions are never mixed.
    digest: str = ""
    # Gives what stands in place of `digest` in a manifest of an older version, if that differs.
    older_digest: Callable[[int], str] | None = None
    # The learner's settings, with their defaults.
    defaults: tuple[tuple[str, Any], ...] = ()
    built_in: str = ""
    # A digest of the arrays that a function given in Python holds.
    weights: str = ""
    # Whether the user's code imports torch, whose generator a trial must then seed.
    uses_torch: bool = False

    @property
    def settings(self) -> set[str]:
        return {name for name, _ in self.defaults}

    def checked_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A built-in learner's settings must have the types in its signature."""
        if not self.built_in:
            return settings
        kinds = inspect.get_annotations(self.load())
        return {
            name: kinds[name].__metadata__[0].check(name, value) for name, value in settings.items()
        }

    def check(self, env: tickwire.Env) -> None:
        """Refuse what is sure to fail, as far as that shows without training."""
        if not self.trains:
            self.load(env, np.random.default_rng(0))
        if self.built_in in ("reinforce", "sarsa"):
            flat_observations(env, self.built_in)
            if self.built_in == "sarsa" or not isinstance(env.action_space, Box):
                count_actions(env, self.built_in)
        if self.built_in == "ppo":
            require_single_arrays(env, self.built_in)


def load_policy(
    name: str | os.PathLike[str], env: tickwire.Env | tickwire.VectorEnv, seed: int = 0
) -> Policy:
    """The fixed policy `name`, for the spaces of `env`. It takes and gives batches.

    `name` is `random`, `constant:ACTION`, a file that a sweep saved, or `FILE.py:FUNCTION`.
    """
    return _find(os.fspath(name), "policy").load(env, np.random.default_rng([seed, 1]))


def find_methods(codes: list[Any], role: str) -> dict[str, Method]:
    """Each method by a short name. `role` is "learner" or "policy"."""
    codes = [os.fspath(code) if isinstance(code, os.PathLike) else code for code in codes]
    if not codes or not all(isinstance(code, str) or callable(code) for code in codes):
        raise tickwire.InvalidRequest(f"{role}={codes!r} must be one or more names or functions")
    names = [Path(code).name if isinstance(code, str) else _name(code) for code in codes]
    if len(set(names)) < len(names):
        names = [
            code if isinstance(code, str) else name for code, name in zip(codes, names, strict=True)
        ]
    if len(set(names)) < len(names):
        raise tickwire.InvalidRequest(f"{role} has a name twice, in {names}; give each its own")
    return {name: _find(code, role) for name, code in zip(names, codes, strict=True)}


def relative_to(folder: Path, code: Any) -> Any:
    """`code`, with its path taken from `folder` if it has one."""
    is_path = isinstance(code, str) and (".py:" in code or code.endswith(saved.SUFFIXES))
    return str(folder / code) if is_path else code


def _find(code: str | Callable[..., Any], role: str) -> Method:
    if not isinstance(code, str):
        try:
            weights = digest_of_weights(code)
        except Exception as error:
            raise tickwire.InvalidRequest(
                f"the {role} {_name(code)} cannot be sent to a trial's process ({error}); make "
                "such objects inside it, or name it as FILE.py:FUNCTION"
            ) from error
        return replace(_from_function(lambda: code, role), weights=weights)
    if code == "random":
        return Method(baselines.random, trains=False)
    if code.partition(":")[0] == "constant":
        return Method(partial(baselines.constant, code.partition(":")[2]), trains=False)
    if code.endswith(saved.SUFFIXES):
        data = _read(code)
        return Method(partial(saved.load, code, data), False, digest_of(data))
    place, colon, function = code.rpartition(":")
    if place.endswith(".py"):
        source = _read(place)
        load = partial(_from_source, str(Path(place).resolve()), source, function)
        method = _from_function(load, role, source)
        _require_own_neighbours(Path(place), source)
        return method
    if colon:
        return _from_function(partial(_from_module, code), role)
    if code.endswith(".py"):
        raise tickwire.InvalidRequest(f"name a function in that file, as {code}:FUNCTION")
    known = ["random", "constant:ACTION", "FILE.py:FUNCTION"]
    known += _LEARNERS if role == "learner" else ["FILE.npz", "FILE.zip"]
    require_known([code], known, f"a {role}")
    if code == "ppo":
        require_extra()
    learner = _LEARNERS[code]
    return Method(lambda: learner, trains=True, defaults=_defaults(learner), built_in=code)


def _from_function(load: Callable[[], Any], role: str, source: bytes = b"") -> Method:
    """`source` is that of the file in which the function was named, if it was."""
    function = load()
    if not callable(function):
        raise tickwire.InvalidRequest(f"the {role} must be a function, not {function!r}")
    description = describe_code(function, source)
    digest = digest_of(description.encode())
    old_digest = partial(_older_digest, load, source)
    uses_torch = bool(re.search(r"'torch[.']", description) and importlib.util.find_spec("torch"))
    if role == "policy":
        return Method(lambda env, rng: load(), False, digest, old_digest, uses_torch=uses_torch)
    return Method(load, True, digest, old_digest, _defaults(function), uses_torch=uses_torch)


def _older_digest(load: Callable[[], Any], source: bytes, version: int) -> str:
    if version == 1:
        return digest_of(source) if source else version_1_digest(load())
    return digest_of(describe_code(load(), source, version).encode())


def _defaults(learner: Callable[..., Any]) -> tuple[tuple[str, Any], ...]:
    settings = list(inspect.signature(learner).parameters.values())[1:]
    return tuple(
        (setting.name, setting.default)
        for setting in settings
        if setting.kind not in (setting.VAR_KEYWORD, setting.VAR_POSITIONAL)
    )


def _from_source(path: str, source: bytes, function: str) -> Any:
    module = types.ModuleType(f"_tickwire_user_{digest_of(source)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    # As when the file is run, it can import its neighbours.
    if os.path.dirname(path) not in sys.path:
        sys.path.append(os.path.dirname(path))
    try:
        exec(compile(importlib.util.decode_source(source), path, "exec"), vars(module))
    except Exception as error:
        raise tickwire.InvalidRequest(f"{path} fails to load: {error!r}") from error
    public = [name for name, value in vars(module).items() if callable(value)]
    require_known([function], public, f"a function in {path}")
    return getattr(module, function)


def _require_own_neighbours(path: Path, source: bytes) -> None:
    """Python imports a name once, so two learners cannot each have their own `model.py`."""
    for node in ast.walk(ast.parse(source)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        for name in (name.partition(".")[0] for name in names):
            neighbours = [path.parent / f"{name}.py", path.parent / name / "__init__.py"]
            for neighbour in filter(Path.is_file, neighbours):
                found = module_file(name)
                if found and is_users_file(found) and not _is_same_module(Path(found), neighbour):
                    raise tickwire.InvalidRequest(
                        f"{path} imports {name}, which Python takes from {found} and not from "
                        f"{neighbour}; rename one of the two"
                    )


def _is_same_module(one: Path, other: Path) -> bool:
    def contents(file: Path) -> list[bytes]:
        files = sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else [file]
        return [each.read_bytes() for each in files]

    return one.samefile(other) or contents(one) == contents(other)


def _from_module(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise tickwire.InvalidRequest(
            f"cannot import {name!r}: {error}; use MODULE:FUNCTION or FILE.py:FUNCTION"
        ) from error


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise tickwire.InvalidRequest(f"cannot read {path}: {error.strerror}") from error


def _name(function: Any) -> str:
    if isinstance(function, partial):
        return _name(function.func)
    return getattr(function, "__name__", type(function).__name__)
