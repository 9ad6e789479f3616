"""The row `xla`: agents under `jax.lax.scan`, beside EnvPool's own `xla()`."""

import contextlib
import importlib.util
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import tickwire.envpool
from tickwire._cli.benchmarks.contenders import random_actions
from tickwire._cli.benchmarks.race import Lap, Rules, laps_of
from tickwire._cli.benchmarks.report import Comparison

_AGENTS, _STEPS = 64, 16


def under_scan(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    """Tickwire's own loop in Python shows what the callback from compiled code costs."""
    if not all(map(importlib.util.find_spec, ("jax", "envpool"))):
        print("| xla | left out: it needs the extras `bench` and `jax` | | | |")
        return
    import envpool

    for game in games:
        task_id = game.replace("3D", "3d") + "-v5"
        settings: dict[str, Any] = {"num_envs": _AGENTS, "num_threads": rules.cores}
        field = {
            "ours": _scanning(tickwire.envpool.make_gymnasium(task_id, **settings)),
            "EnvPool's xla()": _scanning(envpool.make_gymnasium(task_id, **settings)),
            "its own step": _looping(tickwire.envpool.make_gymnasium(task_id, **settings)),
        }
        rates = rules.race(field)
        for other in list(field)[1:]:
            work = f"{_AGENTS} under jax.lax.scan, beside {other}"
            yield Comparison(game, work, rates["ours"], other, rates[other])


@contextlib.contextmanager
def _scanning(pool: Any) -> Iterator[Lap]:
    import jax

    handle, _, _, step = pool.xla()

    def one_step(handle: Any, actions: Any) -> tuple[Any, Any]:
        handle, (observations, rewards, *_) = step(handle, actions)
        return handle, (observations[:, -1, 0, 0], rewards)

    scan = jax.jit(lambda actions: jax.lax.scan(one_step, handle, actions))
    drawn = random_actions(pool.action_space.n, _STEPS * _AGENTS)

    def play() -> None:
        jax.block_until_ready(scan(next(drawn).reshape(_STEPS, _AGENTS).astype(np.int32)))

    with contextlib.closing(pool):
        pool.reset()
        play()  # this compiles it
        yield laps_of(play, _STEPS * _AGENTS)


@contextlib.contextmanager
def _looping(pool: Any) -> Iterator[Lap]:
    with contextlib.closing(pool):
        pool.reset()
        actions = random_actions(pool.action_space.n, _AGENTS)
        yield laps_of(lambda: pool.step(next(actions)), _AGENTS)
