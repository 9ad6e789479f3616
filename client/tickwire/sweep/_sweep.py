"""The description of an experiment, checked when it is made."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from tickwire import InvalidRequest
from tickwire.sweep._methods import Method, find_methods, relative_to
from tickwire.sweep._seeds import BLOCK, MOST_SEEDS
from tickwire.sweep._training import DEFAULT_DISCOUNT
from tickwire.sweep._typed import (
    is_number,
    parse_value,
    parse_values,
    read_toml,
    require_known,
    whole_number,
)
from tickwire.v1.options import FIELDS

OPTIONS = frozenset(FIELDS)
DEFAULT_PERIODS = (1, 2, 4, 8)
DEFAULT_TICKS = 300_000

_ACT_BETWEEN = {"on": [True], "off": [False], "both": [True, False]}
_NUMBERS = {"seeds", "ticks", "decisions", "discount", "agents", "episodes"}
_MOST_TRIALS = 100_000

Code = str | os.PathLike[str] | Callable[..., Any]


@dataclass(frozen=True)
class Sweep:
    """An experiment: every combination of the varied values, once for each seed.

    The fields are also the keys of a sweep file. docs/experiments.md describes each.
    """

    env: str
    periods: Iterable[int] | int | str | None = None
    act_between: str | bool | None = None
    vary: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    learner: Code | Sequence[Code] | None = None
    policy: Code | Sequence[Code] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    seeds: int = 5
    ticks: int | None = None
    decisions: int | None = None
    discount: float = DEFAULT_DISCOUNT
    agents: int = 32
    episodes: int = 30
    idle_action: Any = None
    title: str = ""

    def __post_init__(self) -> None:
        for name in ("env", "title"):
            if not isinstance(getattr(self, name), str):
                raise InvalidRequest(f"{name}={getattr(self, name)!r} must be text, in quotes")
        for name in ("vary", "options", "settings"):
            if not isinstance(getattr(self, name), Mapping):
                raise InvalidRequest(
                    f"{name}={getattr(self, name)!r} must be a table of names and values"
                )
        for name, most in (("seeds", MOST_SEEDS), ("agents", BLOCK), ("episodes", BLOCK)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), most))
        if self.ticks is not None and self.decisions is not None:
            raise InvalidRequest(
                f"ticks={self.ticks} and decisions={self.decisions} are both budgets; give one"
            )
        for name in ("ticks", "decisions"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, whole_number(name, getattr(self, name), 10**12))
        if not (is_number(self.discount) and 0 < self.discount <= 1):
            raise InvalidRequest(f"discount={self.discount!r} must be above 0 and at most 1")
        require_known(self.options, OPTIONS, "an option")

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TOML sweep file. Paths in it are relative to the file."""
        keys = read_toml(Path(path))
        known = [key.name for key in fields(cls)]
        for name in keys:
            if name in OPTIONS:
                raise InvalidRequest(f"{name!r} in {path} belongs under [options] or [vary]")
            if name in ("vary", "options") and isinstance(keys[name], dict):
                for stray in keys[name].keys() & known:
                    raise InvalidRequest(
                        f"{stray!r} in {path} is under [{name}]; move it above the first [table]"
                    )
        require_known(keys, known, f"a key of a sweep file, in {path}")
        for name in keys.keys() & _NUMBERS:
            if isinstance(keys[name], str):
                keys[name] = parse_value(keys[name])
        if "env" not in keys:
            raise InvalidRequest(f'{path} names no environment; add a line as env = "CartPole-v1"')
        for name in ("learner", "policy"):
            if name in keys:
                keys[name] = [relative_to(Path(path).parent, code) for code in _listed(keys[name])]
        return cls(**keys)


