"""The lines of the benchmark's table."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tickwire._cli.benchmarks.race import Rate


class Line(NamedTuple):
    """One figure, and what it is compared with. A row of the benchmark yields these."""

    work: str
    ours: str
    other: str = ""
    theirs: str = ""
    ratio: str = ""


class Comparison(NamedTuple):
    """Our rate and another at the same work in one game, until `with_means` makes it a Line."""

    game: str
    work: str
    ours: Rate
    other: str
    theirs: Rate

    @property
    def ratio(self) -> float:
        return self.ours.median / self.theirs.median


def compare(work: str, ours: Rate, other: str, theirs: Rate) -> Line:
    return Line(work, str(ours), other, str(theirs), f"{ours.median / theirs.median:.2f}")


def with_means(comparisons: Iterable[Comparison]) -> Iterator[Line]:
    """A line for each, and then for each kind of work the geometric mean over the games."""
    by_work = defaultdict(list)
    for each in comparisons:
        by_work[each.work].append(each)
        yield compare(f"{each.game}, {each.work}", each.ours, each.other, each.theirs)
    for work, games in by_work.items():
        if len(games) > 1:
            ours = statistics.geometric_mean(each.ours.median for each in games)
            theirs = statistics.geometric_mean(each.theirs.median for each in games)
            worst = min(games, key=lambda each: each.ratio)
            ratio = f"{ours / theirs:.2f}; least {worst.ratio:.2f} ({worst.game})"
            title = f"Mean of {len(games)} games, {work}"
            yield Line(title, f"{ours:,.0f}", "the same", f"{theirs:,.0f}", ratio)
