"""Sums up trials by condition: in each environment, and over several games."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tickwire.sweep import _statistics, _suites
from tickwire.sweep._labels import CHOSEN, figure, label, show
from tickwire.sweep._plan import Plan
from tickwire.sweep._trial import Result, Trial


@dataclass(frozen=True, eq=False)
class Summary:
    """One condition over its finished seeds: a row of a `Comparison`'s table.

    `score` is NaN without a seed, and `low` and `high` are NaN with too few for an interval. All
    three are rounded as the table shows them, so that a reader can check each sentence there.
    """

    condition: dict[str, Any]
    seeds: int
    score: float
    low: float
    high: float
    # Empty in a comparison over several games.
    results: list[Result]

    @property
    def has_interval(self) -> bool:
        return self.seeds >= _statistics.FEWEST_SEEDS

    def measure(self, name: str) -> np.ndarray:
        return np.array([result.measures[name] for result in self.results])

    def choices(self, name: str) -> dict[int, float]:
        """The share of evaluation's decisions in which the policy chose each period, or delay."""
        counts: Counter[int] = Counter()
        for result in self.results:
            counts.update(dict(result.choices.get(name, [])))
        return {value: counts[value] / counts.total() for value in sorted(counts)}

    def is_clearly_above(self, other: "Summary") -> bool:
        return self.low > other.high

    def among(self, conditions: int) -> "Summary":
        """With the wider interval by which it is compared, when many conditions are."""
        extra = _statistics.widening(conditions) - 1
        low, high = (end + extra * (end - self.score) for end in (self.low, self.high))
        return replace(self, low=low, high=high)

    def interval_text(self) -> str:
        if not self.has_interval:
            return "too few seeds"
        if self.low == self.high:
            return "no spread"
        return f"{figure(self.low)} to {figure(self.high)}"


class Comparison:
    """The conditions side by side in one environment, or normalised over several games.

    `run` makes these once the trials have ended, for the findings, tables and plots.
    """

    def __init__(self, plan: Plan, done: list[tuple[Trial, Result]], envs: list[str]) -> None:
        self.envs = envs
        self.is_normalised = len(envs) > 1
        self.is_atari_5 = _suites.is_atari_5(envs)
        self.title = f"{len(envs)} games, human-normalised" if self.is_normalised else envs[0]
        self.statistic = "interquartile mean"
        if self.is_atari_5:
            self.title, self.statistic = "Atari-5", "Atari-5 score"
        self.seeds = plan.sweep.seeds
        self.factors = plan.factors
        self.compared = [name for name, values in self.factors.items() if len(values) > 1]
        # What the plots have on their horizontal axis: the period, if several were tried.
        self.axis = next(iter(self.compared or self.factors))
        self.summaries = [self._summary(*entry) for entry in by_condition(plan, done, envs)]
        references = self.references()
        self.summaries.sort(key=lambda summary: summary in references)

    def _summary(self, condition: dict[str, Any], seeds: list[list[Result]]) -> Summary:
        scores = np.array([[result.measures["score"] for result in seed] for seed in seeds])
        values = np.full(3, np.nan)
        if seeds:
            statistic: _statistics.Statistic = _statistics.pooled_interquartile_mean
            if self.is_normalised:
                scores = _suites.normalised(scores, self.envs)
            if self.is_atari_5:
                statistic = _suites.atari_5_logarithm(self.envs)
            values[0] = statistic(scores)
            if len(seeds) >= _statistics.FEWEST_SEEDS:
                values[1:] = _statistics.stratified_interval(scores, statistic)
            if self.is_atari_5:
                values = _suites.atari_5_score(values)
        score, low, high = (value if np.isnan(value) else float(figure(value)) for value in values)
        results = [] if self.is_normalised else [result for (result,) in seeds]
        return Summary(condition, len(seeds), score, low, high, results)

    def series(self, name: str) -> dict[str, list[Summary]]:
        """Conditions that differ only in `name`, by a label of what they share."""
        series: dict[str, list[Summary]] = {}
        for summary in self.summaries:
            shared = {other: summary.condition[other] for other in self.compared if other != name}
            series.setdefault(label(shared), []).append(summary)
        return series

    def references(self) -> list[Summary]:
        """The conditions in which the policy chooses the value of a varied option itself."""
        return [s for s in self.summaries if any(v is CHOSEN for v in s.condition.values())]

    def name_of(self, summary: Summary) -> str:
        return label({name: summary.condition[name] for name in self.compared or self.factors})

    def table(self) -> list[list[str]]:
        """A heading, and a row for each condition."""
        rows = [[*self.factors, "seeds", self.statistic, "95 % interval"]]
        if not self.is_normalised:
            rows[0].append("decisions per episode")
        for summary in self.summaries:
            row = [*map(show, summary.condition.values()), str(summary.seeds)]
            if summary.seeds:
                row += [figure(summary.score), summary.interval_text()]
            if summary.results:
                row.append(figure(summary.measure("decisions_per_episode").mean()))
            rows.append(row + ["failed", "-", "-"][: len(rows[0]) - len(row)])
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
    """Each condition's results, as seeds by `envs`. A condition may have no seeds.

    A seed counts only if it finished in all of `envs`, or else some games would weigh more.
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
        yield condition, seeds
