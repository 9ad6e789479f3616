"""Runs a sweep from its description to its report."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

import tickwire
from tickwire.sweep import _cluster, _exports, _manifest
from tickwire.sweep._comparison import compare
from tickwire.sweep._findings import all_findings
from tickwire.sweep._folder import SweepFolder, differences
from tickwire.sweep._labels import label
from tickwire.sweep._plan import Plan
from tickwire.sweep._preflight import check
from tickwire.sweep._processes import run_in_processes
from tickwire.sweep._sweep import Sweep
from tickwire.sweep._trial import Result, Trial, TrialServer, list_trials
from tickwire.sweep._validation import Count, checked, require_known
from tickwire_engine.cores import usable_cores


@dataclass(frozen=True)
class Results:
    """What `run` returns. A failed trial's row has an `error`, and no `score`."""

    rows: list[dict[str, Any]]
    """The rows of results.csv."""
    findings: list[str]
    """The report's sentences on what can be told apart."""
    summary: str
    """A table of each condition's interquartile mean and interval, as text."""
    report: Path
    """The path of report.html."""


def run(
    sweep: Sweep,
    out: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    ray_address: str | None = None,
    progress: bool = True,
    **connection: Any,
) -> Results:
    """Run those trials that the folder `out` lacks, and write the results and the report there.

    `jobs` trials run at once: by default one for each usable core, here or on the Ray cluster at
    `ray_address`. `connection` is `address`, `timeout`, `token`, `tls` and `name`, as for `make`.
    A trial's session has its number after the name.
    """
    require_known(connection, ("address", "timeout", "token", "tls", "name"), "an argument of run")
    jobs = None if jobs is None else checked("jobs", jobs, Count)
    if importlib.util.find_spec("matplotlib") is None:
        raise tickwire.TickwireError(
            "a sweep's report needs the extra `sweep`: install Tickwire with it"
        )
    plan = Plan(sweep)
    server, effective_options, refusals = check(plan, connection)
    manifest = _manifest.describe(plan, effective_options)
    folder = SweepFolder(Path(out))
    trials = list_trials(plan)
    cluster = _cluster.joined(ray_address) if ray_address else contextlib.nullcontext()
    with cluster, folder.claimed(plan, manifest) as stored:
        results: dict[int, Result] = {}
        for trial in trials:
            refusal = refusals[trial.number // sweep.seeds]
            if result := folder.load(trial) or refusal:
                results[trial.number] = result
        # Seed by seed, so that the trials done so far predict how long the rest will take.
        missing = sorted((t for t in trials if t.number not in results), key=lambda t: t.seed)
        changes = differences(_manifest.libraries(stored), _manifest.libraries(manifest))
        if missing and changes:
            raise tickwire.InvalidRequest(
                f"the sweep in {out} began with other versions ({changes}); finish it with "
                "those, or name another folder"
            )
        with (
            _ProgressBar(len(trials), len(results), progress) as bar,
            contextlib.closing(_start(missing, server, jobs, bool(ray_address), bar)) as finishing,
        ):
            for trial, result in finishing:
                results[trial.number] = result
                if result.error:
                    bar.say(f"failed: {label(trial.condition)}, seed {trial.seed}: {result.error}")
                else:
                    folder.save(trial, result)
                bar.finish(trial)
        return _publish(folder, plan, stored, [(trial, results[trial.number]) for trial in trials])


def _start(
    trials: list[Trial], server: TrialServer, jobs: int | None, on_ray: bool, bar: "_ProgressBar"
) -> Generator[tuple[Trial, Result]]:
    if on_ray:
        return _cluster.run_on_cluster(trials, server, jobs)
    return run_in_processes(trials, server, jobs or usable_cores(), bar.advance)


def _publish(
    folder: SweepFolder, plan: Plan, manifest: dict[str, Any], done: list[tuple[Trial, Result]]
) -> Results:
    from tickwire.sweep._report import report_files

    rows = [_exports.to_row(trial, result) for trial, result in done]
    folder.write("results.csv", _exports.to_csv(rows))
    for name, data in _exports.episode_files(plan, done).items():
        folder.write(name, data)
    comparisons = compare(plan, done)
    for name, data in report_files(plan, manifest, comparisons, done).items():
        folder.write(name, data)
    tables = [comparison.as_text(titled=len(plan.envs) > 1) for comparison in comparisons]
    findings = all_findings(comparisons)
    return Results(rows, findings, "\n\n".join(tables), folder.path / "report.html")


class _ProgressBar(contextlib.AbstractContextManager):
    """The bar that `run` shows, which counts running trials by their share of the budget."""

    def __init__(self, trials: int, done: int, shown: bool) -> None:
        self._done = done
        self._running: dict[int, float] = {}
        self._bar = tqdm(
            total=trials,
            initial=done,
            desc=f"{done}/{trials} trials",
            disable=not shown,
            smoothing=0,
            miniters=0,
            mininterval=0.2 if sys.stderr.isatty() else 10,
            bar_format="{desc} |{bar}| {percentage:3.0f}%, {elapsed} gone, {remaining} left",
        )

    def advance(self, trial: Trial, progress: float) -> None:
        self._running[trial.number] = progress
        self._show()

    def finish(self, trial: Trial) -> None:
        self._running.pop(trial.number, None)
        self._done += 1
        self._bar.set_description_str(f"{self._done}/{self._bar.total} trials", refresh=False)
        self._show()

    def say(self, line: str) -> None:
        if not self._bar.disable:
            self._bar.write(line, file=sys.stderr)

    def _show(self) -> None:
        self._bar.n = self._done + sum(self._running.values())
        self._bar.update(0)

    def __exit__(self, *_: object) -> None:
        self._bar.close()
