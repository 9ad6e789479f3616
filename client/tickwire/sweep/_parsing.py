"""Reads what people type, on the command line and in a sweep file."""

import io
import json
import re
import tomllib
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
        # Windows' editors open a file with a byte-order mark, and PowerShell writes UTF-16.
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
        return tomllib.loads(text)
    except OSError as error:
        raise InvalidRequest(f"cannot read the sweep file {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InvalidRequest(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        # In quotes, so that an invisible character shows.
        line = ": " + repr(text.split("\n")[int(place[1]) - 1]) if place else ""
        raise InvalidRequest(f"{path} is not valid TOML: {error}{line}") from error
