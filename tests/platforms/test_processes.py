"""What must work on every system, and starts Python again, which qemu-user cannot emulate."""

import subprocess
import sys

import gymnasium
import pytest
from filelock import FileLock

from tickwire import InvalidRequest, sweep

CTRL_C = """
import ctypes, signal, sys, time
from tickwire_engine.interrupts import Interrupts

signal.signal(signal.SIGINT, signal.default_int_handler)
interrupts = Interrupts()
interrupts.hold()
if sys.platform == "win32":
    ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # a parent may have turned it off
    ctypes.windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
else:
    signal.raise_signal(signal.SIGINT)
while not interrupts.is_waiting:
    time.sleep(0.01)
try:
    print("held")
    interrupts.release()
    time.sleep(5)
except KeyboardInterrupt:
    print("raised")
"""


def test_ctrl_c_is_put_off_until_a_step_is_whole():
    # On Windows, Ctrl-C goes to every process of a console, so the child gets one of its own.
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    output = subprocess.check_output(
        [sys.executable, "-c", CTRL_C], creationflags=flags, text=True, timeout=120
    )
    assert output.split() == ["held", "raised"]


LEARNER = """
import os, pathlib

def learn(training):
    if training.envs.options["decision_period"] == 2:
        os._exit(3)
    action = int((pathlib.Path(__file__).parent / "action.txt").read_text())
    return lambda observations: [action] * len(observations)
"""


@pytest.mark.slow
def test_a_sweep_runs_survives_a_crash_and_guards_its_folder(tmp_path):
    (tmp_path / "mine.py").write_text(LEARNER)
    (tmp_path / "action.txt").write_text("1")
    learner, out = f"{tmp_path / 'mine.py'}:learn", tmp_path / "out"
    described = sweep.Sweep("CartPole-v1", [1, 2], learner=learner, seeds=1, episodes=1)
    results = sweep.run(described, out, jobs=1)

    reference, length = gymnasium.make("CartPole-v1"), 1
    reference.reset(seed=10**6)
    while not reference.step(1)[2]:
        length += 1
    assert [row["score"] for row in results.rows] == [length, None]
    assert "exit status 3" in results.rows[1]["error"]
    assert "No seed of period 2" in results.report.read_text(encoding="utf-8")

    with FileLock(out / ".lock"), pytest.raises(InvalidRequest, match="is running"):
        sweep.run(described, out)
    (tmp_path / "action.txt").write_text("0")
    with pytest.raises(InvalidRequest, match=r"action\.txt changed"):
        sweep.run(described, out)
