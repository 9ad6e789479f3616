"""Recognises a learner or policy that chooses its own periods or delays.

Varying such an option changes nothing, so its values must not be trained or compared as if they
were different conditions. A learner may still read the option, for instance as an upper limit.
So the values are merged only on evidence: one seed gave the very same trial under each of them.
"""

import dataclasses
from typing import Any

from tickwire.sweep._evaluation import CHOOSABLE
from tickwire.sweep._labels import CHOSEN
from tickwire.sweep._plan import Plan
from tickwire.sweep._trial import Result, Trial, list_trials


class Choices:
    """Judges by `results`, the finished trials by number, to which `run` keeps adding."""

    def __init__(self, plan: Plan, results: dict[int, Result]) -> None:
        self._plan = plan
        self._results = results
        self._trials = list_trials(plan)
        self._options = [name for name in CHOOSABLE if len(plan.factors.get(name, ())) > 1]
        # By an option and the rest of a condition: each seed's trials, one for each value.
        self._groups: dict[str, dict[int, list[int]]] = {}
        for name in self._options:
            for trial in self._trials:
                group = self._groups.setdefault(_group_key(trial.condition, name), {})
                group.setdefault(trial.seed, []).append(trial.number)

    def is_redundant(self, trial: Trial) -> bool:
        """Whether the trial would repeat the one that has the option's first value."""
        return any(
            trial.condition[name] != self._plan.factors[name][0]
            for name in self._ignored_options(trial)
        )

    def merged(self) -> list[tuple[Trial, Result]]:
        """Every trial that is not redundant, with `CHOSEN` as the value of what it ignores."""
        done = []
        for trial in self._trials:
            if not self.is_redundant(trial):
                condition = trial.condition | dict.fromkeys(self._ignored_options(trial), CHOSEN)
                renamed = dataclasses.replace(trial, condition=condition)
                done.append((renamed, self._results[trial.number]))
        return done

    def _ignored_options(self, trial: Trial) -> list[str]:
        # One option's evidence is taken at the other's first value, whose trials always run.
        ignored: list[str] = []
        for name in self._options:
            firsts = {other: self._plan.factors[other][0] for other in ignored}
            if self._is_ignored(name, trial.condition | firsts):
                ignored.append(name)
        return ignored

    def _is_ignored(self, name: str, condition: dict[str, Any]) -> bool:
        """Every environment must agree, so that their tables have the same rows."""
        envs = self._plan.envs
        verdicts = set()
        for each in [condition | {"env": env} for env in envs] if envs[1:] else [condition]:
            verdicts.add(self._verdict(name, each))
            if False in verdicts:
                return False
        return True in verdicts

    def _verdict(self, name: str, condition: dict[str, Any]) -> bool | None:
        """That of the first seed that finished under every value, or None if no seed did."""
        for numbers in self._groups[_group_key(condition, name)].values():
            if not all(number in self._results for number in numbers):
                return False
            results = [self._results[number] for number in numbers]
            if not any(result.error for result in results):
                outcomes = [_outcome(result) for result in results]
                return self._chose(name, results[0]) and outcomes.count(outcomes[0]) == len(results)
        return None

    def _chose(self, name: str, result: Result) -> bool:
        if result.files is None and name == "decision_period":
            # Formats 1 and 2 kept no choices, but steps longer than the period prove one.
            step = result.measures["ticks_per_episode"] / result.measures["decisions_per_episode"]
            return step > 1.5 * self._plan.factors[name][0]
        return name in result.choices


def _group_key(condition: dict[str, Any], name: str) -> str:
    return repr(condition | {name: CHOSEN})


def _outcome(result: Result) -> list[Any]:
    """What a trial measured, apart from wall time."""
    measures = {name: value for name, value in result.measures.items() if name != "seconds"}
    return [measures, [(ticks, decisions, score) for ticks, decisions, _, score in result.curve]]
