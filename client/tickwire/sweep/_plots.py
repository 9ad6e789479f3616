"""The report's figures. Each is drawn twice: wide, and in one column for a phone."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from tickwire.sweep._comparison import Comparison, Summary
from tickwire.sweep._evaluation import CHOOSABLE
from tickwire.sweep._labels import CHOSEN, label, listing, show
from tickwire.sweep._statistics import FEWEST_SEEDS, interquartile_mean, interval

_STYLE: dict = {
    # Users' text is shown as typed, dollar signs too.
    "text.parse_math": False,
    "text.usetex": False,
    "svg.hashsalt": "tickwire",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.titlesize": 10,
    "figure.titlesize": 11,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
_UPRIGHT: dict = {"rotation": 90, "ha": "center", "va": "bottom"}
_MARKERS = "os^Dv"
_AXIS_NAMES = {
    "decision_period": "decision period, in ticks",
    "action_delay": "action delay, in ticks",
}
_CURVE_AXES = ("ticks", "decisions", "seconds of wall time")
_MOST_CURVE_ROWS = 12
# In inches: at 96 pixels to the inch, this fills a phone's screen without being scaled down.
_NARROW = 3.7
_LETTERS_PER_INCH = 11


class Picture(NamedTuple):
    """A figure for the report, as SVG."""

    wide: bytes
    narrow: bytes


@dataclass
class Drawings:
    """The figures that have data. `scores` and `choices` are by a comparison's title."""

    files: dict[str, bytes] = field(default_factory=dict)
    scores: dict[str, Picture] = field(default_factory=dict)
    choices: dict[str, Picture] = field(default_factory=dict)
    curves: Picture | None = None


def draw(comparisons: list[Comparison]) -> Drawings:
    drawn = Drawings()

    def picture(plot: Callable[[bool], Figure | None], file: str = "") -> Picture | None:
        if not ((wide := plot(False)) and (narrow := plot(True))):
            return None
        svg = _saved(wide, "svg")
        if file:
            drawn.files |= {f"{file}.svg": svg, f"{file}.png": _saved(wide, "png")}
        return Picture(svg, _saved(narrow, "svg"))

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        is_alone = len(comparisons) == 1
        for each in comparisons:
            if scores := picture(partial(_scores, [each]), "scores" * is_alone):
                drawn.scores[each.title] = scores
            if choices := picture(partial(_choices, each)):
                drawn.choices[each.title] = choices
        if not is_alone and (together := _scores(comparisons, False)):
            drawn.files |= {f"scores.{kind}": _saved(together, kind) for kind in ("svg", "png")}
        drawn.curves = picture(partial(_curves, comparisons), "curves")
    return drawn


def _saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=110, metadata={"Date": None} if kind == "svg" else None)
    # The layout is found by now, and finding it is most of the work.
    figure.set_layout_engine("none")
    return file.getvalue()


def _wrapped(text: str, inches: float) -> str:
    return textwrap.fill(text, int(inches * _LETTERS_PER_INCH))


def _figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(_wrapped(title, width))
    return figure


def _legend(figure: Figure, lines: dict[str, Any]) -> None:
    """Puts the legend below the plots, and makes the figure taller by as much."""
    width, height = figure.get_size_inches()
    labels = [_wrapped(text, width - 0.3) for text in lines]
    entry_width = 0.7 + max(map(len, lines)) / 13
    columns = max(1, min(len(lines), int(width / entry_width)))
    rows = math.ceil(sum(text.count("\n") + 1 for text in labels) / columns)
    figure.set_size_inches(width, height + 0.22 * rows)
    figure.legend(list(lines.values()), labels, loc="outside lower center", ncols=columns)


