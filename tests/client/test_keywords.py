"""Type checkers know the keywords of `make` and `make_vec`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tickwire._compat.names import RENAMED
from tickwire._keywords import MakeVecKeywords
from tickwire.v1.options import FIELDS, choices
from tickwire_engine.options import KINDS
from tickwire_engine.simulations.atari.world_ids import WORLD_IDS

ROOT = Path(__file__).parents[2]
PROGRAM = """\
import numpy as np
import tickwire

tickwire.make("Pong-v4", decision_period=3, preset="dqn", stack=None, screen_size=(84, 84))
tickwire.make("Pong-v4", frameskip=(2, 5), obs_type="ram", address="host:1", fire_reset="auto")
tickwire.make("Pendulum-v1", 100, env_kwargs={"g": 3.7}, idle_action=0, decide_on=["reward"])
tickwire.make_vec("Pong-v4", 2, decision_period=np.array([1, 2]), batch_size=1, stack_num=4)
tickwire.make("atari/pong_v3", world="final", player="first_0", patience=0.5, max_cycles=9)
tickwire.make("Pong-v4", decision_perod=3)  # wrong
tickwire.make("Pong-v4", preset="dqm")  # wrong
tickwire.make("Pong-v4", stack="four")  # wrong
tickwire.make("Pong-v4", batch_size=2)  # wrong
tickwire.make_vec("Pong-v4", 2, decision_perod=3)  # wrong
tickwire.make_vec("Pong-v4", 2, preset="dqm")  # wrong
tickwire.make_vec("Pong-v4", 2, stack="four")  # wrong
tickwire.VectorEnv("Pong-v4", 2, clock="wall")  # wrong
"""
WRONG = {at for at, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}


@pytest.mark.system
@pytest.mark.parametrize(
    "checker",
    [
        ["mypy", "--follow-imports=silent", "--no-error-summary"],
        ["pyright", "--pythonpath", sys.executable, "--project", "{folder}"],
    ],
    ids=lambda command: command[0],
)
def test_a_checker_finds_the_wrong_keywords_and_no_others(checker, tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    paths = {"extraPaths": [str(ROOT / "client"), str(ROOT / "engine")]}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(paths))
    command = [sys.executable, "-m", *(word.format(folder=tmp_path) for word in checker), program]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert set(map(int, re.findall(r"program\.py:(\d+):.*error", report))) == WRONG, report


def test_the_declared_options_are_the_protocols():
    assert KINDS.keys() == FIELDS.keys()
    for name, kind in KINDS.items():
        words = getattr(kind, "literal", None)
        assert list(words.__args__ if words else ()) == list(choices(name))


def test_every_name_that_is_translated_is_declared():
    variants = {name for world in WORLD_IDS.values() for name in world.keywords}
    assert RENAMED.keys() | variants <= MakeVecKeywords.__annotations__.keys()
