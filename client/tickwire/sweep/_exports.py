"""A sweep's numbers for other programs: results.csv, and the episodes' scores as arrays."""

import csv
import io
from typing import Any

import numpy as np

from tickwire.sweep import _suites
from tickwire.sweep._comparison import by_condition
from tickwire.sweep._labels import label
from tickwire.sweep._plan import Plan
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


def episode_files(plan: Plan, done: list[tuple[Trial, Result]]) -> dict[str, bytes]:
    """For each condition an array of seeds by environments by episodes, as rliable takes them."""
    kept = [(trial, result) for trial, result in done if result.episode_scores]
    scores = {
        label(condition).encode(errors="backslashreplace").decode(): np.array(
            [[result.episode_scores for result in seed] for seed in seeds]
        )
        for condition, seeds in by_condition(plan, kept, plan.envs)
        if seeds
    }
    files = {"episodes.npz": _to_npz(scores)}
    if all(map(_suites.has_human_score, plan.envs)):
        files["episodes-normalised.npz"] = _to_npz(
            {
                name: _suites.normalised(array.swapaxes(1, 2), plan.envs).swapaxes(1, 2)
                for name, array in scores.items()
            }
        )
    return files


def _to_npz(arrays: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def _cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula. The apostrophe marks it as text.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
