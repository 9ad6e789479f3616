"""Learners and policies that choose their own periods or delays."""

import json

import gymnasium
import numpy as np
import pytest

from tickwire import sweep
from tickwire.sweep import Sweep, _plots
from tickwire.sweep._comparison import compare
from tickwire.sweep._labels import CHOSEN
from tickwire.sweep._plan import Plan
from tickwire.sweep._trial import Result, Trial

LEARNERS = """
import numpy as np

def push(observations):
    return (observations[:, 2] + observations[:, 3] > 0).astype(int)

def chooser(training):
    def policy(observations):
        return push(observations), np.where(abs(observations[:, 3]) < 0.3, 3, 1)

    while training.running:
        training.step(*policy(training.observations))
    return policy

def capped(training):
    limit = training.envs.options["decision_period"]
    return lambda observations: (push(observations), min(limit, 3))

def delayer(training):
    return lambda observations: (push(observations), None, 1)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "own.py").write_text(LEARNERS)

    def run(*learners, **keys):
        learners = [name if name == "random" else f"{tmp_path}/own.py:{name}" for name in learners]
        keys = {"seeds": 1, "ticks": 200, "agents": 2, "episodes": 1} | keys
        described = Sweep(
            "CartPole-v1", learner=learners, options={"max_episode_ticks": 90}, **keys
        )
        return sweep.run(described, tmp_path / "out", jobs=1)

    return run


def gymnasiums_periods(seed):
    env = gymnasium.make("CartPole-v1", max_episode_steps=90)
    observation, periods, ended = env.reset(seed=seed)[0], [], False
    while not ended:
        action = int(observation[2] + observation[3] > 0)
        periods.append(3 if abs(observation[3]) < 0.3 else 1)
        for _ in range(periods[-1]):
            if not ended:
                observation, _, terminated, truncated, _ = env.step(action)
                ended = terminated or truncated
    return periods


def test_a_learner_that_chooses_its_periods_is_one_reference_with_a_histogram(run, tmp_path):
    results = run("chooser", "random", periods="1,2,4", seeds=4)
    own = [row for row in results.rows if "chooser" in row["learner"]]
    assert [(row["decision_period"], row["seed"]) for row in own] == [
        ("chosen", seed) for seed in range(4)
    ]
    # Only the first seed ran under every period, to show that they give the same trial.
    assert len(list((tmp_path / "out/trials").iterdir())) == 3 * 4 + 4 + 2
    periods = [gymnasiums_periods((2 * seed + 1) * 10**6) for seed in range(4)]
    stored = json.loads((tmp_path / "out/trials/0.json").read_text())["choices"]
    assert stored == {"decision_period": [[n, periods[0].count(n)] for n in (1, 3)]}
    (text,) = [text for text in results.findings if "chooser" in text]
    share = np.mean(np.concatenate(periods) == 1)
    assert f"most often, in {100 * max(share, 1 - share):.0f} % of its decisions" in text
    assert "It is clearly above period 1, learner random" in text
    assert "a histogram of the policies" in results.report.read_text(encoding="utf-8")
    assert "period chosen, learner own.py:chooser" in np.load(tmp_path / "out/episodes.npz")


@pytest.mark.usefixtures("no_plots")
def test_too_few_seeds_are_named_as_the_reason_for_no_verdict_on_a_reference(run):
    findings = run("chooser", "random", periods="1,2").findings
    assert "It cannot, without 4 finished seeds of each, be told from period 1" in findings[-1]


@pytest.mark.usefixtures("no_plots")
def test_a_folder_of_format_2_is_merged_too(run, tmp_path):
    run("chooser", periods="1,2")
    for path in (tmp_path / "out/trials").iterdir():
        stored = json.loads(path.read_text())
        path.write_text(json.dumps({name: stored[name] for name in ("measures", "curve")}))
    assert [row["decision_period"] for row in run("chooser", periods="1,2").rows] == ["chosen"]


@pytest.mark.usefixtures("no_plots")
def test_a_learner_that_reads_the_period_is_not_merged(run):
    results = run("capped", periods="1,2")
    assert [row["decision_period"] for row in results.rows] == [1, 2]
    assert "the table's period is only the value that it was given" in results.findings[-1]


@pytest.mark.usefixtures("no_plots")
def test_a_chosen_delay_is_merged_for_each_period(run):
    rows = run("delayer", periods="2,3", vary={"action_delay": "0,2"}, seeds=2).rows
    conditions = [(row["decision_period"], row["action_delay"]) for row in rows]
    assert conditions == [(2, "chosen")] * 2 + [(3, "chosen")] * 2


def test_the_plots_show_a_band_and_the_shares_of_the_choices():
    plan = Plan(Sweep("CartPole-v1", "1,2,4", seeds=4))
    done = [
        (
            Trial(plan, seed, {"decision_period": CHOSEN}, seed),
            Result({"score": seed}, choices={"decision_period": [(1, 1), (8, 3)]}),
        )
        for seed in range(4)
    ]
    (comparison,) = compare(plan, done)
    (axes,) = _plots._scores([comparison], narrow=False).axes
    (band,), (line,), (summary,) = axes.patches, axes.lines, comparison.summaries
    assert (band.get_y(), band.get_y() + band.get_height()) == pytest.approx(
        (summary.low, summary.high)
    )
    assert list(line.get_ydata()) == [1.5, 1.5]
    (axes,) = _plots._choices(comparison, narrow=False).axes
    assert [bar.get_height() for bar in axes.patches] == [25, 75]
