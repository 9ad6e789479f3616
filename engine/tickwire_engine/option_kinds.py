"""The kinds of value that an option can take.

`check` returns a value in its one normal form, or raises InvalidRequest with the option's name.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from tickwire_engine.errors import InvalidRequest

_INT32 = -(2**31), 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class Kind(ABC):
    """`default` holds where neither the id nor a preset sets the option."""

    default: Any = None

    @abstractmethod
    def check(self, name: str, value: Any) -> Any: ...


@dataclass(frozen=True)
class Flag(Kind):
    """True or False, or else the one word in `also`."""

    default: bool = False
    also: str = ""

    def check(self, name: str, value: Any) -> Any:
        if isinstance(value, bool) or (self.also and isinstance(value, str) and value == self.also):
            return value
        allowed = f"True, False or {self.also!r}" if self.also else "True or False"
        raise InvalidRequest(f"{name}={value!r} must be {allowed}")


class Flags(Flag):
    """One flag, or a list with one for each player of a world."""

    def check(self, name: str, value: Any) -> Any:
        if isinstance(value, list | tuple) and value:
            return [Flag.check(self, name, each) for each in value]
        return Flag.check(self, name, value)


@dataclass(frozen=True)
class Word(Kind):
    """One of the words of a `Literal`."""

    literal: Any

    def check(self, name: str, value: Any) -> Any:
        words = get_args(self.literal)
        if not isinstance(value, str) or value not in words:
            known = " or ".join(map(repr, words))
            raise InvalidRequest(f"{name}={value!r} is not known; use {known}")
        return value


class Words(Word):
    """Any number of those words. Their order does not matter."""

    def check(self, name: str, value: Any) -> Any:
        given = value if isinstance(value, list | tuple | set | frozenset) else [value]
        chosen = {Word.check(self, name, word) for word in given}
        return tuple(word for word in get_args(self.literal) if word in chosen) or None


@dataclass(frozen=True)
class Number(Kind):
    """A number from `low` to `high`, inclusive."""

    low: int = _INT32[0]
    high: int = _INT32[1]

    def check(self, name: str, value: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InvalidRequest(f"{name}={value!r} must be a number")
        return float(self._in_range(name, value))

    def _in_range(self, name: str, value: float) -> float:
        if not self.low <= value <= self.high:
            raise InvalidRequest(f"{name}={value} is out of range; use {self.low} to {self.high:,}")
        return value


class Whole(Number):
    """A whole number."""

    def check(self, name: str, value: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, int | np.integer):
            raise InvalidRequest(f"{name}={value!r} must be a whole number")
        return self._in_range(name, int(value))


class PerAgent(Whole):
    """One whole number, or a list with one for each agent."""

    def check(self, name: str, value: Any) -> Any:
        given = value if isinstance(value, list | tuple | range) else [value]
        if not given:
            raise InvalidRequest(f"{name} is empty; give one value, or one for each agent")
        values = [Whole.check(self, name, each) for each in given]
        return values[0] if len(values) == 1 else values


class Size(Whole):
    """A whole number. For this kind, None turns off what a preset turned on."""

    def check(self, name: str, value: Any) -> Any:
        if isinstance(value, int) and value is not False and value == 0:
            raise InvalidRequest(f"{name}=0 must be at least 1; use None to turn it off")
        return Whole.check(self, name, value)


class Sides(Size):
    """A width and a height, or one size for both."""

    def check(self, name: str, value: Any) -> Any:
        is_pair = isinstance(value, list | tuple) and len(value) == 2
        return tuple(Size.check(self, name, side) for side in (value if is_pair else [value] * 2))
