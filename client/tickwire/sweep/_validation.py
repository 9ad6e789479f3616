"""The types of a sweep's values, and refusals that say what was expected."""

import difflib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np

from tickwire import InvalidRequest
from tickwire.sweep._parsing import parse_value


class Rule(NamedTuple):
    """A value is read first, and then tested. `description` completes the words "must be"."""

    description: str
    accepts: Callable[[Any], bool]
    read: Callable[[Any], Any] = lambda value: value

    def check(self, name: str, value: Any) -> Any:
        if not self.accepts(read := self.read(value)):
            raise InvalidRequest(f"{name}={value!r} must be {self.description}")
        return read

    def or_none(self) -> "Rule":
        return self._replace(accepts=lambda value: value is None or self.accepts(value))


def require_known(names: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse the first of `names` that is not known, with the nearest one that is."""
    for name in names:
        if name not in known:
            spellings = {each.lower(): each for each in known}
            nearest = difflib.get_close_matches(str(name).lower(), spellings, 1, 0.5)
            choices = f"use one of {', '.join(sorted(known))}" if known else "there are none"
            advice = f"did you mean {spellings[nearest[0]]!r}?" if nearest else choices
            raise InvalidRequest(f"{name!r} is not {what}; {advice}")


def _number(value: Any, kind: type) -> Any:
    """As `kind`, if that loses nothing. A number may be in quotes, or numpy's, but no switch."""
    value = parse_value(value) if isinstance(value, str) else value
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in (int, float) and abs(value) < 2**53 and kind(value) == value:
        return kind(value)
    return value


def whole_number(most: int) -> Rule:
    return Rule(
        f"a whole number from 1 to {most:,}",
        lambda value: type(value) is int and 1 <= value <= most,
        lambda value: _number(value, int),
    )


def _real_number(description: str, accepts: Callable[[float], bool]) -> Rule:
    return Rule(
        description,
        lambda value: type(value) is float and accepts(value),
        lambda value: _number(value, float),
    )


COUNT = whole_number(10**6)
DISCOUNT = _real_number("above 0 and at most 1", lambda value: 0 < value <= 1)
TEXT = Rule("text, in quotes", lambda value: isinstance(value, str))
TABLE = Rule(
    "a table of names and values",
    lambda value: isinstance(value, Mapping) and all(isinstance(name, str) for name in value),
)

# The types of the built-in learners' settings.
Count = Annotated[int, COUNT]
Fraction = Annotated[float, _real_number("a number from 0 to 1", lambda value: 0 <= value <= 1)]
