import os
import subprocess
import sys
import threading

import pytest

from tickwire import InvalidRequest
from tickwire.sweep import Sweep
from tickwire.sweep._digests import digest_of_function
from tickwire.sweep._sweep import Plan

SCRIPT = """
import functools
import numpy as np

WEIGHTS = np.array([1.0, 2.0])
UNRELATED = 1

def helper(x):
    return helper(x - 1) if x in {"a", "b", "c"} else x + 3

class Player:
    def __init__(self):
        self.bias = {"left": 4}

    def __call__(self, seen, scale, power=5):
        return [helper(row @ WEIGHTS) * scale**power for row in seen]

policy = functools.partial(Player(), scale=6)
"""


def digest(script):
    namespace = {"__name__": "script"}
    exec(script, namespace)
    return digest_of_function(namespace["policy"])


@pytest.mark.parametrize("old", ["2.0", "+ 3", ": 4", "=5", "=6"])
def test_a_change_to_code_or_to_data_that_it_uses_is_noticed(old):
    assert digest(SCRIPT.replace(old, old + "9")) != digest(SCRIPT)


def test_other_changes_and_other_runs_give_the_same_digest():
    ending = "from tickwire.sweep._digests import *; print(digest_of_function(policy))"
    script = SCRIPT.replace("UNRELATED = 1", "UNRELATED = 2\n# A comment.") + ending
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "1"}, text=True
    )
    assert output.strip() == digest(SCRIPT)


def test_a_function_that_cannot_reach_the_trials_is_refused():
    lock = threading.Lock()
    with pytest.raises(InvalidRequest, match="cannot be sent"):
        Plan(Sweep("CartPole-v1", policy=lambda observations: lock))
