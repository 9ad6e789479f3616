"""One trial: train under one condition with one seed, then evaluate."""

import contextlib
import random
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

import tickwire
from tickwire.sweep._evaluation import evaluate
from tickwire.sweep._learners.arrays import ArrayPolicy
from tickwire.sweep._learners.ppo import ModelPolicy
from tickwire.sweep._plan import Plan
from tickwire.sweep._reading import Reads, watcher
from tickwire.sweep._seeds import evaluation_seed, training_seed
from tickwire.sweep._training import Policy, Training

# Trials already fill the cores, and sums over several threads can differ from run to run.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CURVE_POINTS = 50


@dataclass
class Result:
    """What a trial measured, or why it failed. Its process sends this back to `run`."""

    measures: dict[str, float] = field(default_factory=dict)
    # Ticks, decisions, seconds, and the mean score of the episodes ended since the last point.
    curve: list[list[float]] = field(default_factory=list)
    # The score of each episode of evaluation. A trial of format version 1 kept none.
    episode_scores: list[float] = field(default_factory=list)
    # As in `Evaluation`.
    choices: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    # The digest of each of the user's data files that it read, and of each environment variable,
    # as $NAME. None before format version 3.
    files: dict[str, str] | None = None
    # The digests of those that earlier trials of its process read, and may have left in memory.
    files_before: list[str] = field(default_factory=list)
    rewritten: list[str] = field(default_factory=list)
    # All that it read, until `run` has added that to inputs.json.
    reads: Reads = field(default_factory=Reads)
    # The suffix and content of the trained policy's file.
    policy: tuple[str, bytes] | None = None
    error: str = ""
    traceback: str = ""


@dataclass(frozen=True)
class Trial:
    """One condition with one seed. `run` lists these, and each runs in a trial's process."""

    plan: Plan
    number: int
    condition: dict[str, Any]
    seed: int

    def run(self, connection: dict[str, Any], on_progress: Callable[[float], None]) -> Result:
        result = Result()
        gymnasium.registry.update(self.plan.registrations)
        sweep, method = self.plan.sweep, self.plan.method(self.condition)
        _seed_global_generators(training_seed(self.seed), method.uses_torch)
        spent: dict[str, float] = {"training_ticks": 0, "training_decisions": 0, "seconds": 0}
        if method.trains:
            with self._make(sweep.agents, connection) as envs:
                policy, spent = self._train(envs, result, on_progress)
        with self._make(sweep.episodes, connection) as envs:
            seed = evaluation_seed(self.seed)
            if not method.trains:
                policy = method.load(envs, np.random.default_rng([seed, 1]))
            means, result.episode_scores, result.choices = evaluate(policy, envs, seed)
            result.measures = means | spent
        return result

    def _train(
        self, envs: tickwire.VectorEnv, result: Result, on_progress: Callable[[float], None]
    ) -> tuple[Policy, dict[str, float]]:
        learner = self.plan.method(self.condition).load()
        curve = _LearningCurve(result.curve, on_progress)
        training = Training(
            envs,
            seed=training_seed(self.seed),
            discount=self.plan.sweep.discount,
            on_step=curve.follow,
            **self.plan.budget,
        )
        policy = learner(training, **self.plan.settings_of(self.condition))
        if not callable(policy):
            raise TypeError(f"the learner returned {policy!r}; it must return its policy")
        if isinstance(policy, ArrayPolicy | ModelPolicy):
            result.policy = policy.suffix, policy.to_bytes()
        return policy, {
            "training_ticks": training.ticks,
            "training_decisions": training.decisions,
            "seconds": curve.seconds(),
        }

    def _make(self, agents: int, connection: dict[str, Any]) -> Any:
        if name := connection.get("name"):
            # With one name, a new trial would replace another that was just reconnecting.
            connection = connection | {"name": f"{name}-{self.number}"}
        arguments = self.plan.arguments(self.condition, connection)
        envs = tickwire.make_vec(
            num_envs=agents, autoreset_mode=AutoresetMode.SAME_STEP, **arguments
        )
        return contextlib.closing(envs)


def run_request(request: bytes, on_progress: Callable[[float], None]) -> Result:
    """Run a pickled connection and trial, and record what that reads. It reports any failure."""
    reading = watcher()
    try:
        reading.start()
        connection, trial = cloudpickle.loads(request)
        reading.expect(request)
        result = trial.run(connection, on_progress)
        result.reads = reading.finish()
    except (Exception, SystemExit) as error:
        return failure(error)
    return result


def _seed_global_generators(seed: int, torch_too: bool) -> None:
    """Users' code may draw from these, and a process runs many trials."""
    random.seed(seed)
    np.random.seed(seed)
    if torch_too:
        import torch

        torch.manual_seed(seed)


def failure(error: BaseException) -> Result:
    ours = isinstance(error, tickwire.TickwireError)
    return Result(
        error=str(error) if ours else f"{type(error).__name__}: {error}",
        traceback="".join(traceback.format_exception(error)),
    )


def list_trials(plan: Plan) -> list[Trial]:
    cells = [(condition, seed) for condition in plan.conditions for seed in range(plan.sweep.seeds)]
    return [Trial(plan, number, *cell) for number, cell in enumerate(cells)]


class _LearningCurve:
    """Adds to a result's curve as training goes on, and reports the trial's progress."""

    def __init__(self, points: list[list[float]], on_progress: Callable[[float], None]) -> None:
        self._points = points
        self._on_progress = on_progress
        self._started: float | None = None
        self._stage = 0
        self._counted = 0

    def seconds(self) -> float:
        """Since the first step, so that importing a library does not count against a trial."""
        if self._started is None:
            self._started = time.perf_counter()
        return round(time.perf_counter() - self._started, 3)

    def follow(self, training: Training) -> None:
        seconds = self.seconds()
        stage = int(training.progress * _CURVE_POINTS)
        if stage > self._stage:
            self._stage = stage
            self._on_progress(training.progress)
            if scores := training.scores[self._counted :]:
                self._counted = len(training.scores)
                mean = float(np.mean(scores))
                self._points.append([training.ticks, training.decisions, seconds, mean])
