"""Between options as Python values and the `Options` message."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from tickwire.v1.options_pb2 import Options
from tickwire_engine.options import checked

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
    """Raises ValueError for an unknown name, or a value of the wrong type or out of range."""
    fields: dict[str, Any] = {}
    for name, value in checked(options).items():
        if name == "fire_reset" and value == "auto":
            name, value = _AUTO_FIRE, True
        elif name == "act_between_decisions" and isinstance(value, list):
            name = _EACH_ACTS
        elif name == "decide_on":
            value = [choices(name)[event] for event in value]
        elif name == "screen_size":  # this and `stack` are zero to turn off what a preset turned on
            value = dict(zip(("width", "height"), value or (0, 0), strict=True))
        elif name == "stack":
            value = value or 0
        elif _is_repeated(FIELDS[name]):
            value = value if isinstance(value, list) else [value]
        elif FIELDS[name].enum_type is not None:
            value = choices(name)[value]
        fields[name] = value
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
            options["act_between_decisions"] = list(value)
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
