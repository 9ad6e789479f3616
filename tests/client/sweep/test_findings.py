import pytest

from tickwire.sweep import Sweep
from tickwire.sweep._findings import Comparison
from tickwire.sweep._sweep import Plan
from tickwire.sweep._trial import Result, list_trials


def findings(centres, seeds=5, **keys):
    """Each condition's scores are its centre plus the seed, so its interval is about 4 wide."""
    plan = Plan(Sweep("CartPole-v1", seeds=seeds, **keys))
    done = [
        (trial, Result({"score": centres[trial.number // seeds] + trial.seed}))
        for trial in list_trials(plan)
    ]
    return Comparison(plan.varied, done).findings()


@pytest.mark.parametrize(
    ("centres", "sentence"),
    [
        ([0, 1, 0, 1], "Periods 1, 2, 4 and 8 cannot be told apart."),
        ([0, 30, 20, 10], "Periods 1, 2, 4 and 8 can be told apart, and period 2 scores highest."),
        (
            [21, 20, 10, 11],
            "Periods 1 and 2 cannot be told apart; nor can periods 4 and 8. "
            "The highest score, at period 1, is clearly above periods 4 and 8.",
        ),
    ],
)
def test_the_sentence_names_the_periods_that_cannot_be_told_apart(centres, sentence):
    assert findings(centres) == [sentence]


def test_three_seeds_tell_nothing_apart():
    assert findings([0, 100], seeds=3, periods="1,2") == [
        "Periods 1 and 2 cannot be told apart, as that takes 4 finished seeds of each, not 3."
    ]


def test_each_option_is_compared_with_the_others_held_still():
    assert findings([0, 0, 0, 50], periods="1,2", act_between="both") == [
        "With act_between_decisions on: periods 1 and 2 cannot be told apart.",
        "With act_between_decisions off: periods 1 and 2 can be told apart, and period 2 scores "
        "highest.",
        "With period 1: act_between_decisions on and off cannot be told apart.",
        "With period 2: act_between_decisions on and off can be told apart, and "
        "act_between_decisions off scores highest.",
    ]