class Plan:
    """A sweep with its defaults filled in, its code found and its conditions listed."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        # In Gymnasium's MODULE:ID, the module is only there to register the id.
        self.env_id = sweep.env.rpartition(":")[2]
        if sweep.learner is not None and sweep.policy is not None:
            raise InvalidRequest("give a learner to train or a fixed policy to evaluate, not both")
        self.role = "learner" if sweep.policy is None else "policy"
        given = getattr(sweep, self.role)
        self.methods = find_methods(_listed("reinforce" if given is None else given), self.role)
        self.budget = (
            {"decisions": sweep.decisions}
            if sweep.decisions
            else {"ticks": sweep.ticks or DEFAULT_TICKS}
        )
        self.options: dict[str, Any] = plain(sweep.options)
        self.varied = self._find_varied()
        trials = sweep.seeds * math.prod(map(len, self.varied.values()))
        if trials > _MOST_TRIALS:
            raise InvalidRequest(f"{trials} trials are too many; vary less, up to {_MOST_TRIALS}")
        self.conditions = [
            dict(zip(self.varied, values, strict=True))
            for values in itertools.product(*self.varied.values())
        ]

    def method(self, condition: dict[str, Any]) -> Method:
        return self.methods[condition.get(self.role, next(iter(self.methods)))]

    def options_of(self, condition: dict[str, Any]) -> dict[str, Any]:
        varied = {name: value for name, value in condition.items() if name in OPTIONS}
        options = self.options | varied | {"tick_rewards": True}
        # TOML has no word for None, which turns off a stack or a size.
        return {name: None if value == "none" else value for name, value in options.items()}

    def settings_of(self, condition: dict[str, Any]) -> dict[str, Any]:
        """Each learner is given those settings that it takes."""
        takes = self.method(condition).settings
        given = {**self.sweep.settings, **condition}
        return {name: value for name, value in given.items() if name in takes - OPTIONS}

    def _find_varied(self) -> dict[str, list[Any]]:
        sweep = self.sweep
        settings = {name for method in self.methods.values() for name in method.settings} - OPTIONS
        takers = " or ".join(self.methods)
        require_known(sweep.settings, settings, f"a setting of {takers}")
        require_known(sweep.vary, OPTIONS | settings, f"an option, or a setting of {takers}")

        varied: dict[str, Any] = {}
        if sweep.periods is not None:
            varied["decision_period"] = sweep.periods
        elif not sweep.vary and "decision_period" not in sweep.options:
            varied["decision_period"] = DEFAULT_PERIODS
        if isinstance(sweep.act_between, bool):
            varied["act_between_decisions"] = [sweep.act_between]
        elif sweep.act_between is not None:
            choice = str(sweep.act_between).strip().lower()
            if choice not in _ACT_BETWEEN:
                raise InvalidRequest(f"act_between={sweep.act_between!r} must be on, off or both")
            varied["act_between_decisions"] = _ACT_BETWEEN[choice]
        names = [*varied, *sweep.vary, *sweep.options, *sweep.settings]
        for name in names:
            if names.count(name) > 1:
                raise InvalidRequest(f"{name} is given twice; either vary it or fix it, once")
        if "tick_rewards" in sweep.vary or not sweep.options.get("tick_rewards", True):
            raise InvalidRequest("a sweep discounts by the tick, so leave tick_rewards out")

        varied = {name: _values(name, values) for name, values in {**varied, **sweep.vary}.items()}
        if "decision_period" in varied:
            periods = varied["decision_period"]
            varied["decision_period"] = sorted(whole_number("period", p, 1000) for p in periods)
        if len(self.methods) > 1 or not varied:
            varied[self.role] = list(self.methods)
        return varied


def plain(value: Any) -> Any:
    """The value as JSON would give it back."""
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if value is None or isinstance(value, str | int) or is_number(value):
        return value
    raise InvalidRequest(f"{value!r} cannot go in a manifest; use numbers, text, switches or lists")


def _values(name: str, given: Any) -> list[Any]:
    values = plain(parse_values(name, given) if isinstance(given, str) else _listed(given))
    if not values:
        raise InvalidRequest(f"{name} has no values to try; give some, such as 1,2,4")
    for value in values:
        if values.count(value) > 1:
            raise InvalidRequest(f"{name} has the value {value!r} twice; give each once")
    return values


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
