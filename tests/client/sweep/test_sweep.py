import codecs
from pathlib import Path

import numpy as np
import pytest

from tickwire import InvalidRequest
from tickwire.sweep import Sweep
from tickwire.sweep._plan import Plan

EXAMPLES = Path(__file__).parents[3] / "examples" / "sweeps"
FILE = """title = "Période"
env = "CartPole-v1"
periods = [1, 2]

[vary]
stack = ["none", 2]
"""


def periods(given):
    return Plan(Sweep("CartPole-v1", periods=given)).varied["decision_period"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("1,2,4", [1, 2, 4]),
        ("1, 2, 4", [1, 2, 4]),
        (" 4 2 1, ", [1, 2, 4]),
        ("1-8", [1, 2, 3, 4, 5, 6, 7, 8]),
        ("1 – 3, 8", [1, 2, 3, 8]),
        (3, [3]),
        (range(1, 3), [1, 2]),
        (np.array([2, 4]), [2, 4]),
    ],
)
def test_periods_are_read_as_people_type_them(given, expected):
    assert periods(given) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("8-1", "must rise"),
        ("1-999999999", "at most 1000"),
        ("0,1", "period=0 must be a whole number from 1"),
        ("-1", "period=-1"),
        ("1.5", "period=1.5"),
        ("one", "period='one'"),
        ("1,2,2", "2 twice"),
        ("", "no values"),
        ([True], "period=True"),
    ],
)
def test_bad_periods_are_refused_by_value(given, message):
    with pytest.raises(InvalidRequest, match=message):
        periods(given)


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + FILE.encode(),
        FILE.replace("\n", "\r\n").encode(),
        FILE.replace("\n", "\r").encode(),
        FILE.replace("\n", "\r\n").encode("utf-16"),
        b'seeds = "5"\n' + FILE.encode(),
    ],
    ids=["mark", "crlf", "cr", "utf-16", "quoted-number"],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "s.toml").write_bytes(data)
    expected = Sweep("CartPole-v1", [1, 2], vary={"stack": ["none", 2]}, title="Période")
    assert Sweep.from_file(tmp_path / "s.toml") == expected


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("peroids = [1]", "'peroids' is not a key.*did you mean 'periods'"),
        ("act-between = 'both'", "did you mean 'act_between'"),
        ("[options]\nstak = 2", "did you mean 'stack'"),
        ("[vary]\nclok = ['episode']", "did you mean 'clock'"),
        ("[settings]\nlearningrate = 0.1", "did you mean 'learning_rate'"),
        ("learner = 'sarsaa'", "did you mean 'sarsa'"),
        ("stack = 2", r"belongs under \[options\]"),
        ("[vary]\nstack = [1, 2]\nseeds = 3", r"'seeds' .* above the first \[table\]"),
        ("seeds = 0", "seeds=0 must be"),
        ("seeds = [1, 2]", "whole number"),
        ("discount = nan", "discount=nan"),
        ("ticks = 1\ndecisions = 1", "give one"),
        ("learner = 'sarsa'\npolicy = 'random'", "not both"),
        ("act_between = 'maybe'", "on, off or both"),
        ("periods = [1]\n[options]\ndecision_period = 2", "decision_period is given twice"),
        ("[options]\ntick_rewards = false", "discounts by the tick"),
        ("vary = 3", "must be a table"),
        ("seeds = true", "seeds=True must be a whole number from 1 to 2,147$"),
        ("ticks = 2.5", "ticks=2.5 must be a whole number"),
        ("ticks = '300,000'", "ticks='300,000' must be a whole number"),
        ("title = 2024", "title=2024 must be text, in quotes"),
        ("seeds =\xa05", r"not valid TOML.*line 2.*seeds =\\xa05"),
    ],
)
def test_a_mistake_in_a_file_is_named_with_the_way_out(tmp_path, lines, message):
    (tmp_path / "s.toml").write_text(f'env = "CartPole-v1"\n{lines}\n')
    with pytest.raises(InvalidRequest, match=message):
        Plan(Sweep.from_file(tmp_path / "s.toml"))


def test_numbers_may_be_numpys_or_whole_floats():
    described = Sweep("CartPole-v1", seeds=np.int64(3), ticks=3e5, discount=np.float32(0.5))
    values = [described.seeds, described.ticks, described.discount]
    assert (values, list(map(type, values))) == ([3, 300_000, 0.5], [int, int, float])


def test_conditions_are_every_combination_split_into_options_and_settings():
    plan = Plan(
        Sweep(
            "CartPole-v1",
            periods=[2],
            act_between="both",
            vary={"stack": ["none", 4], "tiles": "3,5"},
            learner=["sarsa", "random"],
            options={"clock": "academy"},
        )
    )
    assert len(plan.conditions) == 16
    first, second = plan.conditions[:2]
    assert plan.options_of(first) == {
        "decision_period": 2,
        "act_between_decisions": True,
        "stack": None,
        "clock": "academy",
        "tick_rewards": True,
    }
    assert (plan.settings_of(first), plan.settings_of(second)) == ({"tiles": 3}, {})


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.name)
def test_the_example_files_describe_sweeps_from_any_folder(path, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert len(Plan(Sweep.from_file(path)).conditions) > 1
