"""Sums up trials by condition, and says in words what can be told apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tickwire.sweep._statistics import (
    FEWEST_SEEDS,
    interquartile_mean,
    interval,
    overlapping_groups,
)
from tickwire.sweep._trial import Result, Trial


@dataclass(frozen=True)
class Summary:
    """One condition, over its finished trials."""

    condition: dict[str, Any]
    results: list[Result]
    score: float
    low: float
    high: float

    def measure(self, name: str) -> np.ndarray:
        return np.array([result.measures[name] for result in self.results])


class Comparison:
    def __init__(self, varied: dict[str, list[Any]], done: list[tuple[Trial, Result]]) -> None:
        self.varied = varied
        self.compared = [name for name, values in varied.items() if len(values) > 1]
        # What the plots have on their horizontal axis: the period, if several were tried.
        self.axis = next(iter(self.compared or varied))
        by_condition: dict[str, tuple[dict[str, Any], list[Result]]] = {}
        for trial, result in done:
            if not result.error:
                entry = by_condition.setdefault(repr(trial.condition), (trial.condition, []))
                entry[1].append(result)
        self.summaries = []
        for condition, results in by_condition.values():
            scores = np.array([result.measures["score"] for result in results])
            score = float(interquartile_mean(scores))
            self.summaries.append(Summary(condition, results, score, *interval(scores).tolist()))

    def series(self, name: str) -> dict[str, list[Summary]]:
        """Conditions that differ only in `name`, by a label of what they share."""
        series: dict[str, list[Summary]] = {}
        for summary in self.summaries:
            shared = {other: summary.condition[other] for other in self.compared if other != name}
            series.setdefault(label(shared), []).append(summary)
        return series

    def findings(self, names: list[str] | None = None) -> list[str]:
        """A sentence for each of `names` (all, by default) and each value of the others."""
        sentences = []
        for name in self.compared if names is None else names:
            for shared, summaries in self.series(name).items():
                if len(summaries) > 1:
                    text = _finding(name, summaries)
                    sentences.append(
                        f"With {shared}: {text}" if shared else _capitalised(text, name)
                    )
        return sentences

    def table(self) -> list[list[str]]:
        """A heading, and a row for each condition."""
        heading = [*self.varied, "seeds", "score", "95 % interval", "decisions per episode"]
        return [heading] + [
            [
                *map(show, summary.condition.values()),
                str(len(summary.results)),
                _figure(summary.score),
                f"{_figure(summary.low)} to {_figure(summary.high)}",
                _figure(summary.measure("decisions_per_episode").mean()),
            ]
            for summary in self.summaries
        ]

    def as_text(self) -> str:
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in table)


def show(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "none" if value is None else str(value)


def label(condition: dict[str, Any]) -> str:
    return ", ".join(f"{_noun(name)} {show(value)}" for name, value in condition.items())


def _noun(name: str) -> str:
    return "period" if name == "decision_period" else name


def _capitalised(text: str, name: str) -> str:
    # An option's name keeps its spelling.
    return text if text.startswith(name) else text[0].upper() + text[1:]


def _figure(value: float) -> str:
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def _finding(name: str, summaries: list[Summary]) -> str:
    def named(group: list[Summary]) -> str:
        *others, last = (show(summary.condition[name]) for summary in group)
        noun = "periods" if others and name == "decision_period" else _noun(name)
        return f"{noun} {', '.join(others)} and {last}" if others else f"{noun} {last}"

    seeds = min(len(summary.results) for summary in summaries)
    if seeds < FEWEST_SEEDS:
        return (
            f"{named(summaries)} cannot be told apart, as that takes {FEWEST_SEEDS} finished "
            f"seeds of each, not {seeds}."
        )
    groups = [
        [summaries[index] for index in group]
        for group in overlapping_groups([(summary.low, summary.high) for summary in summaries])
    ]
    if len(groups) == 1:
        return f"{named(summaries)} cannot be told apart."
    best = max(summaries, key=lambda summary: summary.score)
    below = [summary for summary in summaries if summary.high < best.low]
    ties = [named(group) for group in groups if len(group) > 1]
    if not ties:
        return f"{named(summaries)} can be told apart, and {named([best])} scores highest."
    text = f"{ties[0]} cannot be told apart" + "".join(f"; nor can {tie}" for tie in ties[1:])
    if not below:
        return f"{text}."
    leaders = [summary for summary in summaries if summary.score == best.score]
    return f"{text}. The highest score, at {named(leaders)}, is clearly above {named(below)}."
