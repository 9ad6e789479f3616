"""From a sweep's description to its conditions."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from tickwire import InvalidRequest
from tickwire.sweep._digests import describe_code, digest_of
from tickwire.sweep._methods import Method, find_methods
from tickwire.sweep._parsing import parse_value, parse_values
from tickwire.sweep._suites import SUITES
from tickwire.sweep._sweep import DEFAULT_TICKS, OPTIONS, Sweep, listed
from tickwire.sweep._validation import Rule, require_known, whole_number

DEFAULT_PERIODS = (1, 2, 4, 8)

_MOST_TRIALS = 100_000
# Marks a varied keyword of the environment's constructor.
_KEYWORD = "env_kwargs."
_PERIOD = whole_number(1000)
_ACT_BETWEEN = Rule(
    "on, off or both",
    lambda choice: isinstance(choice, bool) or choice == "both",
    lambda given: parse_value(str(given).lower()),
)


class Plan:
    """A sweep with its defaults filled in, its code found and its conditions listed.

    `run` makes it, and each trial takes a copy to its process.
    """

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.envs = _environments(sweep.env)
        # A trial's process would not know an id that the calling script has registered.
        self.registrations = {
            env: spec for env, spec in gymnasium.registry.items() if env in self.envs
        }
        self.env_digests = {
            env: digest_of(describe_code(spec.entry_point).encode())
            for env, spec in self.registrations.items()
            if callable(spec.entry_point)
        }
        if sweep.learner is not None and sweep.policy is not None:
            raise InvalidRequest("give a learner to train or a fixed policy to evaluate, not both")
        self.role = "learner" if sweep.policy is None else "policy"
        given = getattr(sweep, self.role)
        self.methods = find_methods(listed("reinforce" if given is None else given), self.role)
        self.budget = (
            {"decisions": sweep.decisions}
            if sweep.decisions
            else {"ticks": sweep.ticks or DEFAULT_TICKS}
        )
        self.options: dict[str, Any] = plain(sweep.options)
        # What is varied within an environment.
        self.factors = self._find_factors()
        self.varied = ({"env": self.envs} if len(self.envs) > 1 else {}) | self.factors
        trials = sweep.seeds * math.prod(map(len, self.varied.values()))
        if trials > _MOST_TRIALS:
            raise InvalidRequest(f"{trials} trials are too many; vary less, up to {_MOST_TRIALS}")
        self.conditions = [
            dict(zip(self.varied, values, strict=True))
            for values in itertools.product(*self.varied.values())
        ]

    def env(self, condition: dict[str, Any]) -> str:
        return condition["env"] if len(self.envs) > 1 else self.envs[0]

    def arguments(self, condition: dict[str, Any], connection: dict[str, Any]) -> dict[str, Any]:
        """Those of `make`. Trials already fill the cores, so each has one thread."""
        env_id = self.env(condition)
        if connection.get("address"):
            # Which module registers an id is for the server's operator to say.
            env_id = env_id.rpartition(":")[2]
        return {"env_id": env_id, "num_threads": 1, **self.options_of(condition), **connection}

    def method(self, condition: dict[str, Any]) -> Method:
        return self.methods[condition.get(self.role, next(iter(self.methods)))]

    def options_of(self, condition: dict[str, Any]) -> dict[str, Any]:
        varied = {name: value for name, value in condition.items() if name in OPTIONS}
        options: dict[str, Any] = self.options | varied | {"tick_rewards": True}
        if keywords := {
            name.removeprefix(_KEYWORD): value
            for name, value in condition.items()
            if name.startswith(_KEYWORD)
        }:
            options["env_kwargs"] = options.get("env_kwargs", {}) | keywords
        if self.sweep.idle_action is not None:
            options["idle_action"] = self.sweep.idle_action
        if isinstance(events := options.get("decide_on"), str) and events != "none":
            options["decide_on"] = events.split("+")  # commas part the values to try
        # TOML has no word for None, which turns off a stack or a size.
        return {name: None if value == "none" else value for name, value in options.items()}

    def settings_of(self, condition: dict[str, Any]) -> dict[str, Any]:
        return self.method(condition).checked_settings(self.given_settings(condition))

    def given_settings(self, condition: dict[str, Any]) -> dict[str, Any]:
        """Each learner is given those settings that it takes."""
        takes = self.method(condition).settings
        given = {**self.sweep.settings, **{name: condition[name] for name in self.factors}}
        return {name: value for name, value in given.items() if name in takes - OPTIONS}

    def _find_factors(self) -> dict[str, list[Any]]:
        sweep = self.sweep
        settings = {name for method in self.methods.values() for name in method.settings} - OPTIONS
        takers = " or ".join(self.methods)
        require_known(sweep.settings, settings, f"a setting of {takers}")
        vary = dict(sweep.vary)
        if isinstance(vary.get("env_kwargs"), Mapping):  # as TOML reads env_kwargs.g = [1, 2]
            vary |= {_KEYWORD + name: values for name, values in vary.pop("env_kwargs").items()}
        plain_names = [name for name in vary if not name.startswith(_KEYWORD)]
        require_known(plain_names, OPTIONS | settings, f"an option, or a setting of {takers}")

        varied: dict[str, Any] = {}
        if sweep.periods is not None:
            varied["decision_period"] = sweep.periods
        elif not sweep.vary and "decision_period" not in sweep.options:
            varied["decision_period"] = DEFAULT_PERIODS
        if sweep.act_between is not None:
            choice = _ACT_BETWEEN.check("act_between", sweep.act_between)
            varied["act_between_decisions"] = [True, False] if choice == "both" else [choice]
        names = [*varied, *vary, *sweep.options, *sweep.settings]
        names += ["idle_action"] * (sweep.idle_action is not None)
        if "env" in sweep.vary and len(self.envs) > 1:
            names.append("env")
        for name in names:
            if names.count(name) > 1:
                raise InvalidRequest(f"{name} is given twice; either vary it or fix it, once")
        if "tick_rewards" in sweep.vary or not sweep.options.get("tick_rewards", True):
            raise InvalidRequest("a sweep discounts by the tick, so leave tick_rewards out")

        varied = {name: _values(name, values) for name, values in {**varied, **vary}.items()}
        if "decision_period" in varied:
            periods = varied["decision_period"]
            varied["decision_period"] = sorted(_PERIOD.check("period", p) for p in periods)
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
    if is_plain_value(value):
        return value
    raise InvalidRequest(f"{value!r} cannot go in a manifest; use numbers, text, switches or lists")


def is_plain_value(value: Any) -> bool:
    is_finite = isinstance(value, float | np.integer | np.floating) and math.isfinite(value)
    return value is None or isinstance(value, str | int) or is_finite


def _environments(given: str | Sequence[str]) -> list[str]:
    """The ids in a list, in text with commas or spaces, and in the suites that either names."""
    envs: list[str] = []
    for name in re.findall(r"[^,;\s]+", " ".join(listed(given))):
        if re.fullmatch(r"atari\d*", suite := name.lower().replace("-", "")):
            require_known([suite], SUITES, "a suite")
        envs += SUITES.get(suite, [name])
    if not envs:
        raise InvalidRequest(f"env={given!r} names no environment; give one, such as CartPole-v1")
    return _values("env", envs)


def _values(name: str, given: Any) -> list[Any]:
    values = plain(parse_values(name, given) if isinstance(given, str) else listed(given))
    if not values:
        raise InvalidRequest(f"{name} has no values to try; give some, such as 1,2,4")
    for value in values:
        if values.count(value) > 1:
            raise InvalidRequest(f"{name} has the value {value!r} twice; give each once")
    return values
