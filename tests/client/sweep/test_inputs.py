"""Trials from different code or data never mix unnoticed."""

import json
import os
import site
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.interpolate

from tests.servers import TICKWIRE
from tickwire import InvalidRequest, sweep
from tickwire.sweep import Sweep

pytestmark = pytest.mark.usefixtures("no_plots")

# These weights balance CartPole for all its 500 ticks, and their opposite for about 9.
GOOD = np.array([0.1, 0.5, 3.0, 1.0])
POLICY = """
import glob, os, subprocess, sys
import numpy as np

{top}

def act(observations):
    return (observations @ {weights} > 0).astype(int)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the sweep in `out`, and imports the user's modules anew, as a new process would."""
    monkeypatch.chdir(tmp_path)
    np.save("weights.npy", GOOD)

    def run(policy="mine.py:act", seeds=2):
        before = set(sys.modules)
        try:
            with mock.patch("sys.path", list(sys.path)):
                described = Sweep("CartPole-v1", [1], policy=policy, seeds=seeds, episodes=1)
                return sweep.run(described, "out", jobs=1)
        finally:
            for name in {"mine", "model"} - before:
                sys.modules.pop(name, None)

    return run


def write_policy(weights, top=""):
    Path("mine.py").write_text(POLICY.format(weights=weights, top=top))


def forget_the_second_trial():
    Path("out/trials/1.json").unlink()


def test_a_changed_weights_file_is_refused_until_it_is_restored(run):
    write_policy("np.load('weights.npy')")
    assert [row["score"] for row in run().rows] == [500, 500]
    np.save("weights.npy", -GOOD)
    with pytest.raises(InvalidRequest, match=r"^the file weights\.npy changed after the sweep"):
        run()
    forget_the_second_trial()
    with pytest.raises(InvalidRequest, match=r"weights\.npy changed"):
        run()
    np.save("weights.npy", GOOD)
    results = run()
    assert [row["score"] for row in results.rows] == [500, 500] and not results.findings


def test_a_file_that_changes_while_the_sweep_runs_stops_it(run):
    # Another program flips the weights as soon as the first trial has read them.
    flip = "import numpy; numpy.save('weights.npy', -numpy.load('weights.npy'))"
    top = f"W = np.load('weights.npy')\nif '-c' in sys.argv: subprocess.run([sys.executable, '-c', {flip!r}])"  # noqa: E501
    write_policy("W", top)
    with pytest.raises(InvalidRequest, match=r"weights\.npy changed"):
        run()
    assert [path.name for path in Path("out/trials").iterdir()] == ["0.json"]


def test_a_file_that_compiled_code_reads_is_found_by_its_name(run):
    h5py = pytest.importorskip("h5py")

    def save(weights):
        with h5py.File("weights.h5", "w") as file:
            file["w"] = weights

    save(GOOD)
    write_policy("W", "import h5py\nwith h5py.File('weights.h5') as file: W = file['w'][:]")
    assert run(seeds=1).rows[0]["score"] == 500
    save(-GOOD)
    with pytest.raises(InvalidRequest, match=r"weights\.h5 changed"):
        run(seeds=1)


def test_a_moved_project_resumes_but_not_with_other_weights(run, tmp_path):
    Path("a").mkdir()
    os.chdir("a")
    np.save("weights.npy", GOOD)
    write_policy("np.load('weights.npy')")
    run()
    forget_the_second_trial()
    os.chdir(tmp_path)
    os.chdir(Path("a").rename("b"))
    np.save("weights.npy", -GOOD)
    with pytest.raises(InvalidRequest, match=r"weights\.npy changed"):
        run()
    np.save("weights.npy", GOOD)
    assert not run().findings


def test_trials_that_read_different_files_are_named(run):
    write_policy("np.load(max(glob.glob('weights*.npy')))")
    run()
    forget_the_second_trial()
    np.save("weights2.npy", -GOOD)
    results = run()
    assert results.findings == [
        "Not all trials read the same data: trial 0 read weights.npy, but trial 1 read "
        "weights2.npy."
    ]
    assert results.findings[0] in results.report.read_text(encoding="utf-8")


@pytest.mark.parametrize(("reader", "other"), [(0, 1), (1, 0)], ids=["goes", "appears"])
def test_a_file_that_only_some_trials_found_is_named(run, reader, other):
    write_policy("(np.load('tuned.npy') if os.path.exists('tuned.npy') else np.ones(4))")
    for trial in range(2):
        Path("out/trials/1.json").unlink(missing_ok=True)
        Path("tuned.npy").unlink(missing_ok=True)
        if trial == reader:
            np.save("tuned.npy", GOOD)
        findings = run().findings
    assert findings == [
        f"Not all trials read the same data: trial {reader} read tuned.npy, but trial {other} "
        "did not."
    ]


def test_a_file_that_a_module_loads_once_for_several_trials_is_no_difference(run):
    Path("model.py").write_text("import numpy; WEIGHTS = numpy.load('weights.npy')")
    write_policy("model.WEIGHTS", "import model")
    assert run(seeds=3).findings == []