def _scores(comparisons: list[Comparison], narrow: bool) -> Figure | None:
    shown = [comparison for comparison in comparisons if any(s.seeds for s in comparison.summaries)]
    if not shown:
        return None
    columns = 1 if narrow or len(shown) == 1 else 2 if len(shown) in (2, 4) else 3
    rows = math.ceil(len(shown) / columns)
    width = _NARROW if narrow else {1: 7.5, 2: 9, 3: 10}[columns]
    height = 0.6 + rows * (3.8 if len(shown) == 1 and not narrow else 2.8)
    parts = ["Atari-5 scores" if all(each.is_atari_5 for each in shown) else "Interquartile means"]
    parts += ["95 % intervals"] * any(s.has_interval for each in shown for s in each.summaries)
    parts += ["single seeds"] * any(not each.is_normalised for each in shown)
    figure = _figure(listing(parts), width, height)
    # A series has one colour in every game, even where another one failed.
    names = list(dict.fromkeys(name for each in shown for name in each.series(each.axis)))
    lines: dict[str, Line2D] = {}
    for index, comparison in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        lines |= _plot_scores(axes, comparison, names, width / columns)
    if any(lines):
        _legend(figure, lines)
    return figure


def _plot_scores(
    axes: Axes, comparison: Comparison, series_names: list[str], width: float
) -> dict[str, Line2D]:
    values = comparison.factors[comparison.axis]
    places, is_scale = _places(comparison.axis, values)
    # Series stand a little apart, so that equal scores do not hide each other.
    nudge = 0.3 * min(np.diff(np.sort(places)), default=1) / max(len(series_names), 4)
    lines = {}
    for name, summaries in comparison.series(comparison.axis).items():
        index = series_names.index(name)
        colour = f"C{index}"
        if summaries[0].condition[comparison.axis] is CHOSEN:
            (summary,) = summaries
            if summary.has_interval:
                axes.axhspan(summary.low, summary.high, color=colour, alpha=0.15, linewidth=0)
            if summary.seeds:
                line = axes.axhline(summary.score, color=colour, linestyle="--")
                lines[", ".join(filter(None, [name, label({comparison.axis: CHOSEN})]))] = line
            continue
        at = places[[values.index(summary.condition[comparison.axis]) for summary in summaries]]
        at = at + nudge * (index - (len(series_names) - 1) / 2)
        for place, summary in zip(at, summaries, strict=True):
            scores = summary.measure("score")
            axes.plot([place] * len(scores), scores, ".", color=colour, alpha=0.35)
            if summary.has_interval:
                axes.vlines(place, summary.low, summary.high, color=colour, linewidth=1)
            if not summary.seeds:
                where = axes.get_xaxis_transform()
                axes.text(place, 0.03, "failed", transform=where, color=colour, **_UPRIGHT)
        # The score of a condition that failed is NaN, which leaves a gap in the line.
        (lines[name],) = axes.plot(
            np.sort(at),
            [summaries[row].score for row in np.argsort(at)],
            color=colour,
            marker=_MARKERS[index % len(_MARKERS)],
            linestyle="-" if is_scale else "",
        )
    # On a scale, the labels of close values would run into each other.
    first, *others = np.argsort(places)
    ticks = [first]
    for row in others:
        if not is_scale or places[row] - places[ticks[-1]] > np.ptp(places) / (4 * width):
            ticks.append(row)
    labels = [show(values[row]) for row in ticks]
    if not is_scale and sum(map(len, labels)) > 8 * width:
        axes.set_xticks(places[ticks], [_wrapped(text, 1.5) for text in labels], rotation=90)
    else:
        axes.set_xticks(places[ticks], labels)
    margin = (0.06 if is_scale else 0.25) * np.ptp(places) + nudge * len(series_names) / 2
    axes.set_xlim(places.min() - margin, places.max() + margin)
    axes.set_xlabel(_AXIS_NAMES.get(comparison.axis, comparison.axis))
    axes.set_ylabel("0 is random, 1 is human" if comparison.is_normalised else "score")
    if comparison.is_atari_5:
        axes.set_ylabel("Atari-5 score, in per cent of human")
    axes.set_title(_wrapped(comparison.title, width))
    return lines


