"""results.csv: a row for each trial."""

import csv
import io
from typing import Any

from tickwire.sweep._trial import Result, Trial

_MEASURES = (
    "score",
    "decisions_per_episode",
    "ticks_per_episode",
    "training_ticks",
    "training_decisions",
    "seconds",
)


def to_row(trial: Trial, result: Result) -> dict[str, Any]:
    measures = {name: result.measures.get(name) for name in _MEASURES}
    own = {"seed": trial.seed, **measures, "trial": trial.number, "error": result.error}
    # A learner's setting may share a name with one of these columns.
    varied = {
        f"setting_{name}" if name in own else name: value for name, value in trial.condition.items()
    }
    return varied | own


def to_csv(rows: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    writer.writerows([_cell(value) for value in row.values()] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula. The apostrophe marks it as text.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
