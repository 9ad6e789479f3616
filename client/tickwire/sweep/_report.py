"""report.html: one page that needs no other file, and runs no script."""

import base64
from collections.abc import Iterable
from html import escape
from typing import Any

from tickwire.sweep import _plots, _suites
from tickwire.sweep._comparison import Comparison
from tickwire.sweep._findings import main_findings, other_findings
from tickwire.sweep._inputs import notices
from tickwire.sweep._labels import counted, label, listing, show
from tickwire.sweep._plan import Plan
from tickwire.sweep._statistics import FEWEST_SEEDS, MOST_UNCORRECTED, RESAMPLES
from tickwire.sweep._trial import Result, Trial

_SVG_ADDRESS = "data:image/svg+xml;base64,"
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
pre { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #ddd; }
td:nth-last-child(-n+3) { white-space: nowrap; }
.scrolls { overflow-x: auto; margin: 1rem 0; }
/* On a phone a row becomes a block, in which each value stands beside its heading. */
@media (max-width: 40rem) {
  h1 { font-size: 1.5rem; }
  h2 { font-size: 1.25rem; }
  ul { padding-left: 1.2rem; }
  table, caption, tbody, tr { display: block; }
  thead { display: none; }
  tr { padding: .5rem 0; border-bottom: 1px solid #bbb; }
  td { display: flex; justify-content: space-between; gap: 1rem; padding: 0; border: 0;
       overflow-wrap: anywhere; }
  td::before { content: attr(data-heading); color: #555; text-align: left; }
}
</style>"""


def report_files(
    plan: Plan,
    manifest: dict[str, Any],
    comparisons: list[Comparison],
    done: list[tuple[Trial, Result]],
) -> dict[str, bytes]:
    """The page and its figures, by file name."""
    drawn = _plots.draw(comparisons)
    envs = plan.envs[0] if len(plan.envs) == 1 else f"{len(plan.envs)} environments"
    title = plan.sweep.title or f"{envs} with {', '.join(plan.methods)}"
    page = [_HEAD, _element("title", title), _element("h1", title)]
    failed = [(trial, result) for trial, result in done if result.error]
    failures = (
        [f"{len(failed)} of {len(done)} trials failed. They are listed at the end."]
        if failed
        else []
    )
    page += _boxed(failures + notices(plan, done))
    for comparison in comparisons:
        heading = [_element("h2", comparison.title)] if len(comparisons) > 1 else []
        page += ["<section>", *heading, *_section(comparison, drawn), "</section>"]
    if curves := _picture(drawn.curves, "Scores against ticks, decisions and wall time"):
        page += ["<h2>Learning curves</h2>", *curves]
    if failed:
        page += ["<h2>Failed trials</h2>", *(_failure(*entry) for entry in failed)]
    method = _method(plan, manifest, done)
    if comparisons[0].is_normalised:
        method[-1:-1] = _normalising(plan, comparisons[0])
    page += ["<h2>Method</h2>", _list(method), "</html>\n"]
    return drawn.files | {"report.html": "\n".join(page).encode(errors="backslashreplace")}


def _section(comparison: Comparison, drawn: _plots.Drawings) -> list[str]:
    title = comparison.title
    section = [
        *_boxed(main_findings(comparison)),
        *_picture(drawn.scores.get(title), f"{title}: scores, as in the table below"),
        _table(title, comparison.table()),
        *_picture(drawn.choices.get(title), f"{title}: a histogram of the policies' choices"),
    ]
    if others := other_findings(comparison):
        section += ["<h3>Other comparisons</h3>", _list(others)]
    return section


def _normalising(plan: Plan, comparison: Comparison) -> list[str]:
    pooled = "Its interquartile mean is over every game and seed together."
    lines = [
        "A human-normalised score is (score − random) / (human − random). "
        f"{_suites.ATARI_5_METHOD if comparison.is_atari_5 else pooled} The interval resamples "
        "each game's seeds separately. A seed counts there only if it finished in every game.",
        f"{_suites.SOURCE} With other options, such as sticky actions, another mode or a shorter "
        "limit, 1 stands for human play only roughly.",
    ]
    if others := [env for env in plan.envs if not _suites.has_human_score(env)]:
        lines.append(f"Left out of that mean, for want of a human score: {', '.join(others)}.")
    return lines


def _method(plan: Plan, manifest: dict[str, Any], done: list[tuple[Trial, Result]]) -> list[str]:
    sweep = plan.sweep
    ((unit, amount),) = plan.budget.items()
    seeds = manifest["seeds"]
    envs, methods = ", ".join(plan.envs), ", ".join(plan.methods)
    lines = [f"Environment: {envs}. {plan.role.capitalize()}: {methods}."]
    if any(method.trains for method in plan.methods.values()):
        effect = "plays for equally long" if unit == "ticks" else "makes equally many decisions"
        overshoot = max(result.measures.get(f"training_{unit}", 0) for _, result in done) - amount
        lines += [
            f"The budget counts {unit}: {amount:,} for each trial, summed over "
            f"{counted(sweep.agents, 'agent')}, so that every period {effect}. Unless the "
            "learner stops sooner, training ends with the step that reaches it"
            + (f", at most {overshoot:,} {unit} beyond." if overshoot > 0 else "."),
            f"The discount is {sweep.discount} for each tick, within a step too.",
            f"Training used the environment seeds {_blocks(seeds, 'training')}.",
            "Learning curves show episodes of training, with their exploration. Wall time depends "
            "on the machine and on what else it ran.",
        ]
    else:
        lines += ["Nothing was trained."]
    lines += [
        f"A trial's score is the mean undiscounted score of "
        f"{counted(sweep.episodes, 'evaluation episode')}, with the environment seeds "
        f"{_blocks(seeds, 'evaluation')}. No trial of this sweep trained on these.",
        f"Each condition was given the same {counted(sweep.seeds, 'trial seed')}. No two trial "
        "seeds share an environment seed. The table says how many finished.",
        "A condition's interquartile mean is the mean of its trials' scores, less the lowest and "
        f"the highest quarter. From {FEWEST_SEEDS} seeds on it has a 95 % confidence interval: the "
        f"percentile bootstrap of {RESAMPLES:,} resamples, widened by Student's t to hold its "
        'level with few seeds. "No spread" means that the resamples gave one value.',
        "One condition is clearly above another if their intervals do not overlap. "
        f"Where over {MOST_UNCORRECTED} are compared, Tukey's range test first widens the "
        "intervals, so that a false claim among them keeps a chance of under 5 %. Those that "
        "cannot be told apart may still differ. An estimate of the seeds needed assumes that the "
        "gap and the spread of the scores stay as they are.",
    ]
    chosen = {name for _, result in done for name in result.choices}
    conditions = manifest["conditions"]
    for heading, key in (("Options", "options"), ("Settings", "settings")):
        shared = _shared([condition[key] for condition in conditions if condition[key]])
        if shared := {name: value for name, value in shared.items() if name not in chosen}:
            lines.append(f"{heading} in common: {_pairs(shared)}.")
    if sweep.idle_action is not None:
        lines.append(f"The idle action is {sweep.idle_action}.")
    if files := sorted({path for _, result in done for path in result.files or ()}):
        lines.append(f"Trials read {listing(files)}. The digests are in the folder trials.")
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
    return f"<{tag}>{escape(text)}</{tag}>"


def _list(items: Iterable[str]) -> str:
    return "<ul>\n" + "\n".join(_element("li", item) for item in items) + "\n</ul>"


def _boxed(paragraphs: list[str]) -> list[str]:
    inner = [_element("p", text) for text in paragraphs]
    return ['<div class="findings">', *inner, "</div>"] if inner else []


def _table(caption: str, table: list[list[str]]) -> str:
    # With spaces, a long heading can wrap.
    headings, rows = [heading.replace("_", " ") for heading in table[0]], table[1:]
    lines = [_element("caption", caption)]
    lines += ["<thead><tr>", *(_element("th", heading) for heading in headings), "</tr></thead>"]
    for row in rows:
        cells = (
            f'<td data-heading="{escape(heading)}">{escape(cell)}</td>'
            for heading, cell in zip(headings, row, strict=True)
        )
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return '<div class="scrolls"><table>\n' + "\n".join(lines) + "\n</table></div>"


def _picture(picture: _plots.Picture | None, description: str) -> list[str]:
    if picture is None:
        return []
    wide, narrow = (_SVG_ADDRESS + base64.b64encode(svg).decode() for svg in picture)
    return [
        f'<p><picture><source media="(max-width: 48rem)" srcset="{narrow}">'
        f'<img alt="{escape(description)}" src="{wide}"></picture></p>'
    ]
