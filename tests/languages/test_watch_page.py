import json
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import tickwire
from tests.languages.chromium import PHONE, expect, gray_stack, open_page, pixels, wait_until
from tests.languages.conformance import ROOT
from tests.languages.programs import run

RATES = ROOT / "server/tickwire_server/transports/web/page/rates.js"

pytestmark = pytest.mark.system

ACTOR = """
import sys, tickwire
env = tickwire.make("CartPole-v1", address=sys.argv[1], name="<b>actor</b>")
env.reset()
sys.stdin.read()
"""


def option(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def row(page, text):
    return page.locator("#sessions tr").filter(has_text=text)


def test_watching_shows_a_python_clients_agent_and_leaves_it_alone(browser, start_server):
    server = start_server("--web-port", "0", env={"TICKWIRE_TOKEN": "open-sesame"})
    settings = {"preset": "dqn", "render_mode": "rgb_array", "token": "open-sesame"}
    actions = np.random.default_rng(0).integers(6, size=(2000, 2))
    requested, login = [], {"username": "me", "password": "open-sesame"}
    with open_page(browser, http_credentials=login) as page:
        page.on("request", lambda request: requested.append(request.url))
        page.goto(server.web_url)
        expect(page.get_by_text("No agents are running")).to_be_visible()

        envs = tickwire.make_vec("ALE/Pong-v5", 2, address=server.address, **settings)
        seen = [envs.reset(seed=0)[0]]
        cells = page.locator("#sessions td")
        expect(cells).to_contain_text(["ALE/Pong-v5", "2", "4"])

        def shows_a_rate():
            seen.extend(envs.step(actions[len(seen)])[0] for _ in range(5))
            return len(seen) > 40 and re.fullmatch("[1-9][\\d,.]*", cells.nth(4).text_content())

        def shows(picture, stack):
            is_drawn = np.array_equal(pixels(page.locator("#watch-picture")), picture)
            return is_drawn and np.array_equal(gray_stack(page, "#watch-stack"), stack)

        wait_until(page, shows_a_rate)
        assert not np.array_equal(*envs.render())
        for agent, picture in enumerate(envs.render()):
            page.get_by_label("Agent", exact=True).fill(str(agent))
            wait_until(page, shows, picture, seen[-1][agent])

        envs.close()
        expect(page.get_by_text("No agents are running")).to_be_visible()
    assert all(url.startswith(server.web_url + "/") for url in requested)

    unwatched = tickwire.make_vec("ALE/Pong-v5", 2, address=server.address, **settings)
    again = [unwatched.reset(seed=0)[0], *(unwatched.step(a)[0] for a in actions[1 : len(seen)])]
    unwatched.close()
    assert np.array_equal(seen, again)


def test_the_page_follows_a_session_to_its_end_and_stays_there(browser, start_server):
    server = start_server("--web-port", "0", "--workers", "1")
    envs = tickwire.make_vec("CartPole-v0", 3, address=server.address)
    command = [sys.executable, "-c", ACTOR, server.address]
    with open_page(browser, **PHONE) as page, subprocess.Popen(command, stdin=-1) as actor:
        page.goto(server.web_url)
        caption, status = page.locator("#watch-caption"), page.locator("#watch-status")
        expect(status).to_have_text("This agent has not started.")
        envs.reset(seed=0)
        expect(status).to_be_hidden()

        envs.decision_period = 6
        expect(page.locator("#sessions td").nth(2)).to_have_text("6")
        expect(option(page, "decision_period")).to_have_text("6")

        agent = page.get_by_label("Agent", exact=True)
        for wrong in ("1.5", "3", "-1", ""):
            agent.fill("2")
            expect(page.locator("#agent-problem")).to_be_hidden()
            agent.fill(wrong)
            expect(page.get_by_text("a whole number from 0 to 2")).to_be_in_viewport()
            expect(caption).to_have_text("CartPole-v0 · agent 2")

        other = page.get_by_role("row").filter(has_text="<b>actor</b>")
        expect(other).to_be_visible()
        envs.close()
        expect(page.get_by_text("you were watching has ended")).to_be_in_viewport()
        actor.kill()
        expect(other).to_contain_text("client disconnected")
        expect(status).to_have_text("This session has ended.")
        expect(caption).to_have_text("CartPole-v0 · agent 2")

        other.click()
        expect(caption).to_have_text("CartPole-v1 · <b>actor</b> · agent 0 · client disconnected")
        expect(page.locator("#watch-error")).to_be_hidden()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_timing_shown_is_what_the_watched_agent_plays_with(browser, start_server):
    server = start_server("--web-port", "0", "--workers", "1")
    timing = {"decision_period": [2, 5], "action_delay": [0, 12]}
    envs = tickwire.make_vec("ALE/Pong-v5", 2, address=server.address, **timing)
    envs.reset(seed=0)
    with open_page(browser) as page:
        page.goto(server.web_url)
        period, delay = (row(page, "Pong").locator("td").nth(i) for i in (2, 3))
        page.get_by_label("Agent", exact=True).fill("1")
        shown = {"decision_period": "5", "action_delay": "12", "stack": "none"}
        for name, text in (shown | {"screen_size": "none"}).items():
            expect(option(page, name)).to_have_text(text)
        expect(delay).to_have_text("0\N{EN DASH}12")

        envs.step([0, 0], periods=7, delays=[3, 9])
        expect(period).to_have_text("7")
        expect(option(page, "action_delay")).to_have_text("3\N{EN DASH}9, set by each step")
        envs.step([0, 0])
        expect(period).to_have_text("2\N{EN DASH}5")
        expect(option(page, "action_delay")).to_have_text("12")

        with tickwire.make("CartPole-v1", address=server.address):
            expect(row(page, "CartPole").locator("mark")).to_have_text("")
        expect(row(page, "CartPole").locator("mark")).to_have_text("ended")
        expect(page.locator("#watch-error")).to_be_hidden()
    envs.close()


def test_a_paused_game_a_slow_client_and_a_vanished_one_are_told_apart(browser, start_server):
    server = start_server("--web-port", "0", "--workers", "1")
    create = f"{server.web_url}/tickwire.v1.SimulationService/CreateSession"
    slow = tickwire.make("CartPole-v1", address=server.address, name="slow")
    slow.reset(seed=0)
    with open_page(browser) as page, open_page(browser) as other_tab:
        page.request.post(create, data={"envId": "CartPole-v1", "name": "vanished"})
        page.goto(server.web_url + "/#play")
        page.get_by_label("Action delay").fill("12")
        expect(page.locator("#play-status")).to_contain_text("Ready")
        page.keyboard.press("Space")
        expect(page.locator("#recordings li")).to_have_count(1)
        page.get_by_role("link", name="Watch").click()
        other_tab.goto(server.web_url)

        rates, remarks, start = [], set(), time.monotonic()
        for step in range(1, 9):
            while time.monotonic() < start + 2.5 * step:
                page.wait_for_timeout(250)
                rates.append(row(page, "slow").locator("td").nth(4).text_content())
                remarks |= {row(other_tab, "Breakout").locator("mark").text_content()}
            slow.step(step % 2)
        assert set(rates[len(rates) * 2 // 3 :]) <= {"0.3", "0.4", "0.5"}
        assert remarks == {""}
        own = row(page, "Breakout").locator("td")
        expect(own).to_contain_text(["your game", "1", "4", "12", "0"])
        expect(row(page, "vanished")).to_contain_text("no request for")
    slow.close()


def test_a_rate_is_steady_at_any_pace_and_follows_a_stop_and_a_restart(tmp_path):
    """Listings come about a second apart. The client stops at 300 s and goes on at 500 s."""
    (tmp_path / "rates.mjs").write_text(RATES.read_text())
    script = """
        import { Rates } from "./rates.mjs";
        const [pace, ages] = JSON.parse(process.argv[1]);
        const at = (ageSeconds) => {
          const worked = Math.min(ageSeconds, 300) + Math.max(ageSeconds - 500, 0);
          return { ageSeconds, decisions: BigInt(Math.floor(worked * pace)) };
        };
        const rates = new Rates(at(0));
        for (const age of ages) {
          rates.add(at(age));
          console.log(rates.text("decisions").replace(",", ""));
        }
    """
    ages = np.cumsum(np.random.default_rng(0).uniform(1, 1.1, 760))
    for pace in (0.04, 0.4, 0.9, 2.5, 5000):
        listings = json.dumps([pace, ages.tolist()])
        shown = run("node", "--input-type=module", "-e", script, listings, cwd=tmp_path)
        rates = np.array(shown.replace("…", "nan").split(), float)
        settling = max(10, 5 / pace)
        for begin, end, expected in [(0, 300, pace), (300, 500, 0), (500, 800, pace)]:
            settled = rates[(ages > begin + settling) & (ages < end)]
            assert settled == pytest.approx(expected, rel=0.26), (pace, begin)


def test_watching_goes_on_after_a_restart(browser, start_server, tmp_path):
    flags = ["--workers", "1", "--state-dir", tmp_path, "--web-port"]
    server = start_server(*flags, "0")
    env = tickwire.make("CartPole-v1", address=server.address)
    observation, _ = env.reset(seed=0)
    with open_page(browser, requests_fail=True) as page:
        page.goto(server.web_url)
        seen = page.locator("#watch-stack pre")
        expect(seen).to_contain_text(f"{observation[3]:.3f}")
        server.end(signal.SIGTERM)
        expect(page.locator("#connection")).to_be_in_viewport()
        expect(page.locator("#watch-status")).to_have_text("Reconnecting…")

        start_server(*flags, server.web_url.rpartition(":")[2], "--port", server.port)
        expect(seen).to_contain_text(f"{env.step(1)[0][3]:.3f}")
        expect(page.locator(".notice:visible")).to_have_count(0)
    env.close()
