import json
import re
import signal

import psutil
import pytest

from tests.languages.chromium import PHONE, asked, expect, open_page, reload, wait_until
from tests.languages.conformance import ROOT
from tests.languages.programs import EXAMPLES, browser_example, build, run
from tests.servers import eventually, is_alive

pytestmark = pytest.mark.system

SMALL = {"Decision period": 2, "Games per iteration": 6, "Steps per game": 30, "Iterations": 2}


@pytest.fixture(scope="module")
def url():
    with browser_example() as (_, address):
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


def stop_before_the_first_iteration(page):
    held = []
    page.route("**/Step", lambda route: held.append(route), times=1)
    press(page, "Train", until="Training…")
    wait_until(page, lambda: held)
    press(page, "Stop", until="Stopped")
    held[0].continue_()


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


def test_a_save_that_does_not_fit_keeps_the_model_saved_before(browser, url):
    fill_storage = """() => {
        for (let size = 2 ** 22, key = 0; size >= 1; ) {
            try { localStorage.setItem(key++, "x".repeat(size)); } catch { size /= 2; }
        }
    }"""
    with open_page(browser) as page:
        page.goto(url)
        fill(page, SMALL)
        press(page, "Train", until="finished")
        press(page, "Save", until="is saved")
        weights, score = saved_weights(page), page.locator("#score").text_content()
        page.evaluate(fill_storage)
        press(page, "Start over", until="new model")
        fill(page, {"Hidden size": 64})
        press(page, "Train", until="finished")
        asked(page, lambda: press(page, "Save", until="storage is full"), agree=True)

        asked(page, lambda: press(page, "Load", until="is loaded"), agree=True)
        assert saved_weights(page) == weights
        expect(page.locator("#score")).to_have_text(score)
        expect(page.get_by_label("Hidden size")).to_have_value("16")
        expect(page.locator(".progress span")).to_have_text(["", "", ""])
        assert page.locator("progress").evaluate_all("(all) => all.map((p) => p.value)") == [0] * 3


def test_a_stop_before_the_first_iteration_leaves_no_model(browser, url):
    with open_page(browser) as page:
        page.goto(url)
        fill(page, SMALL)
        stop_before_the_first_iteration(page)
        expect(button(page, "Save")).to_be_disabled()
        changed = {"Seed": 7, "Hidden size": 5}
        fill(page, changed)
        press(page, "Train", until="finished")
        press(page, "Save", until="is saved")
        expect(page.get_by_label("Seed")).to_be_disabled()
        assert saved_weights(page) == weights_after(browser, url, SMALL | changed)


def test_a_model_that_another_tab_saved_over_counts_as_unsaved(browser, url):
    with open_page(browser) as page:
        other = page.context.new_page()
        for tab in (page, other):
            tab.goto(url)
        fill(other, SMALL)
        press(other, "Train", until="finished")
        press(other, "Save", until="is saved")
        press(page, "Load", until="is loaded")
        first = saved_weights(page)
        press(other, "Train", until="finished")
        asked(other, lambda: press(other, "Save", until="is saved"), agree=True)
        wait_until(page, lambda: saved_weights(page) != first)

        assert asked(page, lambda: reload(page), agree=False) == "beforeunload"
        for name, status in [("Start over", "kept"), ("Load", "Nothing")]:
            question = asked(page, lambda: press(page, name, until=status), agree=False)  # noqa: B023
            assert "not saved" in question
        expect(page.locator("#score")).to_contain_text("Iteration 2")


def test_stop_answers_while_the_largest_network_learns_from_the_most_games(browser, url):
    with open_page(browser) as page:
        page.goto(url)
        fill(page, {"Hidden size": 1024, "Games per iteration": 1024, "Steps per game": 25})
        press(page, "Train", until="Training…")
        learnt = page.locator("#learnt-count")
        page.wait_for_function("document.getElementById('learnt-count').textContent")
        press(page, "Stop", until="Stopped")
        done, total = map(int, learnt.text_content().split(" of "))
        assert 0 < done < total
        expect(button(page, "Save")).to_be_disabled()


