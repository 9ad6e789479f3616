"""Gymnasium scripts with one line changed: `tickwire.make` in place of `gymnasium.make`."""

import importlib.util
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import gymnasium

import tickwire
from tickwire._cli.benchmarks.contenders import single, vector
from tickwire._cli.benchmarks.race import Contender, Rules
from tickwire._cli.benchmarks.report import Comparison


def _scripts(make: Callable[[str], Any], game: str) -> dict[str, Contender]:
    raw = partial(make, f"{game}NoFrameskip-v4")
    scripts: dict[str, Contender] = {
        "a NoFrameskip id": single(raw()),
        "eight of those in a SyncVectorEnv": vector(gymnasium.vector.SyncVectorEnv([raw] * 8)),
        "a v5 id": single(make(f"ALE/{game}-v5")),
    }
    if importlib.util.find_spec("cv2"):  # the wrapper resizes with OpenCV
        scripts["under AtariPreprocessing"] = single(gymnasium.wrappers.AtariPreprocessing(raw()))
    return scripts


def one_line_changed(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    import ale_py

    gymnasium.register_envs(ale_py)
    for game in games:
        ours, theirs = _scripts(tickwire.make, game), _scripts(gymnasium.make, game)
        for work in ours:
            rates = rules.race({"ours": ours[work], "theirs": theirs[work]})
            yield Comparison(game, work, rates["ours"], "gym.make", rates["theirs"])
