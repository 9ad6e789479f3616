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
from tickwire.sweep import _cluster, _manifest
from tickwire.sweep._findings import Comparison, label
from tickwire.sweep._folder import Folder, differences
from tickwire.sweep._preflight import check
from tickwire.sweep._processes import run_in_processes
from tickwire.sweep._sweep import Plan, Sweep
from tickwire.sweep._table import to_csv, to_row
from tickwire.sweep._trial import Hosting, Result, Trial, list_trials
from tickwire.sweep._typed import require_known


@dataclass(frozen=True)
class Results:
    """What a sweep found. A failed trial's row has an `error`, and no `score`."""

    rows: list[dict[str, Any]]
    """The rows of results.csv."""
    findings: list[str]
    """The report's sentences on what can be told apart."""
    summary: str
    """A table of each condition's score and interval, as text."""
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

    `jobs` trials run at once: by default one for each core, here or on the Ray cluster at
    `ray_address`. `connection` is `address`, `timeout`, `token` and `tls`, as for `make`.
    """
    require_known(connection, ("address", "timeout", "token", "tls"), "an argument of run")
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise tickwire.InvalidRequest(f"jobs={jobs!r} must be a whole number above 0")
    if importlib.util.find_spec("matplotlib") is None:
        raise tickwire.TickwireError(
            "a sweep's report needs the extra `sweep`: install Tickwire with it"
        )
    plan = Plan(sweep)
    hosting, effective_options, refusals = check(plan, connection)
    manifest = _manifest.describe(plan, effective_options)
    folder = Folder(Path(out))
    trials = list_trials(plan)
    cluster = _cluster.joined(ray_address) if ray_address else contextlib.nullcontext()
    with cluster, folder.claimed(manifest) as stored:
        results: dict[int, Result] = {}
        for trial in trials:
            refusal = refusals[trial.number // sweep.seeds]
            if result := folder.load(trial) or refusal:
                results[trial.number] = result
        # Seed by seed, so that the trials done so far predict how long the rest will take.
        missing = sorted((t for t in trials if t.number not in results), key=lambda t: t.seed)
        if missing and (changes := differences(stored["versions"], manifest["versions"])):
            raise tickwire.InvalidRequest(
                f"the sweep in {out} began with other versions ({changes}); finish it with "
                "those, or name another folder"
            )
        with (
            _Bar(len(trials), len(results), progress) as bar,
            contextlib.closing(_start(missing, hosting, jobs, bool(ray_address), bar)) as finishing,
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
    trials: list[Trial], hosting: Hosting, jobs: int | None, on_ray: bool, bar: "_Bar"
) -> Generator[tuple[Trial, Result]]:
    if on_ray:
        return _cluster.run_on_cluster(trials, hosting, jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return run_in_processes(trials, hosting, jobs or cores or 1, bar.advance)


def _publish(
    folder: Folder, plan: Plan, manifest: dict[str, Any], done: list[tuple[Trial, Result]]
) -> Results:
    from tickwire.sweep._report import report_files

    rows = [to_row(trial, result) for trial, result in done]
    folder.write("results.csv", to_csv(rows))
    comparison = Comparison(plan.varied, done)
    for name, data in report_files(plan, manifest, comparison, done).items():
        folder.write(name, data)
    return Results(rows, comparison.findings(), comparison.as_text(), folder.path / "report.html")


class _Bar(contextlib.AbstractContextManager):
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
