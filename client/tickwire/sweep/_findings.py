"""Says in words what a comparison's table shows. Each claim is judged pair by pair."""

import math

from tickwire.sweep._comparison import Comparison, Summary
from tickwire.sweep._labels import figure, noun, show
from tickwire.sweep._statistics import FEWEST_SEEDS, overlapping_groups

_MOST_RANKED = 4
_MOST_SEEDS_ADVISED = 100


def all_findings(comparisons: list[Comparison]) -> list[str]:
    return [
        f"{comparison.title}: {text}" if len(comparisons) > 1 else text
        for comparison in comparisons
        for text in findings(comparison, comparison.compared)
    ]


def findings(comparison: Comparison, names: list[str]) -> list[str]:
    """A paragraph for each of the varied `names`, and each value of the other varied ones."""
    paragraphs = []
    for name in names:
        for shared, summaries in comparison.series(name).items():
            if len(summaries) > 1:
                first, *rest = _Sentences(name, summaries).all()
                first = f"With {shared}: {first}" if shared else _capitalised(first, name)
                paragraphs.append(" ".join([first, *(_capitalised(text, name) for text in rest)]))
    return paragraphs


def _capitalised(text: str, name: str) -> str:
    # An option's name keeps its spelling.
    return text if text.startswith(name) else text[0].upper() + text[1:]


def _is_clearly_above(one: Summary, other: Summary) -> bool:
    return min(one.seeds, other.seeds) >= FEWEST_SEEDS and one.low > other.high


class _Sentences:
    """The sentences of one paragraph, on conditions that differ only in the value of `name`."""

    def __init__(self, name: str, summaries: list[Summary]) -> None:
        self._name = name
        self._summaries = summaries
        self._ranked = sorted(summaries, key=lambda summary: -summary.score)

    def all(self) -> list[str]:
        return [self._ranking(), *self._clear_gaps(), *self._overlaps(), *self._what_would_settle()]

    def _ranking(self) -> str:
        scores = sorted({summary.score for summary in self._summaries}, reverse=True)
        best, *others = ([s for s in self._summaries if s.score == score] for score in scores)
        if not others:
            return f"{self._named(best)} have the same interquartile mean, {figure(scores[0])}."
        following = ", then ".join(
            f"{self._named(group)} ({figure(group[0].score)})"
            for group in others[: _MOST_RANKED - 1]
        )
        return (
            f"{self._named(best)} {'has' if len(best) == 1 else 'have'} the highest interquartile "
            f"mean ({figure(scores[0])}), followed by {following}."
        )

    def _clear_gaps(self) -> list[str]:
        # Conditions share a sentence only if each is clearly above the very same others.
        winners: dict[str, list[Summary]] = {}
        for summary in self._ranked:
            if below := [other for other in self._summaries if _is_clearly_above(summary, other)]:
                winners.setdefault(self._named(below), []).append(summary)
        return [
            f"{self._named(group)} {'is' if len(group) == 1 else 'are'} clearly above {below}."
            for below, group in winners.items()
        ]

    def _overlaps(self) -> list[str]:
        enough = [summary for summary in self._summaries if summary.seeds >= FEWEST_SEEDS]
        too_few = [summary for summary in self._summaries if summary.seeds < FEWEST_SEEDS]
        reason = f"as that takes {FEWEST_SEEDS} finished seeds of each."
        if len(enough) < 2:
            return [f"{self._named(self._summaries)} cannot be told apart, {reason}"]
        sentences = []
        groups = overlapping_groups([(summary.low, summary.high) for summary in enough])
        if ties := [self._named([enough[i] for i in group]) for group in groups if len(group) > 1]:
            sentences.append(
                "; nor can ".join([f"{ties[0]} cannot be told apart", *ties[1:]]) + "."
            )
        if too_few:
            sentences.append(f"{self._named(too_few)} cannot be told from any other, {reason}")
        return sentences

    def _what_would_settle(self) -> list[str]:
        """For the widest gap below the best condition that is not clear yet."""
        best = self._ranked[0]
        rivals = [
            other
            for other in self._ranked
            if other.score < best.score and not _is_clearly_above(best, other)
        ]
        if not rivals:
            return []
        rival = rivals[-1]
        # An interval narrows as the square root of the seeds.
        reach = sum(
            abs(end - summary.score) * math.sqrt(summary.seeds)
            for summary, end in ((best, best.low), (rival, rival.high))
        )
        needed = math.floor((reach / (best.score - rival.score)) ** 2) + 1
        needed = max(needed, FEWEST_SEEDS, min(best.seeds, rival.seeds) + 1)
        amount = f"about {needed}" if min(best.seeds, rival.seeds) > 1 else f"at least {needed}"
        if needed > _MOST_SEEDS_ADVISED:
            amount = f"over {_MOST_SEEDS_ADVISED}"
        return [
            f"if the gap between {self._named([best])} and {self._named([rival])} is real, "
            f"it would take {amount} seeds of each to show it."
        ]

    def _named(self, group: list[Summary]) -> str:
        in_order = [summary for summary in self._summaries if any(summary is s for s in group)]
        *others, last = (show(summary.condition[self._name]) for summary in in_order)
        word = "periods" if others and self._name == "decision_period" else noun(self._name)
        return f"{word} {', '.join(others)} and {last}" if others else f"{word} {last}"
