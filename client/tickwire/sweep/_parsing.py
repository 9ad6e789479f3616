"""Reads what people type, on the command line and in a sweep file."""

import difflib
import math
import re
import tomllib
from collections.abc import Collection, Iterable
from numbers import Real
from pathlib import Path
from typing import Any

from tickwire import InvalidRequest

_LONGEST_RANGE = 1000
_WORDS = {"true": True, "on": True, "false": False, "off": False, "none": None}


def parse_value(text: str) -> Any:
    """A number, a switch or `none` if the text is one, and otherwise the text."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?\d[\d_]*", text, re.ASCII):
        return int(text.replace("_", ""))
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text, re.ASCII | re.IGNORECASE):
        return float(text)
    return text


def parse_values(name: str, text: str) -> list[Any]:
    """`1,2,4`, `1, 2, 4`, `1 2 4`, `1-8`, `episode,academy`, or a mixture."""
    values: list[Any] = []
    for part in re.findall(r"[^,;\s]+", re.sub(r"(?<=\d)\s*[-–]\s*(?=\d)", "-", text)):
        if ends := re.fullmatch(r"(\d+)-(\d+)", part, re.ASCII):
            first, last = map(int, ends.groups())
            if not 0 <= last - first < _LONGEST_RANGE:
                raise InvalidRequest(
                    f"{name} has the range {part}; a range must rise, as 1-8 does, and have at "
                    f"most {_LONGEST_RANGE} values"
                )
            values += range(first, last + 1)
        else:
            values.append(parse_value(part))
    return values


def read_toml(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InvalidRequest(f"cannot read the sweep file {path}: {error.strerror}") from error
    try:
        # Windows' editors open a file with a byte-order mark, and PowerShell writes UTF-16.
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        lines = re.split(r"\r\n?|\n", text)
        return tomllib.loads("\n".join(lines))
    except UnicodeDecodeError as error:
        raise InvalidRequest(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        # In quotes, so that an invisible character shows.
        line = f": {lines[int(place[1]) - 1]!r}" if place else ""
        raise InvalidRequest(f"{path} is not valid TOML: {error}{line}") from error


def require_known(names: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse the first of `names` that is not known, with the nearest one that is."""
    for name in names:
        if name not in known:
            spellings = {each.lower(): each for each in known}
            nearest = difflib.get_close_matches(str(name).lower(), spellings, 1, 0.5)
            choices = f"use one of {', '.join(sorted(known))}" if known else "there are none"
            advice = f"did you mean {spellings[nearest[0]]!r}?" if nearest else choices
            raise InvalidRequest(f"{name!r} is not {what}; {advice}")


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def whole_number(name: str, value: Any, most: int) -> int:
    if not (is_number(value) and value == int(value) and 1 <= value <= most):
        raise InvalidRequest(f"{name}={value!r} must be a whole number from 1 to {most:,}")
    return int(value)