@pytest.mark.parametrize("given_as", ["file", "function"])
def test_a_changed_environment_variable_is_named_but_a_secret_is_not_kept(
    run, monkeypatch, given_as
):
    def act(observations):
        sign = float(os.environ["SIGN"]) * bool(os.getenv("LOGGER_API_KEY"))
        return (observations @ GOOD * sign > 0).astype(int)

    write_policy("np.ones(4) * float(os.environ['SIGN'])", "os.getenv('LOGGER_API_KEY')")
    policy = act if given_as == "function" else "mine.py:act"
    monkeypatch.setenv("LOGGER_API_KEY", "hunter2")
    monkeypatch.setenv("SIGN", "1")
    assert run(policy).findings == []
    assert list(json.loads(Path("out/trials/0.json").read_text())["files"]) == ["$SIGN"]
    forget_the_second_trial()
    monkeypatch.setenv("SIGN", "-1")
    assert run(policy).findings == [
        "Not all trials read the same data: $SIGN differed between trials 0 and 1."
    ]


def test_a_trials_own_files_and_logs_do_not_stop_a_sweep(run):
    Path("count").write_text("")
    top = """
np.save('best.npy', np.load('weights.npy') * np.random.uniform(1, 2))
open('log', 'a').write('started')
count = open('count').read()
open('count', 'w').write(count + '1')
"""
    write_policy("np.load('best.npy')", top)
    run()
    forget_the_second_trial()
    assert run().findings == [
        "Trials read and then changed count, so later trials may depend on earlier ones."
    ]


def test_weights_inside_a_librarys_object_are_noticed(run):
    def policy_of(weights):
        model = scipy.interpolate.PPoly(weights[None], np.arange(5))
        return lambda observations: (observations @ model(np.arange(4)) > 0).astype(int)

    assert run(policy_of(GOOD), 1).rows == run(policy_of(GOOD.copy()), 1).rows
    with pytest.raises(InvalidRequest, match="an array that <lambda> holds changed"):
        run(policy_of(-GOOD), 1)


def test_two_policies_whose_neighbours_share_a_name_are_refused(run):
    for folder, sign in (("a", ""), ("b", "-")):
        Path(folder).mkdir()
        Path(folder, "model.py").write_text(f"SIGN = {sign}1")
        Path(folder, "mine.py").write_text(POLICY.format(top="import model", weights="model.SIGN"))
    with pytest.raises(InvalidRequest, match=r"imports model, which Python takes from .*a.model"):
        run(["a/mine.py:act", "b/mine.py:act"])


ENVIRONMENT = """
import gymnasium
import numpy as np

class Corridor(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 1.0, False, False, {}

gymnasium.register("Corridor-v0", Corridor, max_episode_steps=5)
"""


def command(folder, *words, **variables):
    flags = ["--periods", "1", "--seeds", "2", "--episodes", "1", "--jobs", "1", "--out", "out"]
    return subprocess.run(
        [*TICKWIRE, "sweep", *words, *flags],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_a_changed_installed_module_is_refused(address, tmp_path):
    variables = {"PYTHONUSERBASE": str(tmp_path / "base")}
    packages = tmp_path / "base" / Path(site.USER_SITE).relative_to(site.USER_BASE)
    variables["PYTHONPATH"] = os.pathsep.join([str(packages), *sys.path])
    packages.mkdir(parents=True)
    (packages / "gains.py").write_text(f"W = {GOOD.tolist()}")
    (tmp_path / "mine.py").write_text(POLICY.format(top="import gains", weights="gains.W"))
    words = ["CartPole-v1", "--policy", "mine.py:act", "--address", address]
    assert command(tmp_path, *words, **variables).returncode == 0
    assert "the module gains" in json.loads((tmp_path / "out/inputs.json").read_text())
    (tmp_path / "out/trials/1.json").unlink()
    (packages / "gains.py").write_text(f"W = {(-GOOD).tolist()}")
    changed = command(tmp_path, *words, **variables)
    assert changed.returncode == 1 and "the module gains changed" in changed.stderr


@pytest.mark.slow
@pytest.mark.parametrize("place", ["here", "on a server"])
def test_a_changed_environment_is_refused(start_server, tmp_path, place):
    (tmp_path / "code").mkdir()
    variables = {"PYTHONPATH": os.pathsep.join([str(tmp_path / "code"), *sys.path])}

    def sweep_of(source):
        (tmp_path / "code/corridor.py").write_text(source)
        words = ["corridor:Corridor-v0", "--learner", "random"]
        if place == "here":
            return command(tmp_path, *words, **variables)
        server = start_server("--workers", "1", "--allow", words[0], env=variables)
        return command(tmp_path, *words, "--address", server.address)

    first = sweep_of(ENVIRONMENT)
    assert first.returncode == 0, first.stderr
    (tmp_path / "out/trials/1.json").unlink()
    changed = sweep_of(ENVIRONMENT.replace("1.0, False", "100.0, False"))
    assert changed.returncode == 1 and "changed after the sweep" in changed.stderr
