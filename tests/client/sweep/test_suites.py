"""Sweeps over several games."""

import gymnasium
import numpy as np
import pytest
import scipy.stats

import tickwire
from tickwire import sweep
from tickwire.sweep import Sweep
from tickwire.sweep._comparison import compare
from tickwire.sweep._plan import Plan
from tickwire.sweep._suites import has_human_score
from tickwire.sweep._trial import Result, list_trials

GAMES = ["Qbert", "Asterix"]
# Random and human, from DQN Zoo's table.
REFERENCE = np.array([[163.9, 13455.0], [210.0, 8503.3]])


def gymnasiums_score(game, period, seed):
    env = gymnasium.make(f"ale_py:ALE/{game}-v5", frameskip=period, max_num_frames_per_episode=400)
    env.reset(seed=seed)
    score, ended = 0, False
    while not ended:
        _, reward, *flags, _ = env.step(env.unwrapped.get_action_meanings().index("DOWN"))
        score, ended = score + reward, any(flags)
    return score


def test_each_games_episodes_are_kept_and_their_normalised_mean_is_reported(address, tmp_path):
    described = Sweep(
        ", ".join(f"ALE/{game}-v5" for game in GAMES),
        periods=[50, 100],
        options={"observation": "ram", "max_episode_ticks": 400},
        learner="constant:DOWN",
        seeds=1,
        episodes=2,
    )
    results = sweep.run(described, tmp_path, jobs=1, address=address)
    assert [row["env"] for row in results.rows] == ["ALE/Qbert-v5"] * 2 + ["ALE/Asterix-v5"] * 2
    raw, normalised = (np.load(tmp_path / f"episodes{kind}.npz") for kind in ("", "-normalised"))
    assert list(raw) == list(normalised) == ["period 50", "period 100"]
    expected = np.array([[[gymnasiums_score(g, 50, 10**6 + i) for i in (0, 1)] for g in GAMES]])
    assert expected.all() and np.array_equal(raw["period 50"], expected)
    expected = (expected - REFERENCE[:, :1]) / (REFERENCE[:, 1:] - REFERENCE[:, :1])
    assert normalised["period 50"] == pytest.approx(expected)

    title, _, row, *_ = results.summary.splitlines()
    assert title == "2 games, human-normalised"
    assert float(row.split()[2]) == pytest.approx(expected.mean(), rel=0.01)
    page = results.report.read_text(encoding="utf-8")
    assert all(f"<h2>ALE/{game}-v5</h2>" in page for game in GAMES) and "DQN Zoo" in page


def test_the_mean_over_games_leaves_out_a_seed_that_failed_in_one_and_games_with_no_human_score():
    plan = Plan(Sweep(["QbertNoFrameskip-v4", "CartPole-v1", "Asterix-ram-v0"], [4], seeds=5))
    scores = np.random.default_rng(0).uniform(0, 9000, (3, 5))
    done = [
        (trial, Result({"score": score}, error="failed" * (trial.number == 0)))
        for trial, score in zip(list_trials(plan), scores.ravel(), strict=True)
    ]
    overall, *each = (comparison.summaries[0] for comparison in compare(plan, done))
    normalised = (scores[[0, 2], 1:].T - REFERENCE[:, 0]) / np.ptp(REFERENCE, axis=1)
    assert overall.score == pytest.approx(scipy.stats.trim_mean(normalised, 0.25, None), rel=0.002)
    assert [summary.seeds for summary in (overall, *each)] == [4, 4, 5, 5]


@pytest.mark.parametrize(("suite", "count"), [("atari5", 5), ("Atari-57", 57)])
def test_a_suite_names_games_that_the_server_has_and_that_have_human_scores(address, suite, count):
    envs = Plan(Sweep(suite)).envs
    assert len(set(envs) & set(tickwire.list_environments("ALE/*", address))) == count
    assert all(map(has_human_score, envs))


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (["atari5", "ALE/Qbert-v5"], "'ALE/Qbert-v5' twice"),
        ([], "names no environment"),
        (["CartPole-v1", 3], "must be text"),
        ("CartPole-v1, CartPol-v0", "^CartPol-v0: .*CartPole-v0"),
        ("atari7", "'atari7' is not a suite; did you mean 'atari57'"),
    ],
)
def test_a_mistake_among_the_games_stops_the_sweep_before_it_starts(
    address, tmp_path, env, message
):
    with pytest.raises(tickwire.InvalidRequest, match=message):
        sweep.run(Sweep(env, [1]), tmp_path / "out", address=address)
    assert not (tmp_path / "out").exists()
