"""Says in words what a comparison's table shows. Conditions are compared pair by pair."""

import math

from tickwire.sweep._comparison import Comparison, Summary
from tickwire.sweep._evaluation import CHOOSABLE
from tickwire.sweep._labels import CHOSEN, figure, label, noun, show
from tickwire.sweep._statistics import FEWEST_SEEDS, overlapping_groups, stretch
from tickwire.sweep._sweep import OPTIONS

_MOST_RANKED = 4
_MOST_SEEDS_ADVISED = 100


def all_findings(comparisons: list[Comparison]) -> list[str]:
    return [
        f"{comparison.title}: {text}" if len(comparisons) > 1 else text
        for comparison in comparisons
        for text in main_findings(comparison) + other_findings(comparison)
    ]


def main_findings(comparison: Comparison) -> list[str]:
    """On what failed, and on the option that the plots have on their horizontal axis."""
    return [
        *_failures(comparison),
        *_paragraphs(comparison, comparison.axis),
        *(_reference(comparison, summary) for summary in comparison.references() if summary.seeds),
        *_partial_choices(comparison),
    ]


def other_findings(comparison: Comparison) -> list[str]:
    return [text for name in comparison.compared[1:] for text in _paragraphs(comparison, name)]


def _failures(comparison: Comparison) -> list[str]:
    sentences = []
    where = " in every game" if comparison.is_normalised else ""
    for summary in comparison.summaries:
        name, failed = comparison.name_of(summary), comparison.seeds - summary.seeds
        if not summary.seeds:
            sentences.append(f"No seed of {name} finished{where}, so it has no score.")
        elif failed:
            sentences.append(
                f"{failed} of the {comparison.seeds} seeds of {name} did not finish{where}, so its "
                f"score is that of the other {summary.seeds}."
            )
    return [" ".join(sentences)] if sentences else []


def _paragraphs(comparison: Comparison, name: str) -> list[str]:
    """A paragraph on the values of `name`, for each value of the other varied options."""
    paragraphs = []
    for shared, series in comparison.series(name).items():
        summaries = [summary for summary in series if summary.seeds]
        if len(summaries) > 1:
            first, *rest = _Sentences(name, summaries, comparison.statistic).all()
            first = f"With {shared}: {first}" if shared else _capitalised(first, name)
            paragraphs.append(" ".join([first, *(_capitalised(text, name) for text in rest)]))
    return paragraphs


def _reference(comparison: Comparison, summary: Summary) -> str:
    """On a policy that chooses a varied option itself, beside those that were given a value."""
    chosen = [name for name, value in summary.condition.items() if value is CHOSEN]
    rest = label({n: summary.condition[n] for n in comparison.compared if n not in chosen})
    nouns = " and ".join(map(noun, chosen))
    interval = f" ({summary.interval_text()})" if summary.has_interval else ""
    sentences = [
        f"{f'With {rest}: the' if rest else 'The'} policy chooses its own {nouns}, and the {nouns} "
        f"that it was given changed nothing. Its {comparison.statistic} is "
        f"{figure(summary.score)}{interval}.",
        *(_shares(summary, name) for name in chosen if summary.choices(name)),
    ]
    held = [name for name in comparison.compared if name in OPTIONS and name not in chosen]
    rivals = [
        other
        for other in comparison.summaries
        if other.seeds
        and all(other.condition[name] is not CHOSEN for name in chosen)
        and all(other.condition[name] == summary.condition[name] for name in held)
    ]
    verdicts: dict[str, list[str]] = {}
    for other in rivals:
        verdict = "cannot be told from"
        one, two = summary.among(1 + len(rivals)), other.among(1 + len(rivals))
        if not (one.has_interval and two.has_interval):
            verdict = f"cannot, without {FEWEST_SEEDS} finished seeds of each, be told from"
        elif one.is_clearly_above(two) or two.is_clearly_above(one):
            verdict = "is clearly above" if summary.score > other.score else "is clearly below"
        verdicts.setdefault(verdict, []).append(comparison.name_of(other))
    sentences += [f"It {verdict} {'; '.join(names)}." for verdict, names in verdicts.items()]
    return " ".join(sentences)


