import re
import subprocess
import sys
from pathlib import Path

import ale_py
import gymnasium
import pytest

import tickwire
from tests.servers import TICKWIRE
from tickwire._cli.benchmarks.contenders import rom_name

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def test_envs_shows_another_environments_own_observation_and_no_limit():
    row = run(*TICKWIRE, "envs", "Blackjack-v1").stdout.splitlines()[1]
    assert re.split(r"\s{2,}", row) == ["Blackjack-v1", "1", "-", "its own", "none"]


def test_envs_says_what_each_id_means(address):
    listing = run(*TICKWIRE, "envs", "spaceinvaders", "--address", address).stdout
    rows = {row[0]: row[1:] for row in (re.split(r"\s{2,}", line) for line in listing.splitlines())}
    assert len(rows) == 1 + 13
    assert rows["SpaceInvaders-v0"] == ["2-4 at random", "0.25", "rgb", "108,000"]
    assert rows["SpaceInvaders-ramDeterministic-v4"] == ["3", "0", "ram", "108,000"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["envs", "nothing-like-it"], "no id matches"),
        (["demo", "--game", "Breakot"], "did you mean ALE/Breakout-v5"),
        (["demo", "--out", "/no/such/folder/demo.gif"], "cannot write"),
        (["bench", "17"], "there is no row '17'"),
    ],
)
def test_a_mistake_gets_one_line_and_no_traceback(words, message):
    done = run(*TICKWIRE, *words)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr


def test_a_terminal_with_only_ascii_gets_its_output(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = run(*TICKWIRE, "bench", "start", "--games=Pong", "--rounds=1")
    assert "least?most" in done.stdout, done.stderr


def test_bench_knows_the_rom_of_every_game():
    gymnasium.register_envs(ale_py)
    for env_id in tickwire.list_environments("ALE/*-v5"):
        assert rom_name(env_id[4:-3]) == gymnasium.spec(env_id).kwargs["game"]


@pytest.mark.system  # for EnvPool
def test_bench_reports_medians_spreads_and_ratios():
    rows = ["core", "one", "restore", "traffic", "cartpole"]
    done = run(*TICKWIRE, "bench", *rows, "--games=Pong", "--rounds=2", "--seconds=0.1")
    assert done.returncode == 0, done.stderr
    table = [line[2:-2].split(" | ") for line in done.stdout.splitlines() if line.startswith("| ")]
    assert {"ale.act", "Gymnasium's numpy batch"} <= {row[2] for row in table}
    assert {"ale-py, lock-step", "EnvPool, lock-step"} & {row[2] for row in table}
    for _, ours, _, theirs, ratio in table[1:]:
        medians = [float(cell.split()[0].replace(",", "")) for cell in (ours, theirs)]
        assert float(ratio) == pytest.approx(medians[0] / medians[1], abs=0.01, rel=0.02)
    (traffic,) = [row for row in table if "bytes" in row[0]]
    assert 50 < int(traffic[1]) <= 400


@pytest.mark.slow
def test_the_actor_learner_example_learns(address):
    done = run(sys.executable, EXAMPLES / "actor_learner.py", "--actors=2", f"--address={address}")
    assert int(re.search(r"final score (\d+)", done.stdout)[1]) >= 450, done.stderr


@pytest.mark.slow
def test_the_planning_example_outplays_chance(address):
    done = run(sys.executable, EXAMPLES / "planning.py", "--decisions=60", f"--address={address}")
    score, lives = map(int, re.match(r"score (\d+) with (\d)", done.stdout).groups())
    assert score >= 3  # random play averages under 2 in a whole game of five lives
    assert lives >= 4