def _choices(comparison: Comparison, narrow: bool) -> Figure | None:
    """A histogram of the periods, or delays, that each condition's policy chose."""
    names = [name for name in CHOOSABLE if any(s.choices(name) for s in comparison.summaries)]
    if not names:
        return None
    figure = _figure("What the policies chose in evaluation", _NARROW if narrow else 7.5, 0.4)
    figure.set_figheight(0.4 + 2.4 * len(names))
    choosers = [s for s in comparison.summaries if any(map(s.choices, names))]
    bars = {}
    for row, name in enumerate(names):
        axes = figure.add_subplot(len(names), 1, row + 1)
        values = sorted({value for summary in choosers for value in summary.choices(name)})
        bar_width = 0.8 / len(choosers)
        for index, summary in enumerate(choosers):
            shares = summary.choices(name)
            bars[comparison.name_of(summary)] = axes.bar(
                np.arange(len(values)) + bar_width * (index - (len(choosers) - 1) / 2),
                [100 * shares.get(value, 0) for value in values],
                bar_width,
                color=f"C{index}",
            )
        every = math.ceil(len(values) / (2 * figure.get_figwidth()))
        axes.set_xticks(range(len(values))[::every], map(str, values[::every]))
        axes.set_xlabel(_AXIS_NAMES[name])
        axes.set_ylabel("% of decisions")
    if len(comparison.summaries) > 1:
        _legend(figure, bars)
    return figure


def _places(name: str, values: list[Any]) -> tuple[np.ndarray, bool]:
    """Where each value stands on the horizontal axis, and whether that axis is a scale."""
    if name == "decision_period":
        return np.log2(values), True
    if name == "action_delay" and all(isinstance(value, int) for value in values):
        return np.array(values, float), True
    return np.arange(len(values)), False


def _curves(comparisons: list[Comparison], narrow: bool) -> Figure | None:
    rows = [
        (", ".join(filter(None, [comparison.title, shared])), comparison.title, summaries)
        for comparison in comparisons
        for shared, summaries in comparison.series(comparison.axis).items()
        if any(map(_has_curves, summaries))
    ]
    if not rows:
        return None
    title = "Scores in training: interquartile means"
    if any(summary.has_interval for *_, summaries in rows for summary in summaries):
        title += " and 95 % intervals"
    if len(rows) > _MOST_CURVE_ROWS:
        title += f" (the first {_MOST_CURVE_ROWS} of {len(rows)} groups of conditions)"
        rows = rows[:_MOST_CURVE_ROWS]
    width, columns, height = (_NARROW, 1, 3 * 2.2) if narrow else (10, 3, 2.7)
    figure = _figure(title, width, 0.6 + height * len(rows))
    grid = figure.subplots(3 * len(rows) // columns, columns, squeeze=False).reshape(-1, 3)
    axis = comparisons[0].axis
    values = [*comparisons[0].factors[axis], CHOSEN]
    colours = [*matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(values) - 1)), "C3"]
    lines = {}
    first_of_env: dict[str, Axes] = {}
    for (heading, env, summaries), row in zip(rows, grid, strict=True):
        row[0 if narrow else 1].set_title(_wrapped(heading, width))
        for column, axes in enumerate(row):
            if first_of_env.setdefault(env, axes) is not axes:
                axes.sharey(first_of_env[env])
            for summary in filter(_has_curves, summaries):
                index = values.index(summary.condition[axis])
                lines[index] = _plot_curve(axes, summary, column, colours[index])
            axes.set_xlabel(_CURVE_AXES[column])
            axes.set_ylabel("score" if narrow or column == 0 else "")
            axes.set_xlim(left=0)
            if _CURVE_AXES[column] in ("ticks", "decisions"):
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _legend(figure, {label({axis: values[index]}): lines[index] for index in sorted(lines)})
    return figure


def _has_curves(summary: Summary) -> bool:
    return any(result.curve for result in summary.results)


def _plot_curve(axes: Axes, summary: Summary, column: int, colour: Any) -> Line2D:
    curves = [np.array(result.curve) for result in summary.results if result.curve]
    # Seeds are compared at the same place on the axis. One that ends sooner keeps its last score.
    start = np.median([curve[0, column] for curve in curves])
    end = np.median([curve[-1, column] for curve in curves])
    places = np.linspace(start, end, 50)
    scores = np.array([np.interp(places, curve[:, column], curve[:, 3]) for curve in curves]).T
    if len(curves) >= FEWEST_SEEDS:
        axes.fill_between(places, *interval(scores), color=colour, alpha=0.2, linewidth=0)
    marker = "o" if start == end else ""
    return axes.plot(places, interquartile_mean(scores), color=colour, marker=marker)[0]
