"""Between plain Python data and `Value` messages. Nothing here is pickled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tickwire.v1.tensor import CODES, pack, unpack
from tickwire.v1.tensor_pb2 import Value

MOST_LEVELS = 16
_MOST_VALUES = 100_000  # in one message from a client, which a server decodes between other work


@dataclass(frozen=True)
class Omitted:
    """Stands for a value of an info that cannot travel."""

    type_name: str


def to_message(value: Any, name: str = "the value") -> Value:
    """Raises ValueError for anything but numbers, text, bytes, arrays and containers of them."""
    _write(value, message := Value(), name, MOST_LEVELS, may_omit=False)
    return message


def info_to_message(info: Any) -> Value:
    """The entries that cannot travel become `Omitted`."""
    given = info if isinstance(info, Mapping) else {}
    _write(given, message := Value(), "info", MOST_LEVELS, may_omit=True)
    return message


def from_message(message: Value) -> Any:
    """Raises ValueError if the message contradicts itself, or is too large."""
    return _read(message, [_MOST_VALUES])


def info_from_message(message: Value) -> dict[Any, Any]:
    info: dict[Any, Any] = _read(message, None)
    return info


def _write(value: Any, into: Value, name: str, levels: int, *, may_omit: bool) -> None:
    match value:
        case None:
            into.SetInParent()
        case str():
            into.text = str.__str__(value)
        case bytes():
            into.data = bytes(value)
        case np.ndarray() | np.generic() if value.dtype in CODES:
            pack(np.asarray(value), into.array if isinstance(value, np.ndarray) else into.scalar)
        case np.ndarray() if value.dtype.kind == "U":
            _write(value.tolist(), into.text_array, name, levels - 1, may_omit=False)
        case bool():
            into.flag = value
        case int() if -(2**63) <= value < 2**63:
            into.integer = int(value)
        case int():
            into.digits = str(int(value))
        case float():
            into.number = value
        case Mapping() | list() | tuple() if levels <= 0:
            raise ValueError(f"{name[:200]} is nested more than {MOST_LEVELS} deep; flatten it")
        case Mapping():
            into.dict.SetInParent()
            for key, each in value.items():
                _write_entry(key, each, into, f"{name}[{key!r}]", levels - 1, may_omit=may_omit)
        case list() | tuple():
            items = into.list if isinstance(value, list) else into.tuple
            items.SetInParent()
            for each in value:
                _write(each, items.values.add(), name, levels - 1, may_omit=False)
        case _:
            raise ValueError(
                f"{name} holds a {type(value).__name__}, which cannot be sent or stored; use "
                "numbers, booleans, text, arrays, or lists and dictionaries of them"
            )


def _write_entry(key: Any, value: Any, into: Value, name: str, levels: int, may_omit: bool) -> None:
    written_key, written = into.dict.keys.add(), into.dict.values.add()
    try:
        _write(key, written_key, name, levels, may_omit=False)
    except ValueError:
        if not may_omit:
            raise
        written_key.text, written.omitted = ascii(key), type(key).__name__
        return
    try:
        _write(value, written, name, levels, may_omit=may_omit)
    except ValueError:
        if not may_omit:
            raise
        written.omitted = type(value).__name__


def _read(message: Value, budget: list[int] | None) -> Any:
    """`budget` holds how many more values may be read. An info has none, and may omit values."""
    if (kind := message.WhichOneof("kind")) is None:
        return None
    content = getattr(message, kind)
    match kind:
        case "digits":
            return int(content)
        case "array":
            return unpack(content)
        case "scalar":
            return unpack(content)[()]
        case "text_array":
            texts = np.array(_read(content, budget), object)
            # numpy pads every entry to the longest, so this can be far larger than its message.
            size = texts.size * max((len(str(text)) for text in texts.flat), default=0)
            if budget is not None and size > 100 * _MOST_VALUES:
                raise ValueError("it holds an array of text that is too large; use a list")
            return texts.astype(str)
        case "omitted":
            if budget is not None:
                raise ValueError("it holds a value that is `omitted`")
            return Omitted(content)
        case "list" | "tuple" | "dict":
            if budget is not None:
                budget[0] -= len(content.keys) + len(content.values)
                if budget[0] < 0:
                    raise ValueError(f"it holds over {_MOST_VALUES:,} values; use an array")
            values = [_read(each, budget) for each in content.values]
            if kind != "dict":
                return values if kind == "list" else tuple(values)
            try:
                return dict(zip((_read(key, budget) for key in content.keys), values, strict=True))
            except TypeError as error:
                raise ValueError(f"it has a key of an {error}") from None
    return content