def test_learning_in_slices_gives_the_gradient_of_the_whole(tmp_path):
    """Seven copies of some games have the same mean gradient as one, and take three slices."""
    build("js")
    example = EXAMPLES / "browser"
    bundle = [
        "--bundle",
        "--platform=node",
        "--main-fields=module,main",
        f"--outfile={tmp_path}/policy.cjs",
    ]
    run("esbuild", example / "page/policy.js", *bundle)
    script = """
        const { Policy } = require("./policy.cjs");
        const games = [10, 30, 60].map((length) => Array.from({ length }, (_, i) => ({
          observation: [1, 2, 3, 4].map((k) => Math.sin(k * i + length) / 10),
          action: Number(i % 3 === 0),
          tickRewards: [1],
        })));
        async function learn(copies) {
          const policy = Policy.create(1024, 1);
          let slices = 0;
          const progress = { signal: new AbortController().signal, onLearnt: () => slices++ };
          const settings = { learningRate: 0.05, discount: 0.9 };
          await policy.learn(Array(copies).fill(games).flat(), settings, progress);
          const means = policy.moments.filter(({ name }) => name.endsWith("/m"));
          console.log(JSON.stringify([slices, means.flatMap(({ values }) => values)]));
        }
        learn(1).then(() => learn(7));
    """
    lines = run("node", "-e", script, cwd=tmp_path).splitlines()
    (one, whole), (three, sliced) = map(json.loads, lines)
    assert (one, three) == (1, 3)
    assert max(map(abs, whole)) > 1e-4
    assert sliced == pytest.approx(whole, abs=1e-7)


def test_a_wrong_setting_is_named_with_its_rule(browser, url):
    with open_page(browser, **PHONE) as page:
        page.goto(url)
        fill(page, {"Games per iteration": 1024})
        for label, wrong, rule in [
            ("Learning rate", "0", "must be above 0 and at most 1."),
            ("Discount per tick", "0", "must be above 0 and at most 1."),
            ("Hidden size", "1.5", "must be a whole number from 1 to 1,024."),
            ("Seed", "", "must be a whole number from 1 to 1,000,000."),
            ("Steps per game", "1000", "must be at most 1,000,000."),
        ]:
            field = page.get_by_label(label)
            right = field.input_value()
            field.fill(wrong)
            press(page, "Train", until=f"{label} {rule}")
            expect(field).to_be_focused()
            expect(page.locator("#problem")).to_be_in_viewport()
            field.fill(right)
            expect(page.locator("#problem")).to_be_hidden()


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
        with browser_example() as (starter, address):
            page.goto(address)
            fill(page, SMALL | {"Iterations": 100_000})
            press(page, "Train", until="Training…")
            expect(page.locator("#score")).to_contain_text("Iteration")
            (server,) = [
                c for c in psutil.Process(starter.pid).children() if "--web-port" in c.cmdline()
            ]
            family = [server, *server.children()]  # the supervisor, and the process that serves
            for process in family:
                process.send_signal(signal.SIGSTOP)
            try:
                expect(notice).to_be_in_viewport()
                press(page, "Stop", until="Stopped")
            finally:
                for process in reversed(family):
                    process.send_signal(signal.SIGCONT)
            expect(notice).to_be_hidden()
            press(page, "Train", until="Training…")

        expect(notice).to_be_in_viewport()
        score = page.locator("#score").text_content()
        with browser_example(address.rpartition(":")[2]):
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
    with browser_example() as (starter, _):
        children = psutil.Process(starter.pid).children()
        assert "esbuild" in [child.name() for child in children]

    try:
        eventually(lambda: not any(map(is_alive, children)), seconds=10)
    finally:
        for child in filter(is_alive, children):
            child.kill()
