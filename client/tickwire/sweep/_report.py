"""report.html: one page that needs no other file, and runs no script."""

import base64
from collections.abc import Iterable
from html import escape
from typing import Any

from tickwire.sweep import _plots
from tickwire.sweep._findings import Comparison, label, show
from tickwire.sweep._statistics import FEWEST_SEEDS, RESAMPLES
from tickwire.sweep._sweep import Plan
from tickwire.sweep._trial import Result, Trial

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 58rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
img { max-width: 100%; }
.findings { background: #f1f5f9; border-left: 4px solid #1f77b4; padding: .2rem 1rem; }
.scrolls, pre { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #ddd;
         white-space: nowrap; }
</style>"""


def report_files(
    plan: Plan, manifest: dict[str, Any], comparison: Comparison, done: list[tuple[Trial, Result]]
) -> dict[str, bytes]:
    """The page and its figures, by file name."""
    sweep = plan.sweep
    plots = _plots.draw(comparison, sweep.env)
    title = sweep.title or f"{sweep.env} with {', '.join(plan.methods)}"
    page = [_HEAD, _element("title", title), _element("h1", title)]
    failed = [(trial, result) for trial, result in done if result.error]
    headline = comparison.findings([comparison.axis])
    if failed:
        headline.append(f"{len(failed)} of {len(done)} trials failed, and are left out.")
    if headline:
        page += ['<div class="findings">', *(_element("p", text) for text in headline), "</div>"]
    if "scores.svg" in plots:
        page += [_image(plots["scores.svg"], "Scores, as in the table below")]
        page += [_table(comparison.table())]
    if others := comparison.findings(comparison.compared[1:]):
        page += ["<h2>Other comparisons</h2>", _list(others)]
    if "curves.svg" in plots:
        page += ["<h2>Learning curves</h2>"]
        page += [_image(plots["curves.svg"], "Scores against ticks, decisions and wall time")]
    if failed:
        page += ["<h2>Failed trials</h2>", *(_failure(*entry) for entry in failed)]
    page += ["<h2>Method</h2>", _list(_method(plan, manifest, done)), "</html>\n"]
    return plots | {"report.html": "\n".join(page).encode(errors="backslashreplace")}


def _method(plan: Plan, manifest: dict[str, Any], done: list[tuple[Trial, Result]]) -> list[str]:
    sweep = plan.sweep
    ((unit, amount),) = plan.budget.items()
    seeds = manifest["seeds"]
    lines = [f"Environment: {sweep.env}. {plan.role.capitalize()}: {', '.join(plan.methods)}."]
    if any(method.trains for method in plan.methods.values()):
        effect = "plays for equally long" if unit == "ticks" else "makes equally many decisions"
        overshoot = max(result.measures.get(f"training_{unit}", 0) for _, result in done) - amount
        lines += [
            f"The budget counts {unit}: {amount:,} for each trial, summed over {sweep.agents} "
            f"agents, so every period {effect}. Training ends with the step that reaches it"
            + (f", at most {overshoot:,} {unit} beyond." if overshoot > 0 else "."),
            f"The discount is {sweep.discount} for each tick, within a step too.",
            f"Training used the environment seeds {_blocks(seeds, 'training')}.",
            "Learning curves show episodes of training, with their exploration. Wall time depends "
            "on the machine and on what else it ran.",
        ]
    else:
        lines += ["Nothing was trained."]
    lines += [
        f"A trial's score is the mean undiscounted score of {sweep.episodes} evaluation episodes, "
        f"with the environment seeds {_blocks(seeds, 'evaluation')}. No trial trained on these.",
        f"Each condition ran with {sweep.seeds} trial seeds, which share no environment seed. "
        "All conditions use the same ones.",
        "A condition's score is the interquartile mean over its seeds, with a 95 % percentile "
        f"bootstrap interval from {RESAMPLES:,} resamples. Two conditions are told apart if each "
        f"has at least {FEWEST_SEEDS} seeds and their intervals do not overlap, with no "
        "correction for the number of comparisons. Those not told apart may still differ.",
    ]
    conditions = manifest["conditions"]
    for heading, key in (("Options", "options"), ("Settings", "settings")):
        if shared := _shared([condition[key] for condition in conditions if condition[key]]):
            lines.append(f"{heading} in common: {_pairs(shared)}.")
    if sweep.idle_action is not None:
        lines.append(f"The idle action is {sweep.idle_action}.")
    versions = ", ".join(f"{name} {version}" for name, version in manifest["versions"].items())
    return [*lines, f"Versions: {versions}."]


def _blocks(seeds: list[dict[str, Any]], use: str) -> str:
    blocks = [f"{seed[use][0]} to {seed[use][1]} (trial seed {seed['seed']})" for seed in seeds[:2]]
    return ", ".join(blocks) + (" and so on" if len(seeds) > 2 else "")


def _shared(tables: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        name: value
        for table in tables[:1]
        for name, value in table.items()
        if all(other.get(name) == value for other in tables)
    }


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} {show(value)}" for name, value in values.items())


def _failure(trial: Trial, result: Result) -> str:
    heading = f"{label(trial.condition)}, seed {trial.seed}: {result.error}"
    if not result.traceback:
        return _element("p", heading)
    return f"<details>{_element('summary', heading)}{_element('pre', result.traceback)}</details>"


def _element(tag: str, text: str) -> str:
    """The one way by which text enters the page."""
    return f"<{tag}>{escape(text)}</{tag}>"


def _list(items: Iterable[str]) -> str:
    return "<ul>\n" + "\n".join(_element("li", item) for item in items) + "\n</ul>"


def _table(rows: list[list[str]]) -> str:
    lines = (
        "<tr>" + "".join(_element("td" if number else "th", cell) for cell in row) + "</tr>"
        for number, row in enumerate(rows)
    )
    return '<div class="scrolls"><table>\n' + "\n".join(lines) + "\n</table></div>"


def _image(svg: bytes, description: str) -> str:
    data = base64.b64encode(svg).decode()
    return f'<p><img alt="{description}" src="data:image/svg+xml;base64,{data}"></p>'
