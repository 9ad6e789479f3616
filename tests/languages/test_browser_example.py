import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.languages.chromium import PHONE, asked, expect, open_page, reload
from tests.languages.conformance import ROOT
from tests.languages.programs import EXAMPLES, build, find
from tests.servers import eventually, is_alive

pytestmark = pytest.mark.system

SMALL = {"Decision period": 2, "Games per iteration": 6, "Steps per game": 30, "Iterations": 2}


@contextlib.contextmanager
def example(port=0):
    """What `make browser` runs, and the address that it prints."""
    build("js")
    env = {**os.environ, "PATH": str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]}
    command = [find("node"), EXAMPLES / "browser/start.js", str(port)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as starter:
        try:
            yield starter, re.fullmatch(r"open (\S+)\n", starter.stdout.readline())[1]
        finally:
            starter.terminate()


@pytest.fixture(scope="module")
def url():
    with example() as (_, address):
        yield address


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name, until):
    button(page, name).click()
    expect(page.locator("#status")).to_contain_text(until, timeout=240_000)


def fill(page, settings):
    for label, value in settings.items():
        page.get_by_label(label).fill(str(value))


def saved_weights(page):
    return page.evaluate("localStorage['tensorflowjs_models/tickwire-cartpole/weight_data']")


def weights_after(browser, url, settings):
    """From training that nothing disturbs."""
    with open_page(browser) as page:
        page.goto(url)
        fill(page, settings)
        press(page, "Train", until="finished")
        press(page, "Save", until="is saved")
        return saved_weights(page)


def test_tensorflow_learns_cartpole_also_as_localhost(browser, url):
    with open_page(browser) as page:
        page.goto(url.replace("127.0.0.1", "localhost"))
        fill(page, {"Iterations": 6})
        press(page, "Train", until="finished")
        score = page.locator("#score").text_content()
        latest, first = re.search(r": ([\d.]+) ticks \(at first ([\d.]+)\)", score).groups()
        assert float(first) < 35
        assert float(latest) >= 150
        fill(page, {"Steps per game": 70})
        press(page, "Test", until="The test lasted 70 ticks.")
        expect(page.locator("#steps-count")).to_have_text("70 of 70")
        expect(page.locator("#games-count")).to_have_text("1 of 1")


def test_a_test_and_a_save_and_load_between_trainings_change_nothing(browser, url):
    with open_page(browser) as page:
        page.goto(url)
        fill(page, SMALL)
        press(page, "Train", until="finished")
        press(page, "Test", until="The test lasted")
        press(page, "Train", until="finished")
        press(page, "Save", until="is saved")
        score = page.locator("#score").text_content()

        page.reload()
        expect(button(page, "Test")).to_be_disabled()
        press(page, "Load", until="with its settings")
        assert {label: int(page.get_by_label(label).input_value()) for label in SMALL} == SMALL
        expect(page.locator("#score")).to_have_text(score)
        press(page, "Train", until="finished")
        asked(page, lambda: press(page, "Save", until="is saved"), agree=True)
        assert saved_weights(page) == weights_after(browser, url, SMALL | {"Iterations": 6})


def test_no_training_is_lost_unasked(browser, url):
    with open_page(browser, **PHONE) as page:
        page.goto(url)
        fill(page, SMALL)
        press(page, "Train", until="finished")
        press(page, "Save", until="is saved")
        weights = saved_weights(page)
        press(page, "Train", until="finished")

        assert asked(page, lambda: reload(page), agree=False) == "beforeunload"
        for name, status in [("Load", "Nothing"), ("Start over", "kept"), ("Save", "Nothing")]:
            asked(page, lambda: press(page, name, until=status), agree=False)  # noqa: B023
            expect(page.locator("#score")).to_contain_text("Iteration 4")
        assert saved_weights(page) == weights
        asked(page, lambda: press(page, "Load", until="is loaded"), agree=True)
        expect(page.locator("#score")).to_contain_text("Iteration 2")
        press(page, "Start over", until="new model")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize(("version", "period"), [(1, "1"), (2, "2")])
def test_a_model_from_each_version_of_the_page_loads(browser, url, version, period):
    stored = json.loads((ROOT / f"tests/samples/browser-model-v{version}.json").read_text())
    with open_page(browser) as page:
        page.goto(url)
        page.evaluate("(stored) => { Object.assign(localStorage, stored) }", stored)
        weights = saved_weights(page)
        page.reload()
        press(page, "Load", until="is loaded")
        expect(page.get_by_label("Hidden size")).to_have_value("3")
        expect(page.get_by_label("Decision period")).to_have_value(period)
        page.evaluate("localStorage.clear()")
        press(page, "Save", until="is saved")
        assert saved_weights(page) == weights


def test_training_waits_for_a_stopped_server_and_goes_on_exactly_with_the_next(browser, url):
    with open_page(browser, requests_fail=True) as page:
        notice = page.get_by_text("Reconnecting")
        with example() as (starter, address):
            page.goto(address)
            fill(page, SMALL | {"Iterations": 100_000})
            press(page, "Train", until="Training…")
            expect(page.locator("#score")).to_contain_text("Iteration")
            (server,) = [
                c for c in psutil.Process(starter.pid).children() if "--web-port" in c.cmdline()
            ]
            server.send_signal(signal.SIGSTOP)
            try:
                expect(notice).to_be_in_viewport()
                press(page, "Stop", until="Stopped")
            finally:
                server.send_signal(signal.SIGCONT)
            expect(notice).to_be_hidden()
            press(page, "Train", until="Training…")

        expect(notice).to_be_in_viewport()
        score = page.locator("#score").text_content()
        with example(address.rpartition(":")[2]):
            expect(page.locator("#score")).not_to_have_text(score)
            expect(notice).to_be_hidden()
            press(page, "Stop", until="Stopped")
            press(page, "Save", until="is saved")
        done = re.search(r"\d+", page.locator("#score").text_content())[0]
        assert saved_weights(page) == weights_after(browser, url, SMALL | {"Iterations": done})


def test_a_slow_exit_leaves_no_process_behind(tmp_path, monkeypatch):
    # esbuild pings Node each second, and waits for ever if Node exits without answering.
    slow_exit = tmp_path / "slow_exit.mjs"
    pause = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500)"
    slow_exit.write_text(f'process.on("exit", () => {pause});')
    build("js")  # now, so that npm does not get the slow exit too
    monkeypatch.setenv("NODE_OPTIONS", f"--import={slow_exit.as_uri()}")
    with example() as (starter, _):
        children = psutil.Process(starter.pid).children()
        assert "esbuild" in [child.name() for child in children]

    try:
        eventually(lambda: not any(map(is_alive, children)), seconds=10)
    finally:
        for child in filter(is_alive, children):
            child.kill()
