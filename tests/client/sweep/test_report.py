"""report.html and its plots."""

import base64
import re

import numpy as np
import pytest

from tickwire.sweep import Sweep, _plots
from tickwire.sweep._comparison import compare
from tickwire.sweep._manifest import describe
from tickwire.sweep._plan import Plan
from tickwire.sweep._report import report_files
from tickwire.sweep._trial import Result, list_trials


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The report of made-up trials, with long names and a failure."""
    plan = Plan(Sweep("ALE/Qbert-v5 ALE/MontezumaRevenge-v5", "1,4,30", act_between="both"))
    rng = np.random.default_rng(0)
    done = []
    for trial in list_trials(plan):
        score = rng.normal(9000 / trial.condition["decision_period"] ** 0.3, 900)
        curve = [[ticks, ticks / 4, ticks / 9e4, score * ticks / 3e5] for ticks in (1e5, 2e5, 3e5)]
        done.append((trial, Result({"score": score, "decisions_per_episode": 1234.5}, curve)))
    done[0] = done[0][0], Result(error="x" * 200, traceback="y" * 200)
    files = report_files(plan, describe(plan, [{}] * 12), compare(plan, done), done)
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_bytes(files["report.html"])
    return path


@pytest.mark.slow
def test_each_table_follows_its_own_plot_and_has_a_caption(report):
    page = report.read_text(encoding="utf-8")
    parts = re.findall(r'alt="([^"]*): scores[^>]*src="[^,]*,([^"]*)|<caption>([^<]*)', page)
    titles = ["2 games, human-normalised", "ALE/Qbert-v5", "ALE/MontezumaRevenge-v5"]
    assert [alt or caption for alt, _, caption in parts] == np.repeat(titles, 2).tolist()
    for alt, svg, _ in parts[::2]:
        # Matplotlib writes each piece of text into the file as a comment.
        assert [title for title in titles if title.encode() in base64.b64decode(svg)] == [alt]


def test_a_condition_that_failed_is_a_gap_in_the_line_and_one_seed_has_no_interval():
    plan = Plan(Sweep("CartPole-v1", "1,2,4", seeds=1))
    results = [Result({"score": score, "decisions_per_episode": 1}) for score in (30, 0, 20)]
    results[1] = Result(error="failed")
    (comparison,) = compare(plan, list(zip(list_trials(plan), results, strict=True)))
    assert [row[:4] for row in comparison.table()[1:]] == [
        ["1", "1", "30.0", "too few seeds"],
        ["2", "0", "failed", "-"],
        ["4", "1", "20.0", "too few seeds"],
    ]
    figure = _plots._scores([comparison], narrow=False)
    (axes,) = figure.axes
    np.testing.assert_equal(axes.lines[-1].get_ydata(), [30, np.nan, 20])
    assert [text.get_text() for text in axes.texts] == ["failed"]
    assert not axes.collections and "interval" not in figure.get_suptitle()


@pytest.mark.system
def test_every_score_is_on_the_screen_and_every_label_can_be_read(report):
    from tests.languages.chromium import chromium, open_page

    with chromium() as browser, open_page(browser) as page:
        for width in (390, 800, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(report.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            edges = page.locator("td").evaluate_all("a => a.map(td => td.getBoundingClientRect())")
            assert len(edges) > 50 and all(0 < edge["right"] <= width for edge in edges)
            scales = page.locator("img").evaluate_all("a => a.map(i => i.width / i.naturalWidth)")
            # The plots' text is 10 points high, which is 13.3 pixels.
            assert len(scales) == 4 and min(scales) * 13.3 >= 10
