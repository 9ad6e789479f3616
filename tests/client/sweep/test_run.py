import csv
import dataclasses
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
from html.parser import HTMLParser
from importlib import metadata
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import psutil
import pytest

from tests.servers import TICKWIRE, eventually, is_alive
from tickwire import InvalidRequest, sweep
from tickwire.sweep import Sweep
from tickwire.sweep._folder import SweepFolder
from tickwire.sweep._plan import Plan

ROOT = Path(__file__).parents[3]
SMALL = Sweep("CartPole-v1", periods="1,3", seeds=2, ticks=3000, agents=8, episodes=3)


def read_rows(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_sweep_gives_rows_a_manifest_and_a_report(address, tmp_path):
    first = sweep.run(SMALL, tmp_path / "a", jobs=1, address=address)
    rows = read_rows(tmp_path / "a")
    assert [(row["decision_period"], row["seed"]) for row in rows] == [
        (period, seed) for period in "13" for seed in "01"
    ]
    assert all(3000 <= int(row["training_ticks"]) < 3000 + 8 * 3 for row in rows)
    assert float(rows[2]["decisions_per_episode"]) < float(rows[2]["score"]) / 2
    manifest = json.loads((tmp_path / "a" / "manifest.json").read_text())
    assert (manifest["version"], manifest["versions"]["numpy"]) == (3, np.__version__)
    assert manifest["conditions"][1]["options"]["max_episode_ticks"] == 500

    page = Page(first.report)
    assert [link[:19] for link in page.links] == ["data:,", *["data:image/svg+xml;"] * 2]
    assert "Periods 1 and 3 cannot be told apart" in page.text
    assert "The budget counts ticks: 3,000" in page.text


@pytest.mark.slow
def test_the_command_with_other_jobs_and_servers_gives_the_same_scores(address, tmp_path):
    sweep.run(SMALL, tmp_path / "a", jobs=2, address=address)
    rows = read_rows(tmp_path / "a")
    flags = "--periods 1, 3 --seeds 2 --ticks 3e3 --agents 8 --episodes 3 --jobs 1 --out b"
    again = subprocess.run(
        [*TICKWIRE, "sweep", "CartPole-v1", *flags.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert again.returncode == 0, again.stderr
    assert "4/4 trials" in again.stderr and "left" in again.stderr
    assert [row["score"] for row in read_rows(tmp_path / "b")] == [row["score"] for row in rows]
    assert len({row["score"] for row in rows}) == 4


@pytest.mark.usefixtures("no_plots")
def test_trials_share_no_start_with_each_other_or_with_evaluation(address, tmp_path):
    def peek(training):
        seed = len(list(tmp_path.glob("training*")))
        np.save(tmp_path / f"training{seed}", training.observations)

        def policy(observations):
            if not (tmp_path / f"evaluation{seed}.npy").exists():
                np.save(tmp_path / f"evaluation{seed}", observations)
            return np.zeros(len(observations), int)

        return policy

    described = dataclasses.replace(SMALL, periods=1, learner=peek)
    sweep.run(described, tmp_path / "out", jobs=1, address=address)
    starts, reference = [], gymnasium.make("CartPole-v1")
    for entry in json.loads((tmp_path / "out" / "manifest.json").read_text())["seeds"]:
        for use in ("training", "evaluation"):
            first, last = entry[use]
            seen = np.load(tmp_path / f"{use}{entry['seed']}.npy")
            assert np.array_equal(
                seen, [reference.reset(seed=s)[0] for s in range(first, last + 1)]
            )
            starts += map(tuple, seen)
    assert len(set(starts)) == 2 * (8 + 3)


def test_failed_trials_are_reported_as_text_and_the_others_finish(address, tmp_path):
    markup = '=HYPERLINK("x"),\n<script>$\\frac$ 日本'

    def fragile(training, note=""):
        period = training.envs.options["decision_period"]
        if period == 3 and not (tmp_path / "mended").exists():
            raise InvalidRequest(note)
        if period == 4 and not (tmp_path / "mended").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return lambda observations: np.zeros(len(observations), int)

    described = Sweep(
        "CartPole-v1",
        periods=[1, 2, 3, 4, 5],
        vary={"note": [markup]},
        options={"decision_step": 1},
        learner=fragile,
        seeds=1,
        title=f"</title>{markup}",
    )
    results = sweep.run(described, tmp_path / "out", jobs=1, address=address)
    rows = read_rows(tmp_path / "out")
    assert [bool(row["score"]) for row in rows] == [False, True, False, False, True]
    assert "decision_step=1 must be below" in rows[0]["error"]
    assert rows[2]["error"] == rows[2]["note"] == f"'{markup}"
    assert "signal 9" in rows[3]["error"]
    page = Page(results.report)
    assert "script" not in page.tags
    assert f"</title>{markup}" in page.text and "3 of 5 trials failed" in page.text

    (tmp_path / "mended").touch()
    rows = sweep.run(described, tmp_path / "out", jobs=1, address=address).rows
    assert [bool(row["error"]) for row in rows] == [True, False, False, False, False]


STALLING = """
import pathlib, time
from tickwire import sweep

def learn(training):
    with open("started", "a") as log:
        print(training.envs.options["decision_period"], file=log)
    while training.envs.options["decision_period"] == 2 and pathlib.Path("stall").exists():
        time.sleep(0.05)
    return sweep.reinforce(training)
"""


@pytest.mark.slow
def test_a_killed_sweep_leaves_no_process_and_resumes_where_it_was(tmp_path, address):
    (tmp_path / "mine.py").write_text(STALLING)
    (tmp_path / "stall").touch()
    (tmp_path / "started").touch()
    flags = "--periods 1-3 --seeds 1 --ticks 500 --learner mine.py:learn --jobs 1 --out out"
    command = [*TICKWIRE, "sweep", "CartPole-v1", *flags.split()]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        eventually(lambda: (tmp_path / "started").read_text().split() == ["1", "2"], 120)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert children
    eventually(lambda: not any(map(is_alive, children)))

    (tmp_path / "stall").unlink()
    subprocess.run([*command, "--address", address], cwd=tmp_path, check=True)
    assert (tmp_path / "started").read_text().split() == ["1", "2", "2", "3"]
    assert all(row["score"] for row in read_rows(tmp_path / "out"))

    (tmp_path / "mine.py").write_text(STALLING.replace("reinforce", "sarsa"))
    changed = subprocess.run(
        [*command, "--address", address], cwd=tmp_path, capture_output=True, text=True
    )
    assert changed.returncode == 1 and "holds a different sweep (learner was" in changed.stderr


SAMPLE = Sweep("CartPole-v1", periods=[2], seeds=1)


@pytest.fixture
def sample(tmp_path):
    return Path(shutil.copytree(ROOT / "tests" / "samples" / "sweep-v1", tmp_path / "sample"))


@pytest.mark.usefixtures("no_plots")
def test_the_sample_folder_is_reported_without_running_again(address, sample):
    stored = json.loads((sample / "trials" / "0.json").read_text())["measures"]
    (row,) = sweep.run(SAMPLE, sample, address=address).rows
    assert stored.items() <= row.items()


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.usefixtures("no_plots")
def test_an_unfinished_sample_resumes_and_then_notices_a_changed_class(
    address, tmp_path, monkeypatch, version
):
    sample = ROOT / f"tests/samples/sweep-v{version}-unfinished"
    monkeypatch.chdir(folder := Path(shutil.copytree(sample, tmp_path / "sample")))
    manifest = json.loads((folder / "out/manifest.json").read_text())
    # A sweep resumes only with the libraries that it began with, but with any Tickwire.
    manifest["versions"] = {name: metadata.version(name) for name in list(manifest["versions"])[1:]}
    manifest["versions"] |= {"python": platform.python_version(), "tickwire": "0.0.1"}
    (folder / "out/manifest.json").write_text(json.dumps(manifest))
    finished = (folder / "out/trials/0.json").read_bytes()

    def run():
        # As in a new process, the learner's own modules are found and imported anew.
        with mock.patch.dict(sys.modules), mock.patch("sys.path", list(sys.path)):
            described = Sweep.from_file(folder / "sweep.toml")
            return sweep.run(described, folder / "out", address=address)

    if version == 3:
        Path("column.txt").write_text("3")
        with pytest.raises(InvalidRequest, match=r"the file column\.txt changed"):
            run()
        shutil.copy(sample / "column.txt", folder)
    is_unrecorded = "ran 1 of the 2 trials (0) without recording the files" in run().findings[0]
    assert is_unrecorded == (version < 3)
    assert (folder / "out/trials/0.json").read_bytes() == finished
    assert [row["score"] for row in read_rows(folder / "out")] == ["59.0", "38.0"]
    player = folder / "player.py"
    player.write_text(player.read_text().replace("> 0", "< 0"))
    with pytest.raises(InvalidRequest, match=r"holds a different sweep \(learner was"):
        run()


@pytest.mark.usefixtures("no_plots")
def test_the_token_reaches_no_file_and_trials_keep_to_the_usable_cores(
    start_server, tmp_path, monkeypatch
):
    token = "a-very-secret-token"
    server = start_server("--workers", "1", env={"TICKWIRE_TOKEN": token})
    address = server.address
    monkeypatch.setattr("tickwire.sweep._run.usable_cores", lambda: 1)

    def learn(training):
        (tmp_path / f"process-{os.getpid()}").touch()
        if training.envs.decision_period == 3:
            command = [*TICKWIRE, "sessions", "--address", address]
            listing = subprocess.check_output(command, env=os.environ | {"TICKWIRE_TOKEN": token})
            raise RuntimeError(listing, training.envs, training.envs.spec, vars(training))
        return lambda observations: np.zeros(len(observations), int)

    described = dataclasses.replace(SMALL, learner=learn, seeds=1)
    rows = sweep.run(described, tmp_path / "out", address=address, token=token, name="mine").rows
    assert "mine-1" in rows[1]["error"]
    assert [row["error"][:12] for row in rows] == ["", "RuntimeError"]
    assert not any(token.encode() in data for data in contents(tmp_path).values())
    assert len(list(tmp_path.glob("process-*"))) == 1


@pytest.mark.parametrize(
    "change",
    [{"seeds": 2}, {"periods": [3]}, {"options": {"stack": 2}}, {"decisions": 300_000}],
    ids=lambda change: next(iter(change)),
)
def test_a_folder_with_a_different_sweep_is_left_alone(address, sample, change):
    before = contents(sample)
    with pytest.raises(InvalidRequest, match="holds a different sweep"):
        sweep.run(dataclasses.replace(SAMPLE, **change), sample, address=address)
    assert contents(sample) == before


def test_a_folder_with_other_files_is_left_alone(address, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InvalidRequest, match="not a sweep's"):
        sweep.run(SAMPLE, tmp_path, address=address)
    assert contents(tmp_path) == {tmp_path / "results.csv": b"mine"}


def test_a_folder_in_use_is_refused(address, sample):
    manifest = json.loads((sample / "manifest.json").read_text())
    lock = SweepFolder(sample).locked(Plan(SAMPLE), manifest)
    with lock, pytest.raises(InvalidRequest, match="is running"):
        sweep.run(SAMPLE, sample, address=address)


def test_trials_of_different_versions_are_not_mixed(address, sample):
    manifest = json.loads((sample / "manifest.json").read_text())
    manifest["versions"]["numpy"] = "1.0"
    (sample / "manifest.json").write_text(json.dumps(manifest))
    (sample / "trials" / "0.json").unlink()
    with pytest.raises(InvalidRequest, match=r'numpy was "1\.0"'):
        sweep.run(SAMPLE, sample, address=address)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env": "CartPol-v1"}, "CartPole-v1"),
        ({"options": {"observation": "ram"}}, "observation"),
        ({"idle_action": 0}, "idle_action"),
        ({"env": "atari/pong_v3"}, "is for several players, and a sweep scores one"),
        ({"env": "ALE/Pong-v5"}, "use the learner ppo"),
        ({"settings": {"hidden": "wide"}}, "hidden='wide' must be a whole number"),
        ({"settings": {"learning_rate": -1}}, "learning_rate=-1 must be a number from 0 to 1"),
    ],
)
def test_a_sweep_that_cannot_run_makes_no_folder(address, tmp_path, change, message):
    with pytest.raises(InvalidRequest, match=message):
        sweep.run(dataclasses.replace(SMALL, **change), tmp_path / "out", address=address)
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("no_plots")
def test_a_saved_policy_is_evaluated_across_periods_without_training(address, sample, tmp_path):
    described = Sweep("CartPole-v1", [2, 8], policy=sample / "policies" / "0.npz", seeds=1)
    results = sweep.run(described, tmp_path / "out", jobs=1, address=address)
    assert results.rows[0]["score"] > 450 > 100 > results.rows[1]["score"]
    assert "Nothing was trained" in Page(results.report).text


@pytest.mark.slow
def test_the_example_learner_chooses_longer_periods_when_decisions_have_a_price(address, tmp_path):
    example = Sweep.from_file(ROOT / "examples" / "sweeps" / "choosing.toml")
    described = dataclasses.replace(example, vary={"price": [0, 1]}, seeds=1, ticks=60_000)
    free, dear = sweep.run(described, tmp_path, jobs=1, address=address).rows
    lengths = [row["ticks_per_episode"] / row["decisions_per_episode"] for row in (free, dear)]
    assert lengths[0] < lengths[1]
    assert min(free["score"], dear["score"]) > 60
