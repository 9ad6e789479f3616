"""What a decision period costs in a hosted environment, beside a loop that does the same."""

import contextlib
import importlib.util
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium

import tickwire
from tickwire._cli.benchmarks.race import Lap, Rules, laps_of
from tickwire._cli.benchmarks.report import Line, compare

_TASKS = ("HalfCheetah-v5", "Hopper-v5", "Ant-v5", "Humanoid-v5")
_PERIOD = 4


class _PlainLoop(gymnasium.Wrapper[Any, Any, Any, Any]):
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        total = 0.0
        for _ in range(_PERIOD):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


@contextlib.contextmanager
def _playing(env: gymnasium.Env[Any, Any]) -> Iterator[Lap]:
    with env:
        env.reset(seed=0)
        env.action_space.seed(0)
        actions = itertools.cycle([env.action_space.sample() for _ in range(1009)])

        def step() -> None:
            if any(env.step(next(actions))[2:4]):
                env.reset()

        yield laps_of(step, 1)


def mujoco(rules: Rules, _games: Sequence[str]) -> Iterator[Line]:
    if not importlib.util.find_spec("mujoco"):
        yield Line("MuJoCo", "not installed; the extra `bench` adds it")
        return
    for task in _TASKS:
        # MuJoCo writes its warnings to MUJOCO_LOG.TXT in the current folder.
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            ours = _playing(tickwire.make(task, decision_period=_PERIOD))
            theirs = _playing(_PlainLoop(gymnasium.make(task)))
            rates = rules.race({"ours": ours, "theirs": theirs})
        work = f"{task} at period {_PERIOD}, in process"
        yield compare(work, rates["ours"], "a plain loop", rates["theirs"])
