"""The types of a sweep's values. Pydantic checks them, and a refusal says what was expected."""

import difflib
import functools
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, StrictStr, TypeAdapter, ValidationError

from tickwire import InvalidRequest
from tickwire.sweep._parsing import parse_value


def checked(name: str, value: Any, kind: Any) -> Any:
    """`value` as the type `kind`, whose last annotation is a `Field` with a description."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError:
        expected = kind.__metadata__[-1].description
        raise InvalidRequest(f"{name}={value!r} must be {expected}") from None


def require_known(names: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse the first of `names` that is not known, with the nearest one that is."""
    for name in names:
        if name not in known:
            spellings = {each.lower(): each for each in known}
            nearest = difflib.get_close_matches(str(name).lower(), spellings, 1, 0.5)
            choices = f"use one of {', '.join(sorted(known))}" if known else "there are none"
            advice = f"did you mean {spellings[nearest[0]]!r}?" if nearest else choices
            raise InvalidRequest(f"{name!r} is not {what}; {advice}")


_adapter = functools.cache(TypeAdapter)


def _number(value: Any) -> Any:
    """A number may be in quotes, or numpy's. Pydantic alone would also take True for 1."""
    value = parse_value(value) if isinstance(value, str) else value
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool):
        raise ValueError("a switch is no number")
    return value


def whole_number(most: int) -> Any:
    description = f"a whole number from 1 to {most:,}"
    return Annotated[int, BeforeValidator(_number), Field(ge=1, le=most, description=description)]


def optional(kind: Any) -> Any:
    return Annotated[kind | None, Field(description=kind.__metadata__[-1].description)]


_Number = Annotated[float, BeforeValidator(_number)]
Count = Annotated[
    int,
    BeforeValidator(_number),
    Field(ge=1, le=10**6, description="a whole number from 1 to 1,000,000"),
]
Fraction = Annotated[_Number, Field(ge=0, le=1, description="a number from 0 to 1")]
Discount = Annotated[_Number, Field(gt=0, le=1, description="above 0 and at most 1")]
Text = Annotated[StrictStr, Field(description="text, in quotes")]
Table = Annotated[Mapping[str, Any], Field(description="a table of names and values")]
