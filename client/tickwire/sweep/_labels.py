"""How values, conditions and scores are written, in tables, sentences and plots alike."""

import enum
import math
from collections.abc import Iterable
from typing import Any

_MOST_LISTED = 5


class _Marker(enum.StrEnum):
    CHOSEN = "chosen"


# Stands for the value of an option that the policy chooses for itself, at each decision.
CHOSEN = _Marker.CHOSEN


def show(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "+".join(value) or "none"
    return "none" if value is None else str(value)


def label(condition: dict[str, Any]) -> str:
    return ", ".join(f"{noun(name)} {show(value)}" for name, value in condition.items())


def noun(name: str) -> str:
    return "period" if name == "decision_period" else name


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def listing(items: Iterable[str]) -> str:
    """Such as "a, b and c", or the first few and a count of the rest."""
    *others, last = names = list(items)
    if len(names) > _MOST_LISTED:
        others, last = names[: _MOST_LISTED - 1], f"{len(names) - _MOST_LISTED + 1} more"
    return f"{', '.join(others)} and {last}" if others else last


def figure(value: float) -> str:
    """With one decimal, or as many as three significant digits take, up to nine."""
    magnitude = math.floor(math.log10(abs(float(f"{value:.3g}")))) if value else 1
    return f"{value:z.{min(max(1, 2 - magnitude), 9)}f}"
