"""A hosted environment's actions, observations and info, in the forms that Gymnasium gives them."""

import contextlib
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Space

from tickwire._batch import arguments
from tickwire._batch.session import Session
from tickwire.v1.values import Omitted
from tickwire_engine import spaces
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.outcome import ENV_INFO, Info, Outcome, gymnasium_info

_OUR_KEYS = ("ticks", "episode_ticks", "first", "env_id", "final_obs", "final_info")


class HostedForms:
    """Converts for one `Env` or `VectorEnv`, and remembers what it has warned of."""

    def __init__(self, session: Session) -> None:
        self._env_id = session.env_id
        self._observation_space = session.observation_space
        self._action_space = session.action_space
        ours = (*_OUR_KEYS, "tick_rewards") if session.options["tick_rewards"] else _OUR_KEYS
        self._taken = frozenset((*ours, *(f"_{key}" for key in ours)))
        self._is_remote = not session.is_local
        self._shows_arrays = bool(session.observation_space.shape)
        self._warned_of: set[str] = set()
        self.widens_info = False

    def actions(self, given: Any, axes: int) -> Any:
        """Nested actions as records. Each leaf has `axes` axes before its own."""
        space = self._action_space
        if not spaces.is_nested(space) or getattr(getattr(given, "dtype", None), "names", None):
            return given
        arrays: list[np.ndarray] = []
        for name, value in spaces.flatten(space, given, "actions" if axes else "action"):
            arrays.append(array := arguments.array(value))
            if array.dtype.kind not in "bfiu":
                raise InvalidRequest(f"{name} is of type {array.dtype}; send numbers")
            if array.ndim < axes or array.shape[:axes] != arrays[0].shape[:axes]:
                raise InvalidRequest(
                    f"{name} has the shape {array.shape}; give each part one entry for each agent"
                )
        return spaces.to_records(arrays, axes)

    def rollout_actions(self, given: Any, axes: int) -> Any:
        """Also from a list of what `step` takes, whose leaves have `axes` axes before their own."""
        if not (spaces.is_nested(self._action_space) and isinstance(given, list) and given):
            return self.actions(given, axes + 1)
        try:
            return np.stack([self.actions(each, axes) for each in given])
        except TypeError:
            raise InvalidRequest("the steps' actions differ in shape; give them alike") from None

    def observation(self, array: Any) -> Any:
        """One agent's. A discrete one is an int, so that it can be a table's key."""
        if self._shows_arrays:
            return array
        return spaces.unpack(self._observation_space, array, _one_agents)

    def observations(self, array: np.ndarray) -> Any:
        if not spaces.is_nested(self._observation_space):
            return array
        return spaces.unpack(self._observation_space, array, lambda _, leaf: leaf.copy())

    def info(self, ours: Info) -> Info:
        """One agent's, whose values are no longer columns."""
        own = self._own(ours.pop(ENV_INFO))
        return own | ours

    def steps_info(self, ours: Info) -> Info:
        """For one agent's rollout."""
        ours = dict(ours)
        return self._batched(ours.pop(ENV_INFO), promote=True) | ours

    def batch_info(self, outcome: Outcome, present: np.ndarray | None = None) -> Info:
        ours, final = dict(outcome.info), outcome.final and dict(outcome.final)
        own, promote = ours.pop(ENV_INFO), self.widens_info or outcome.rewards.ndim > 1
        final_own = final.pop(ENV_INFO) if final else None
        info = gymnasium_info(outcome._replace(info=ours, final=final), present)
        if "final_info" in info:
            info["final_info"] |= self._batched(final_own, promote)
            observations = info["final_obs"] = info["final_obs"].copy()
            for at in zip(*info["_final_obs"].nonzero(), strict=True):
                observations[at] = self.observation(observations[at])
        return self._batched(own, promote) | info

    def _batched(self, infos: Any, promote: bool) -> Info:
        each = [info and self._own(info) for info in infos.flat]
        return _batched(each, infos.shape, promote)

    def _own(self, info: Any) -> Info:
        if not isinstance(info, dict):
            return {}
        if not self._taken.isdisjoint(info):
            for key in self._taken.intersection(info):
                self._warn(f"info[{key!r}]", "Tickwire has a key of that name")
            info = {key: value for key, value in info.items() if key not in self._taken}
        return self._without_omitted(info, "info") if self._is_remote else info

    def _without_omitted(self, info: Info, name: str) -> Info:
        kept = {}
        for key, value in info.items():
            if type(value) is Omitted:
                self._warn(f"{name}[{key!r}]", f"the server cannot send this {value.type_name}")
            elif type(value) is dict:
                kept[key] = self._without_omitted(value, f"{name}[{key!r}]")
            else:
                kept[key] = value
        return kept

    def _warn(self, name: str, cause: str) -> None:
        if name not in self._warned_of:
            self._warned_of.add(name)
            warnings.warn(f"{self._env_id}'s own {name} is left out: {cause}", stacklevel=2)


def _one_agents(leaf: Space[Any], array: np.ndarray) -> Any:
    return array.item() if isinstance(leaf, Discrete) else array.copy()


def _batched(infos: Sequence[Info | None], shape: tuple[int, ...], promote: bool) -> Info:
    """As in Gymnasium: an array for each key, and under `_key` a mask of those who have it."""
    found: dict[Any, dict[int, Any]] = {}
    for at, info in enumerate(infos):
        for key, value in (info or {}).items():
            found.setdefault(key, {})[at] = value
    batch: Info = {}
    for key, values in found.items():
        if all(isinstance(value, dict) for value in values.values()):
            batch[key] = _batched([values.get(at) for at in range(len(infos))], shape, promote)
        else:
            column = _column(values, len(infos), promote)
            batch[key] = column.reshape(*shape, *column.shape[1:])
        mask = np.zeros(len(infos), bool)
        mask[list(values)] = True
        batch[f"_{key}"] = mask.reshape(shape)
    return batch


def _column(values: dict[int, Any], count: int, promote: bool) -> np.ndarray:
    """Gymnasium gives a step's column the type of its first value. A rollout's fits them all."""
    first = next(iter(values.values()))
    if type(first) in (int, float, bool) or isinstance(first, np.number | np.ndarray):
        # Values of unlike shapes or kinds, which Gymnasium fails on, stay objects.
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            given = np.array(list(values.values()))
            if given.dtype.kind in "biufc" or given.dtype.kind == np.asarray(first).dtype.kind:
                is_first_enough = not promote and given.dtype.kind in "biufc"
                dtype = np.asarray(first).dtype if is_first_enough else given.dtype
                column = np.zeros((count, *given.shape[1:]), dtype)
                column[list(values)] = given
                return column
    column = np.full(count, None)
    for at, value in values.items():
        column[at] = value
    return column
