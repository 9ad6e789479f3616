import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.languages.chromium import open_page
from tests.languages.programs import EXAMPLES, build, find

pytestmark = pytest.mark.system


@pytest.fixture
def example_url():
    build("js")
    env = {**os.environ, "PATH": str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]}
    command = [find("node"), EXAMPLES / "browser/start.js", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as starter:
        try:
            yield re.fullmatch(r"open (\S+)\n", starter.stdout.readline())[1]
        finally:
            starter.terminate()


def press(page, button, until):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator("#status")).to_contain_text(until, timeout=240_000)


def scores(page):
    """The mean ticks of the latest iteration, and of the first."""
    text = page.locator("#score").text_content()
    return tuple(map(float, re.search(r": ([\d.]+) ticks \(at first ([\d.]+)\)", text).groups()))


def test_tensorflow_learns_cartpole_and_a_saved_model_keeps_it(example_url):
    with open_page() as page:
        page.goto(example_url)
        page.get_by_label("Iterations").fill("6")
        press(page, "Train", until="finished")
        latest, first = scores(page)
        assert first < 35
        assert latest >= 150
        press(page, "Save", until="saved")

        page.reload()
        expect(page.get_by_role("button", name="Test")).to_be_disabled()
        press(page, "Load", until="loaded")
        page.get_by_label("Steps per game").fill("70")
        press(page, "Test", until="The test lasted")
        expect(page.locator("#status")).to_have_text("The test lasted 70 ticks.")
        expect(page.locator("#steps-count")).to_have_text("70 of 70")
        expect(page.locator("#games-count")).to_have_text("1 of 1")

        press(page, "Start over", until="new model")
        page.get_by_label("Decision period").fill("3")
        page.get_by_label("Steps per game").fill("2")
        page.get_by_label("Iterations").fill("100000")
        press(page, "Train", until="Training…")
        expect(page.locator("#score")).to_contain_text("6.0 ticks (at first 6.0)")
        press(page, "Stop", until="Stopped")
