"""The description of an experiment, checked when it is made."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from tickwire import InvalidRequest
from tickwire.sweep._methods import relative_to
from tickwire.sweep._parsing import read_toml
from tickwire.sweep._seeds import BLOCK, MOST_SEEDS
from tickwire.sweep._training import DEFAULT_DISCOUNT
from tickwire.sweep._validation import DISCOUNT, TABLE, TEXT, Rule, require_known, whole_number
from tickwire.v1.options import FIELDS

OPTIONS = frozenset(FIELDS)
DEFAULT_TICKS = 300_000

Code = str | os.PathLike[str] | Callable[..., Any]

# The other keys depend on each other and on the learner, so `Plan` checks them.
_RULES = {
    "env": Rule(
        "text, in quotes, or a list of such ids",
        lambda env: all(isinstance(name, str) for name in listed(env)),
        lambda env: listed(env) if isinstance(env, Iterable) and not isinstance(env, str) else env,
    ),
    "vary": TABLE,
    "options": TABLE,
    "settings": TABLE,
    "seeds": whole_number(MOST_SEEDS),
    "ticks": whole_number(10**12).or_none(),
    "decisions": whole_number(10**12).or_none(),
    "discount": DISCOUNT,
    "agents": whole_number(BLOCK),
    "episodes": whole_number(BLOCK),
    "title": TEXT,
}


@dataclass(frozen=True)
class Sweep:
    """An experiment: every combination of the varied values, once for each seed.

    The fields are also the keys of a sweep file. docs/experiments.md describes each.
    """

    env: str | Sequence[str]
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
        for name, rule in _RULES.items():
            object.__setattr__(self, name, rule.check(name, getattr(self, name)))
        if self.ticks is not None and self.decisions is not None:
            raise InvalidRequest(
                f"ticks={self.ticks} and decisions={self.decisions} are both budgets; give one"
            )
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
        if "env" not in keys:
            raise InvalidRequest(f'{path} names no environment; add a line as env = "CartPole-v1"')
        for name in ("learner", "policy"):
            if name in keys:
                keys[name] = [relative_to(Path(path).parent, code) for code in listed(keys[name])]
        return cls(**keys)


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
