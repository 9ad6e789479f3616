"""The report's two figures."""

import io
import warnings
from collections.abc import Callable

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from tickwire.sweep._findings import Comparison, Summary, label, show
from tickwire.sweep._statistics import interquartile_mean, interval

_STYLE: dict = {
    # Users' text is shown as typed, dollar signs too.
    "text.parse_math": False,
    "text.usetex": False,
    "svg.hashsalt": "tickwire",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
_MARKERS = "os^Dv"
_CURVE_AXES = ("ticks", "decisions", "seconds of wall time")
_MOST_CURVE_ROWS = 12


def draw(comparison: Comparison, env_id: str) -> dict[str, bytes]:
    """Each figure that has data, as SVG and PNG, by file name."""
    figures: dict[str, Callable[[Comparison, str], Figure | None]] = {
        "scores": _scores,
        "curves": _curves,
    }
    files = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for name, plot in figures.items():
            if figure := plot(comparison, env_id):
                for kind, metadata in (("svg", {"Date": None}), ("png", None)):
                    file = io.BytesIO()
                    figure.savefig(file, format=kind, dpi=110, metadata=metadata)
                    files[f"{name}.{kind}"] = file.getvalue()
                    # The layout is found by now, and finding it is most of the work.
                    figure.set_layout_engine("none")
    return files


def _scores(comparison: Comparison, env_id: str) -> Figure | None:
    series = comparison.series(comparison.axis)
    if not series:
        return None
    figure = Figure(figsize=(7.5, 4.2 + 0.2 * len(series)), layout="constrained")
    axes = figure.subplots()
    values = comparison.varied[comparison.axis]
    by_period = comparison.axis == "decision_period"
    places = np.log2(values) if by_period else np.arange(len(values))
    # Series stand a little apart, so that equal scores do not hide each other.
    nudge = 0.3 * min([*np.diff(places), 1]) / max(len(series), 4)
    handles = []
    for index, summaries in enumerate(series.values()):
        colour = f"C{index}"
        at = places[[values.index(summary.condition[comparison.axis]) for summary in summaries]]
        at = at + nudge * (index - (len(series) - 1) / 2)
        for place, summary in zip(at, summaries, strict=True):
            scores = summary.measure("score")
            axes.plot([place] * len(scores), scores, ".", color=colour, alpha=0.35)
            axes.vlines(place, summary.low, summary.high, color=colour, linewidth=2)
        handles += axes.plot(
            at,
            [summary.score for summary in summaries],
            color=colour,
            marker=_MARKERS[index % len(_MARKERS)],
            linestyle="-" if by_period else "",
        )
    # On a logarithmic axis, the labels of a long range of periods would run into each other.
    shown = [0]
    for index in range(1, len(places)):
        if not by_period or places[index] - places[shown[-1]] > np.ptp(places) / 30:
            shown.append(index)
    axes.set_xticks(places[shown], [show(values[index]) for index in shown])
    axes.margins(x=0.05 if by_period else 0.25)
    axes.set_xlabel("decision period, in ticks" if by_period else comparison.axis)
    axes.set_ylabel("score in evaluation")
    axes.set_title(f"{env_id}: interquartile means, 95 % intervals and single seeds", size=11)
    if any(series):
        figure.legend(handles, list(series), loc="outside lower center")
    return figure


def _curves(comparison: Comparison, env_id: str) -> Figure | None:
    rows = [
        (shared, summaries)
        for shared, summaries in comparison.series(comparison.axis).items()
        if any(map(_has_curves, summaries))
    ]
    if not rows:
        return None
    title = f"{env_id}: scores in training, interquartile means and 95 % intervals"
    if len(rows) > _MOST_CURVE_ROWS:
        title += f" (the first {_MOST_CURVE_ROWS} of {len(rows)} rows)"
        rows = rows[:_MOST_CURVE_ROWS]
    figure = Figure(figsize=(11, 0.9 + 2.7 * len(rows)), layout="constrained")
    figure.suptitle(title, size=11)
    grid = figure.subplots(len(rows), 3, sharex="col", sharey=True, squeeze=False)
    values = comparison.varied[comparison.axis]
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(values)))
    handles = {}
    for (shared, summaries), row in zip(rows, grid, strict=True):
        row[0].set_ylabel("score")
        row[1].set_title(shared, size=10)
        for summary in filter(_has_curves, summaries):
            index = values.index(summary.condition[comparison.axis])
            for column, axes in enumerate(row):
                handles[index] = _curve(axes, summary, column, colours[index])
    for column, name in enumerate(_CURVE_AXES):
        grid[-1][column].set_xlabel(name)
        grid[-1][column].set_xlim(left=0)
        if name in ("ticks", "decisions"):
            grid[-1][column].xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(
        [handles[index] for index in sorted(handles)],
        [label({comparison.axis: values[index]}) for index in sorted(handles)],
        loc="outside lower center",
        ncols=min(len(handles), 7),
    )
    return figure


def _has_curves(summary: Summary) -> bool:
    return any(result.curve for result in summary.results)


def _curve(axes: Axes, summary: Summary, column: int, colour: np.ndarray) -> Line2D:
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
