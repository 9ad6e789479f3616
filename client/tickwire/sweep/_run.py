"""Runs a sweep from its description to its report."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

import tickwire
from tickwire.sweep import _cluster, _exports, _manifest
from tickwire.sweep._choices import Choices
from tickwire.sweep._comparison import compare
from tickwire.sweep._digests import is_users_file
from tickwire.sweep._findings import all_findings
from tickwire.sweep._folder import SweepFolder, differences
from tickwire.sweep._inputs import Inputs, keyed, notices, shortened
from tickwire.sweep._labels import label
from tickwire.sweep._plan import Plan
from tickwire.sweep._preflight import Preflight, check
from tickwire.sweep._processes import run_in_processes
from tickwire.sweep._reading import Reads
from tickwire.sweep._sweep import Sweep
from tickwire.sweep._trial import Result, Trial, list_trials
from tickwire.sweep._validation import COUNT, require_known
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
    jobs = COUNT.or_none().check("jobs", jobs)
    if not all(map(importlib.util.find_spec, ("filelock", "matplotlib", "scipy"))):
        raise tickwire.TickwireError("a sweep needs the extra `sweep`: install Tickwire with it")
    plan = Plan(sweep)
    folder = SweepFolder(Path(out))
    with contextlib.ExitStack() as stack:
        preflight = check(plan, connection)
        manifest = _manifest.describe(plan, preflight.options)
        if ray_address:
            stack.enter_context(_cluster.joined(ray_address))
        stored = stack.enter_context(folder.locked(plan, manifest))
        trials = list_trials(plan)
        results = {
            trial.number: result
            for trial in trials
            if (result := folder.load(trial) or preflight.refusals[trial.number // sweep.seeds])
        }
        choices = Choices(plan, results)
        # Seed by seed, so that the trials done so far predict how long the rest will take.
        missing = [t for t in trials if t.number not in results and not choices.is_redundant(t)]
        missing.sort(key=lambda trial: trial.seed)
        changes = differences(_manifest.libraries(stored), _manifest.libraries(manifest))
        if missing and changes:
            raise tickwire.InvalidRequest(
                f"the sweep in {out} began with other versions ({changes}); finish it with "
                "those, or name another folder"
            )
        inputs = _checked_inputs(folder, plan, preflight, results, will_run=bool(missing))
        folder.save_manifest(stored)

        with _ProgressBar(len(results) + len(missing), len(results), progress) as bar:
            needed = _needed(missing, choices, bar)
            if ray_address:
                finishing = _cluster.run_on_cluster(needed, connection, jobs)
            else:
                jobs = jobs or usable_cores()
                finishing = run_in_processes(needed, connection, jobs, bar.advance)
            for trial, result in stack.enter_context(contextlib.closing(finishing)):
                if result.error:
                    bar.say(f"failed: {label(trial.condition)}, seed {trial.seed}: {result.error}")
                else:
                    _save(folder, inputs, trial, result)
                results[trial.number] = result
                bar.finish(trial)
        return _publish(folder, plan, stored, choices.merged())


def _needed(missing: list[Trial], choices: Choices, bar: "_ProgressBar") -> Iterator[Trial]:
    """Lazily, as a trial that finishes can make later ones redundant."""
    for trial in missing:
        if choices.is_redundant(trial):
            bar.skip()
        else:
            yield trial


def _checked_inputs(
    folder: SweepFolder,
    plan: Plan,
    preflight: Preflight,
    results: dict[int, Result],
    will_run: bool,
) -> Inputs:
    """What the folder's trials have read, if all of it that can be checked now is unchanged."""
    has_trials = any(not result.error for result in results.values())
    inputs = Inputs(folder.load_inputs() if has_trials else {}, folder.path)
    # A finished sweep's report can be written again after any upgrade of a library.
    inputs.check_files(installed_too=will_run)
    for name, method in plan.methods.items():
        if method.weights:
            inputs.add([(f"an array that {name} holds", method.weights)])
    inputs.add((f"the code of {env}", digest) for env, digest in plan.env_digests.items())
    if will_run:
        inputs.add(preflight.behaviours.items())
    return inputs


def _save(folder: SweepFolder, inputs: Inputs, trial: Trial, result: Result) -> None:
    reads, result.reads = result.reads, Reads()
    inputs.add(keyed(reads))
    if inputs.digests != inputs.saved:
        folder.save_inputs(inputs.digests)
        inputs.saved = inputs.digests
    result.files = {shortened(path): digest for path, digest in reads.files if is_users_file(path)}
    result.files |= {f"${name}": digest for name, digest in reads.variables.items()}
    result.files_before = [digest for path, digest in reads.files_before if is_users_file(path)]
    result.rewritten = list(map(shortened, reads.rewritten))
    folder.save(trial, result)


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
    findings = notices(plan, done) + all_findings(comparisons)
    return Results(rows, findings, "\n\n".join(tables), folder.path / "report.html")


class _ProgressBar(contextlib.AbstractContextManager):
    """The bar that `run` shows, which counts running trials by their share of the budget."""

    def __init__(self, trials: int, done: int, shown: bool) -> None:
        self._trials, self._done = trials, done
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
        self._show()

    def skip(self) -> None:
        self._trials = self._bar.total = self._trials - 1
        self._show()

    def say(self, line: str) -> None:
        if not self._bar.disable:
            self._bar.write(line, file=sys.stderr)

    def _show(self) -> None:
        self._bar.set_description_str(f"{self._done}/{self._bar.total} trials", refresh=False)
        self._bar.n = self._done + sum(self._running.values())
        self._bar.update(0)

    def __exit__(self, *_: object) -> None:
        self._bar.close()
