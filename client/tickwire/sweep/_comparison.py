"""Sums up trials by condition: in each environment, and over several games."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tickwire.sweep import _suites
from tickwire.sweep._labels import figure, label, show
from tickwire.sweep._plan import Plan
from tickwire.sweep._statistics import interquartile_mean, stratified_interval
from tickwire.sweep._trial import Result, Trial


@dataclass(frozen=True)
class Summary:
    """One condition over its finished seeds: a row of a `Comparison`'s table.

    `score` is the interquartile mean. It and its interval are rounded as the table shows them,
    so that a sentence can rest on nothing that a reader cannot see there.
    """

    condition: dict[str, Any]
    seeds: int
    score: float
    low: float
    high: float
    # Empty in a comparison over several games.
    results: list[Result]

    def measure(self, name: str) -> np.ndarray:
        return np.array([result.measures[name] for result in self.results])


class Comparison:
    """The conditions side by side in one environment, or normalised over several games.

    `run` makes these once the trials have ended, for the findings, tables and plots.
    """

    def __init__(self, plan: Plan, done: list[tuple[Trial, Result]], envs: list[str]) -> None:
        self.is_normalised = len(envs) > 1
        self.title = f"{len(envs)} games, human-normalised" if self.is_normalised else envs[0]
        self.factors = plan.factors
        self.compared = [name for name, values in self.factors.items() if len(values) > 1]
        # What the plots have on their horizontal axis: the period, if several were tried.
        self.axis = next(iter(self.compared or self.factors))
        self.summaries = []
        for condition, seeds in by_condition(plan, done, envs):
            scores = np.array([[result.measures["score"] for result in seed] for seed in seeds])
            if self.is_normalised:
                scores = _suites.normalised(scores, envs)
            exact = interquartile_mean(scores.ravel()), *stratified_interval(scores)
            score, low, high = (float(figure(float(value))) for value in exact)
            results = [] if self.is_normalised else [result for (result,) in seeds]
            self.summaries.append(Summary(condition, len(seeds), score, low, high, results))

    def series(self, name: str) -> dict[str, list[Summary]]:
        """Conditions that differ only in `name`, by a label of what they share."""
        series: dict[str, list[Summary]] = {}
        for summary in self.summaries:
            shared = {other: summary.condition[other] for other in self.compared if other != name}
            series.setdefault(label(shared), []).append(summary)
        return series

    def table(self) -> list[list[str]]:
        """A heading, and a row for each condition."""
        rows = [[*self.factors, "seeds", "interquartile mean", "95 % interval"]]
        if not self.is_normalised:
            rows[0].append("decisions per episode")
        for summary in self.summaries:
            row = [*map(show, summary.condition.values()), str(summary.seeds)]
            row += [figure(summary.score), f"{figure(summary.low)} to {figure(summary.high)}"]
            if not self.is_normalised:
                row.append(figure(summary.measure("decisions_per_episode").mean()))
            rows.append(row)
        return rows

    def as_text(self, titled: bool) -> str:
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in table]
        return "\n".join([self.title, *lines] if titled else lines)


def compare(plan: Plan, done: list[tuple[Trial, Result]]) -> list[Comparison]:
    """One over the games that have a human score, if there are several, then one for each."""
    games = list(filter(_suites.has_human_score, plan.envs))
    groups = [games] if len(games) > 1 else []
    return [Comparison(plan, done, envs) for envs in groups + [[env] for env in plan.envs]]


def by_condition(
    plan: Plan, done: list[tuple[Trial, Result]], envs: list[str]
) -> Iterator[tuple[dict[str, Any], list[list[Result]]]]:
    """Each condition's results, as seeds by `envs`.

    A seed counts only if it finished in all of them, or else some games would weigh more.
    """
    conditions: dict[str, dict[str, Any]] = {}
    finished: dict[tuple[str, int, str], Result] = {}
    for trial, result in done:
        if plan.env(trial.condition) in envs:
            condition = {name: trial.condition[name] for name in plan.factors}
            conditions.setdefault(repr(condition), condition)
            if not result.error:
                finished[repr(condition), trial.seed, plan.env(trial.condition)] = result
    for key, condition in conditions.items():
        seeds = [
            [finished[key, seed, env] for env in envs]
            for seed in range(plan.sweep.seeds)
            if all((key, seed, env) in finished for env in envs)
        ]
        if seeds:
            yield condition, seeds
