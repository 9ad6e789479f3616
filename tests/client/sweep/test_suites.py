"""Sweeps over several games."""

import gymnasium
import numpy as np
import pytest
import scipy.stats

import tickwire
from tickwire import sweep
from tickwire.sweep import Sweep
from tickwire.sweep._comparison import Comparison, compare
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


# From dataset.csv in the authors' repository, maitchison/Atari-5: an algorithm's scores in the
# five games, its median over 57 games, and the weighted sum of that file's own logarithms.
PUBLISHED = {
    "MuZero": ([848623.0, 23.94, 157177.85, 955137.84, 72276.0], 2041.1, 2091.5),
    "Agent57": ([934134.88, 23.93, 54386.77, 908264.15, 580328.14], 1975.8, 1817.7),
    "Ape-X": ([98895.0, 23.5, 25783.3, 224491.1, 302391.3], 434.1, 475.8),
    "IQN": ([42244.0, 5.6, 22682.0, 56599.0, 25750.0], 237.8, 215.9),
    "Persistent AL": ([34583.07, -2.51, 10431.33, 14495.56, 14254.78], 116.5, 116.4),
}


def atari_5(scores, envs="atari5"):
    """The comparison over all games, of scores that are games by seeds."""
    plan = Plan(Sweep(envs, [4], seeds=len(scores[0])))
    results = [Result({"score": score}) for score in np.ravel(scores)]
    return Comparison(plan, list(zip(list_trials(plan), results, strict=True)), plan.envs)


@pytest.mark.parametrize(("scores", "median", "expected"), PUBLISHED.values(), ids=PUBLISHED)
def test_atari5_gives_the_authors_estimate_of_the_median_over_57_games(scores, median, expected):
    games = ["Qbert", "Phoenix", "NameThisGame", "DoubleDunk", "BattleZone"]
    backwards = atari_5(np.c_[scores[::-1]], [f"{game}NoFrameskip-v4" for game in games])
    heading, row = atari_5(np.c_[scores]).table()
    assert backwards.table() == [heading, row] and heading[2] == "Atari-5 score"
    assert float(row[2]) == pytest.approx(expected, rel=0.003)
    assert float(row[2]) == pytest.approx(median, rel=0.1)


def test_atari5_counts_a_game_below_random_as_random_and_has_an_interval():
    assert atari_5(np.c_[[0, -24, 0, 0, 0]]).summaries[0].score == 0
    scores, _, expected = PUBLISHED["IQN"]
    (summary,) = atari_5(np.outer(scores, [0.8, 0.9, 1, 1.1, 1.2])).summaries
    assert 0.7 * expected < summary.low < 0.95 * expected < 1.05 * expected < summary.high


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
