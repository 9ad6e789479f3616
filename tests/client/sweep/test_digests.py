import os
import subprocess
import sys
import threading
import types
import unittest.mock

import pytest

from tickwire import InvalidRequest
from tickwire.sweep import Sweep
from tickwire.sweep._digests import describe_code
from tickwire.sweep._plan import Plan

SCRIPT = """
import dataclasses, enum, functools, pathlib, types
import numpy as np

WEIGHTS = np.array([1.0, 2.0])
CONFIG = types.SimpleNamespace(rate=101, skipped={102, "a", "b"}, file=pathlib.Path("103"))
UNRELATED = 1

@functools.cache
def helper(x):
    return helper(x - 1) if x in {"a", "b", "c"} else x + 104

class Kind(enum.Enum):
    FAST = 105

@dataclasses.dataclass(slots=True)
class Settings:
    depth: int = 106

class Base:
    LIMIT = 107

    def inherited(self):
        return 108

class Table(Base):
    def __init__(self):
        self.size = 109

    def update(self):
        return super().inherited() + 110 + Kind.FAST.value

    @staticmethod
    def static():
        return 111

    @classmethod
    def make(cls):
        return 112

    @property
    def width(self):
        return 113

    @functools.cached_property
    def height(self):
        return 114

class Player:
    def __init__(self):
        self.bias = {"left": 115}
        self.settings = Settings(116)

    def weigh(self, row):
        return row @ WEIGHTS + 117 + CONFIG.rate

    def __call__(self, seen, scale, power=118):
        return [helper(self.weigh(row)) * scale**power + Table().update() for row in seen]

policy = functools.partial(Player(), scale=119)
"""


def digest(script):
    module = types.ModuleType("script")
    with unittest.mock.patch.dict(sys.modules, script=module):
        exec(script, vars(module))
        return describe_code(module.policy)


@pytest.mark.parametrize("old", ["2.0", *map(str, range(101, 120))])
def test_a_change_to_code_or_to_data_that_it_uses_is_noticed(old):
    assert digest(SCRIPT.replace(old, old + "9")) != digest(SCRIPT)


def test_other_changes_and_other_runs_give_the_same_digest(tmp_path):
    changed = SCRIPT.replace("UNRELATED = 1", "UNRELATED = 2\n# A comment.")
    (tmp_path / "script.py").write_text(changed)
    code = "import pickle, script; pickle.dumps(script.policy)\n"
    code += "from tickwire.sweep._digests import *; print(describe_code(script.policy))"
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "1"}
    )
    assert output.decode().strip() == digest(SCRIPT)


@pytest.mark.parametrize("name", ["{folder}/mine.py:learn", "mine:learn"], ids=["file", "module"])
@pytest.mark.parametrize(
    "source",
    [
        "from parts.table import Table\ndef learn(training): return Table()",
        "import parts.table\ndef learn(training): return parts.table.Table()",
        "def learn(training):\n from parts import table\n return table.Table()",
    ],
    ids=["class", "module", "late"],
)
def test_a_changed_method_in_a_module_that_the_learner_imports_is_noticed(
    tmp_path, monkeypatch, name, source
):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "__init__.py").write_text("from . import table")
    (tmp_path / "parts" / "table.py").write_text("from .base import Base\nclass Table(Base): pass")
    (tmp_path / "mine.py").write_text(source)

    def digest_with(number):
        (tmp_path / "parts" / "base.py").write_text(f"class Base:\n def f(self): return {number}")
        with unittest.mock.patch.dict(sys.modules):
            plan = Plan(Sweep("CartPole-v1", learner=name.format(folder=tmp_path)))
        return plan.method({}).digest

    assert digest_with(1) == digest_with(1) != digest_with(2)


def test_a_function_that_cannot_reach_the_trials_is_refused():
    lock = threading.Lock()
    with pytest.raises(InvalidRequest, match="cannot be sent"):
        Plan(Sweep("CartPole-v1", policy=lambda observations: lock))
