import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tickwire.sweep import Sweep
from tickwire.sweep._comparison import compare
from tickwire.sweep._findings import all_findings
from tickwire.sweep._plan import Plan
from tickwire.sweep._trial import Result, list_trials


def comparisons(scores, **keys):
    """`scores` has each condition's seeds, with None for a trial that failed."""
    plan = Plan(Sweep("CartPole-v1", seeds=len(scores[0]), **keys))
    results = [
        Result(error="failed")
        if score is None
        else Result({"score": score, "decisions_per_episode": 1})
        for score in itertools.chain(*scores)
    ]
    return compare(plan, list(zip(list_trials(plan), results, strict=True)))


def around(*centres, seeds=5):
    """Scores whose intervals are about 6 wide."""
    return [[centre + seed for seed in range(seeds)] for centre in centres]


@pytest.mark.parametrize(
    ("scores", "paragraph"),
    [
        (
            [[500] * 4, [9.5, 9.5, 500, 500], [9.75, 10, 10, 10.5]],
            "Period 1 has the highest interquartile mean (500.0), followed by period 2 (254.8), "
            "then period 8 (10.0). Period 1 is clearly above period 8. Periods 1 and 2 cannot be "
            "told apart; nor can periods 2 and 8. If the gap between period 1 and period 2 is "
            "real, it would take about 8 seeds of each to show it.",
        ),
        (
            [[500] * 4, [500, 500, 500, None], [10] * 4],
            "1 of the 4 seeds of period 2 did not finish, so its score is that of the other 3. "
            "Periods 1 and 2 have the highest interquartile mean (500.0), followed by period 8 "
            "(10.0). Period 1 is clearly above period 8. Period 2 cannot be told from any other, "
            "as that takes 4 finished seeds of each.",
        ),
        (
            [[65], [138], [None]],
            "No seed of period 8 finished, so it has no score. "
            "Period 2 has the highest interquartile mean (138.0), followed by period 1 (65.0). "
            "Periods 1 and 2 cannot be told apart, as that takes 4 finished seeds of each. If the "
            "gap between period 2 and period 1 is real, it would take at least 4 seeds of each to "
            "show it.",
        ),
        (
            around(0, 0, 0),
            "Periods 1, 2 and 8 have the same interquartile mean, 2.00. Periods 1, 2 and 8 cannot "
            "be told apart.",
        ),
    ],
    ids=["wide-interval", "failed-trial", "few-seeds", "equal"],
)
def test_the_paragraph_ranks_the_periods_and_judges_each_pair_by_itself(scores, paragraph):
    assert " ".join(all_findings(comparisons(scores, periods="1,2,8"))) == paragraph


def test_a_narrow_gap_is_clear_between_two_conditions_but_not_among_twenty():
    (summary,) = comparisons(around(0), periods=1)[0].summaries
    for count, is_clear in ((2, True), (20, False)):
        scores = around(1.1 * (summary.high - summary.low), *[0] * (count - 1))
        (paragraph,) = all_findings(comparisons(scores, periods=range(1, count + 1)))
        assert ("clearly above" in paragraph) == is_clear


def test_each_option_is_compared_with_the_others_held_still():
    found = all_findings(comparisons(around(0, 0, 0, 50), periods="1,2", act_between="both"))
    assert [(text.partition(":")[0], "clearly above" in text) for text in found] == [
        ("With act_between_decisions on", False),
        ("With act_between_decisions off", True),
        ("With period 1", False),
        ("With period 2", True),
    ]


SCORE = st.sampled_from([None, 0, 0.001, 0.004, 9.5, 10, 10.01, 500]) | st.floats(-600, 600)
SCORES = st.integers(1, 7).flatmap(
    lambda seeds: st.lists(
        st.lists(SCORE, min_size=seeds, max_size=seeds)
        | st.tuples(SCORE, st.just(seeds)).map(lambda pair: [pair[0]] * pair[1]),
        min_size=2,
        max_size=5,
    )
)
NAMES = r"periods? (\d+(?:(?:, | and )\d+)*)"


@settings(max_examples=200)
@given(SCORES)
def test_no_sentence_contradicts_the_table_and_every_pair_is_judged(scores):
    (comparison,) = comparisons(scores, periods=range(1, len(scores) + 1))
    # Only what a reader sees: the table's text, and the sentences.
    assert len(comparison.table()) == 1 + len(scores)
    rows = {row[0]: row for row in comparison.table()[1:] if row[1] != "0"}
    seeds = {name: int(row[1]) for name, row in rows.items()}
    mean = {name: float(row[2]) for name, row in rows.items()}
    assert all((row[3] == "too few seeds") == (seeds[name] < 4) for name, row in rows.items())
    ends = {
        name: list(map(float, row[3].split(" to "))) if " to " in row[3] else [mean[name]] * 2
        for name, row in rows.items()
    }
    said_failed = set()
    above = {
        (one, other)
        for one, other in itertools.permutations(rows, 2)
        if min(seeds[one], seeds[other]) >= 4 and ends[one][0] > ends[other][1]
    }
    said_above, said_alike = set(), set()
    text = " ".join(all_findings([comparison])).lower()
    for sentence in filter(None, re.split(r"\.(?: |$)", text)):
        groups = [re.findall(r"\d+", names) for names in re.findall(NAMES, sentence)]
        if re.search("finished, so|did not finish", sentence):
            said_failed |= set(groups[0])
        elif "interquartile mean" in sentence:
            figures = list(map(float, re.findall(r"-?\d+\.\d+", sentence)))
            assert figures == sorted(set(mean.values()), reverse=True)[:4]
            assert groups == [[name for name in rows if mean[name] == f] for f in figures]
        elif "clearly above" in sentence:
            said_above |= set(itertools.product(*groups))
        elif "from any other" in sentence:
            assert all(seeds[name] < 4 for name in groups[0])
            said_alike |= set(map(frozenset, itertools.product(groups[0], rows)))
        elif "cannot be told apart" in sentence:
            pairs = [pair for group in groups for pair in itertools.combinations(group, 2)]
            said_alike |= set(map(frozenset, pairs))
            if "finished seeds" in sentence:
                assert all(min(seeds[one], seeds[other]) < 4 for one, other in pairs)
        else:
            (higher,), (lower,) = groups
            assert mean[higher] > mean[lower] and (higher, lower) not in above
            needed = int(re.search(r"(\d+) seeds of each to show", sentence)[1])
            assert needed > max(3, min(seeds[higher], seeds[lower]))
    assert said_above == above
    assert said_failed == {str(number + 1) for number, own in enumerate(scores) if None in own}
    pairs = set(map(frozenset, itertools.combinations(rows, 2)))
    assert said_alike & pairs == pairs - set(map(frozenset, above))
