"""Between options as Python values and the `Options` message.

This checks only that each value fits its field. The server judges whether it makes sense.
"""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor

from tickwire.v1.options_pb2 import Options

_AUTO_FIRE = "fire_reset_auto"  # how fire_reset="auto" travels, since that field is a bool
_EACH_ACTS = "players_act_between_decisions"  # how a list of act_between_decisions travels
FIELDS: Mapping[str, Any] = {
    field.name: field
    for field in Options.DESCRIPTOR.fields
    if field.name not in (_AUTO_FIRE, _EACH_ACTS)
}


def choices(name: str) -> dict[str, int]:
    """The words that an option takes, with their numbers. Empty if it takes none."""
    enum = FIELDS[name].enum_type
    if enum is None:
        return {}
    return {value.name.rpartition("_")[2].lower(): value.number for value in enum.values[1:]}


def to_message(options: Mapping[str, Any]) -> Options:
    """Raises ValueError for an unknown name or a value of the wrong type."""
    fields: dict[str, Any] = {}
    for name, value in options.items():
        if name not in FIELDS:
            raise ValueError(_unknown(name))
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if name == "fire_reset" and isinstance(value, str) and value == "auto":
            fields[_AUTO_FIRE] = True
        elif name == "act_between_decisions" and isinstance(value, list | tuple) and value:
            fields[_EACH_ACTS] = [_field_value(name, flag) for flag in value]
        else:
            fields[name] = _field_value(name, value)
    return Options(**fields)


def from_message(message: Options) -> dict[str, Any]:
    """The options that are set. Raises ValueError for an enum's number that has no meaning."""
    options: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.name == _AUTO_FIRE:
            if value and "fire_reset" in options:
                raise ValueError(f"both fire_reset and {_AUTO_FIRE} are set; use one of them")
            options |= {"fire_reset": "auto"} if value else {}
            continue
        if field.name == _EACH_ACTS:
            if "act_between_decisions" in options:
                raise ValueError(f"both act_between_decisions and {_EACH_ACTS} are set; use one")
            options["act_between_decisions"] = tuple(value)
            continue
        if field.name == "decide_on":
            value = tuple(_word(field.name, number) for number in sorted(set(value)))
        elif field.name == "screen_size":
            value = (value.width, value.height) if value.width or value.height else None
        elif field.name == "stack":
            value = value or None
        elif _is_repeated(field):
            value = value[0] if len(value) == 1 else list(value)
        elif field.enum_type is not None:
            value = _word(field.name, value)
        options[field.name] = value
    return options


def _is_repeated(field: FieldDescriptor) -> bool:
    # Older versions of protobuf lack `is_repeated`, and newer ones lack `label`.
    return bool(field.default_value == [])


def _word(name: str, number: int) -> str:
    words = {number: word for word, number in choices(name).items()}
    if number not in words:
        raise ValueError(f"{name}={number} has no meaning; use one of {words}")
    return words[number]


def _number(name: str, word: Any) -> int:
    words = choices(name)
    if not isinstance(word, str) or word not in words:
        raise ValueError(f"{name}={word!r} is not known; use {' or '.join(map(repr, words))}")
    return words[word]


def _unknown(name: str) -> str:
    if near := difflib.get_close_matches(name, FIELDS, n=1):
        return f"unknown option {name!r}; did you mean {near[0]!r}?"
    return f"unknown option {name!r}; the options are {', '.join(FIELDS)}"


def _field_value(name: str, value: Any) -> Any:
    field = FIELDS[name]
    if name in ("screen_size", "stack"):
        return _size_or_none(name, value)
    if value is None:
        return None
    if name == "decide_on":
        events = value if isinstance(value, list | tuple | set | frozenset) else [value]
        return sorted({_number(name, event) for event in events})
    if field.enum_type is not None:
        return _number(name, value)
    if field.type == field.TYPE_BOOL:
        if not isinstance(value, bool):
            allowed = "True, False or 'auto'" if name == "fire_reset" else "True or False"
            raise ValueError(f"{name}={value!r} must be {allowed}")
        return value
    if field.type == field.TYPE_DOUBLE:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"{name}={value!r} must be a number")
        return value
    if not _is_repeated(field):
        return _whole_number(name, value)
    values = value if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise ValueError(f"{name} is empty; give one value, or one for each agent")
    return [_whole_number(name, each) for each in values]


def _size_or_none(name: str, value: Any) -> Any:
    """These two use zero on the wire to turn off what a preset turned on."""
    is_pair = name == "screen_size" and isinstance(value, list | tuple) and len(value) == 2
    first, second = value if is_pair else (value, value)
    if value is None:
        first = second = 0
    elif 0 in (_whole_number(name, first), _whole_number(name, second)):
        raise ValueError(f"{name}={value!r} must be at least 1; use None to turn it off")
    return int(first) if name == "stack" else {"width": int(first), "height": int(second)}


def _whole_number(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise ValueError(f"{name}={value!r} must be a whole number")
    if not -(2**31) <= value < 2**31:
        raise ValueError(f"{name}={value} is out of range; use a number that fits 32 bits")
    return int(value)