def _shares(summary: Summary, name: str) -> str:
    value, share = max(summary.choices(name).items(), key=lambda pair: pair[1])
    return f"It chose {noun(name)} {value} most often, in {100 * share:.0f} % of its decisions."


def _partial_choices(comparison: Comparison) -> list[str]:
    """On policies that chose an option, although its given value changed their results."""
    sentences = []
    for name in (name for name in comparison.compared if name in CHOOSABLE):
        for shared, series in comparison.series(name).items():
            if len(series) > 1 and any(summary.choices(name) for summary in series):
                sentences.append(
                    f"{f'With {shared}: the' if shared else 'The'} policy chose its own "
                    f"{noun(name)} in evaluation, so the table's {noun(name)} is only the value "
                    "that it was given."
                )
    return sentences


def _capitalised(text: str, name: str) -> str:
    # An option's name keeps its spelling.
    return text if text.startswith(name) else text[0].upper() + text[1:]


def _width(seeds: int) -> float:
    """How an interval's width depends on the number of seeds, up to a constant factor."""
    return stretch(seeds) * math.sqrt(seeds - 1) / seeds


class _Sentences:
    """The sentences of one paragraph, on conditions that differ only in the value of `name`."""

    def __init__(self, name: str, summaries: list[Summary], statistic: str) -> None:
        self._statistic = statistic
        self._name = name
        self._summaries = summaries = [summary.among(len(summaries)) for summary in summaries]
        self._ranked = sorted(summaries, key=lambda summary: -summary.score)

    def all(self) -> list[str]:
        return [self._ranking(), *self._clear_gaps(), *self._overlaps(), *self._what_would_settle()]

    def _ranking(self) -> str:
        scores = sorted({summary.score for summary in self._summaries}, reverse=True)
        best, *others = ([s for s in self._summaries if s.score == score] for score in scores)
        if not others:
            return f"{self._named(best)} have the same {self._statistic}, {figure(scores[0])}."
        following = ", then ".join(
            f"{self._named(group)} ({figure(group[0].score)})"
            for group in others[: _MOST_RANKED - 1]
        )
        return (
            f"{self._named(best)} {'has' if len(best) == 1 else 'have'} the highest "
            f"{self._statistic} ({figure(scores[0])}), followed by {following}."
        )

    def _clear_gaps(self) -> list[str]:
        # Conditions share a sentence only if each is clearly above the very same others.
        winners: dict[str, list[Summary]] = {}
        for summary in self._ranked:
            if below := [other for other in self._summaries if summary.is_clearly_above(other)]:
                winners.setdefault(self._named(below), []).append(summary)
        return [
            f"{self._named(group)} {'is' if len(group) == 1 else 'are'} clearly above {below}."
            for below, group in winners.items()
        ]

    def _overlaps(self) -> list[str]:
        enough = [summary for summary in self._summaries if summary.has_interval]
        too_few = [summary for summary in self._summaries if not summary.has_interval]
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
            if other.score < best.score and not best.is_clearly_above(other)
        ]
        if not rivals:
            return []
        rival = rivals[-1]
        fewest = min(best.seeds, rival.seeds)
        amount = f"at least {FEWEST_SEEDS}"
        if fewest >= FEWEST_SEEDS:
            reach = (best.score - best.low) / _width(best.seeds)
            reach += (rival.high - rival.score) / _width(rival.seeds)
            gap = best.score - rival.score
            counts = range(fewest + 1, _MOST_SEEDS_ADVISED + 1)
            needed = next((count for count in counts if reach * _width(count) < gap), None)
            amount = f"about {needed}" if needed else f"over {max(_MOST_SEEDS_ADVISED, fewest)}"
        return [
            f"if the gap between {self._named([best])} and {self._named([rival])} is real, "
            f"it would take {amount} seeds of each to show it."
        ]

    def _named(self, group: list[Summary]) -> str:
        in_order = [summary for summary in self._summaries if summary in group]
        *others, last = (show(summary.condition[self._name]) for summary in in_order)
        word = "periods" if others and self._name == "decision_period" else noun(self._name)
        return f"{word} {', '.join(others)} and {last}" if others else f"{word} {last}"
