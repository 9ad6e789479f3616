"""The report's two figures. Each is drawn twice: wide, and in one column for a phone."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from tickwire.sweep._comparison import Comparison, Summary
from tickwire.sweep._labels import label, show
from tickwire.sweep._statistics import interquartile_mean, interval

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


def draw(comparisons: list[Comparison]) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The figures that have data, by file name: wide as SVG and PNG, and narrow as SVG."""
    plots: dict[str, Callable[[list[Comparison], bool], Figure | None]] = {
        "scores": _scores,
        "curves": _curves,
    }
    wide: dict[str, bytes] = {}
    narrow = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for name, plot in plots.items():
            if figure := plot(comparisons, False):
                wide |= {f"{name}.{kind}": _saved(figure, kind) for kind in ("svg", "png")}
            if figure := plot(comparisons, True):
                narrow[f"{name}.svg"] = _saved(figure, "svg")
    return wide, narrow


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


def _legend(figure: Figure, lines: dict[str, Line2D]) -> None:
    """Puts the legend below the plots, and makes the figure taller by as much."""
    width, height = figure.get_size_inches()
    labels = [_wrapped(text, width - 0.3) for text in lines]
    entry_width = 0.7 + max(map(len, lines)) / 13
    columns = max(1, min(len(lines), int(width / entry_width)))
    rows = math.ceil(sum(text.count("\n") + 1 for text in labels) / columns)
    figure.set_size_inches(width, height + 0.22 * rows)
    figure.legend(list(lines.values()), labels, loc="outside lower center", ncols=columns)


def _scores(comparisons: list[Comparison], narrow: bool) -> Figure | None:
    shown = [comparison for comparison in comparisons if comparison.summaries]
    if not shown:
        return None
    columns = 1 if narrow or len(shown) == 1 else 2 if len(shown) in (2, 4) else 3
    rows = math.ceil(len(shown) / columns)
    width = _NARROW if narrow else {1: 7.5, 2: 9, 3: 10}[columns]
    height = 0.6 + rows * (3.8 if len(shown) == 1 and not narrow else 2.8)
    figure = _figure("Interquartile means, 95 % intervals and single seeds", width, height)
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
        at = places[[values.index(summary.condition[comparison.axis]) for summary in summaries]]
        at = at + nudge * (index - (len(series_names) - 1) / 2)
        for place, summary in zip(at, summaries, strict=True):
            scores = summary.measure("score")
            axes.plot([place] * len(scores), scores, ".", color=colour, alpha=0.35)
            axes.vlines(place, summary.low, summary.high, color=colour, linewidth=2)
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
    axes.margins(x=0.05 if is_scale else 0.25)
    axes.set_xlabel(_AXIS_NAMES.get(comparison.axis, comparison.axis))
    axes.set_ylabel("0 is random, 1 is human" if comparison.is_normalised else "score")
    axes.set_title(_wrapped(comparison.title, width))
    return lines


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
    title = "Scores in training: interquartile means and 95 % intervals"
    if len(rows) > _MOST_CURVE_ROWS:
        title += f" (the first {_MOST_CURVE_ROWS} of {len(rows)} groups of conditions)"
        rows = rows[:_MOST_CURVE_ROWS]
    width, columns, height = (_NARROW, 1, 3 * 2.2) if narrow else (10, 3, 2.7)
    figure = _figure(title, width, 0.6 + height * len(rows))
    grid = figure.subplots(3 * len(rows) // columns, columns, squeeze=False).reshape(-1, 3)
    axis = comparisons[0].axis
    values = comparisons[0].factors[axis]
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(values)))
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


def _plot_curve(axes: Axes, summary: Summary, column: int, colour: np.ndarray) -> Line2D:
    curves = [np.array(result.curve) for result in summary.results if result.curve]
    # Seeds are compared at the same place on the axis. One that ends sooner keeps its last score.
    start = np.median([curve[0, column] for curve in curves])
    end = np.median([curve[-1, column] for curve in curves])
    places = np.linspace(start, end, 50)
    scores = np.array([np.interp(places, curve[:, column], curve[:, 3]) for curve in curves]).T
    low, high = interval(scores)
    axes.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0)
    marker = "o" if start == end else ""
    return axes.plot(places, interquartile_mean(scores), color=colour, marker=marker)[0]
