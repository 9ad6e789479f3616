"""Games for several players, on the play page and the watch page."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tickwire
from tests.languages.chromium import PHONE, expect, open_page, pixels, wait_until
from tests.languages.test_play_page import expect_state, visit

pytestmark = pytest.mark.system

PONG = "atari/pong_v3"
COURT = np.s_[34:194]
PADDLE_COLUMNS = {"first_0": 141, "second_0": 17}


def paddle(picture, player):
    """The mean row of that player's paddle, or NaN while it is out of sight."""
    column = picture[COURT, PADDLE_COLUMNS[player]]
    rows = np.flatnonzero((column != picture[COURT][80, 2]).any(axis=1))
    return rows.mean() if len(rows) else np.nan


def hold_until(page, key, condition):
    page.keyboard.down(key)
    wait_until(page, condition)
    page.keyboard.up(key)


def rows(page):
    return [row.locator("td").all_inner_texts() for row in page.locator("#players tr").all()]


@pytest.fixture
def agent(web_server):
    """A scripted player that waits in a world, and plays until its episode ends."""
    options = {"world": "<b>final", "name": "bot", "decision_period": 8, "action_delay": 2}
    env = tickwire.make(PONG, address=web_server.address, observation="ram", **options)

    def play():
        env.reset(seed=1)
        while not (step := env.step(0))[3]:
            pass
        return step[4]

    pool = ThreadPoolExecutor(1)
    yield env, lambda: pool.submit(play)
    env.close()
    pool.shutdown()


def test_two_people_at_one_keyboard_each_move_their_own_paddle(browser, web_server):
    with open_page(browser) as page:
        visit(page, web_server, PONG)
        expect(page.locator("#keys")).to_contain_text(re.compile(r"second_0.*W:\sup.*Space:\sfire"))

        def at(player):
            return paddle(pixels(page.locator("#play-picture")), player)

        hold_until(page, "ArrowDown", lambda: at("first_0") > 120)
        hold_until(page, "w", lambda: at("second_0") < 30)
        assert at("first_0") > 120
        hold_until(page, "s", lambda: at("second_0") > 120)
        hold_until(page, "ArrowUp", lambda: at("first_0") < 30)
        assert at("second_0") > 120
        expect(page.locator("#play-status")).to_contain_text(re.compile(r"first_0: .* second_0: "))


def test_a_person_joins_a_waiting_agent_and_either_may_leave(browser, web_server, agent):
    env, start_agent = agent
    with open_page(browser) as page:
        visit(page, web_server)
        page.get_by_role("button", name="Join “<b>final” as second_0").click()
        expect(page.locator("#play-prompt")).to_have_text("Waiting for first_0…")
        page.get_by_role("button", name="Leave").click()  # in mid-wait
        expect(page.locator("#play-caption")).to_have_text(PONG)

        episode = start_agent()
        page.get_by_role("button", name="Join “<b>final” as second_0").click()
        expect(page.locator("#play-caption")).to_contain_text("second_0 in “<b>final”")
        expect_state(page, "Ready")
        hold_until(
            page,
            "ArrowDown",
            lambda: paddle(pixels(page.locator("#play-picture")), "second_0") > 120,
        )
        page.get_by_role("button", name="New game").click()
        assert episode.result()["left"]

        episode = start_agent()
        expect_state(page, "Ready")
        page.keyboard.press("ArrowUp")
        expect_state(page, "NOOP")
        env.close()
        expect(page.locator("#play-prompt")).to_contain_text("Another player left")
        expect(page.locator("#play-error")).to_be_empty()


def test_the_watch_page_shows_a_named_worlds_players_and_offers_its_free_seat(
    browser, web_server, agent
):
    episode = agent[1]()
    with open_page(browser) as page:
        page.goto(web_server.web_url)
        page.locator("#sessions tr", has_text="bot · first_0 in “<b>final”").click()
        expect(page.locator("#world-title")).to_have_text("The players of world “<b>final”")
        waiting = ["first_0bot", "8", "2", "0", "ready"]
        wait_until(page, lambda: rows(page) == [waiting, ["second_0click to play", *"–––", "free"]])
        page.get_by_role("button", name="second_0", exact=True).click()
        expect_state(page, "Ready")
        page.get_by_role("link", name="Watch").click()
        wait_until(page, lambda: rows(page)[1][1:] == ["4", "0", "0", "awaited"])
        assert rows(page)[0] == waiting
        page.goto("about:blank")
        assert episode.result()["left"]


def test_the_watch_page_shows_the_players_of_a_batchs_world(browser, web_server):
    timing = {"decision_period": [2, 8], "action_delay": [0, 6]}
    envs = tickwire.make_vec(PONG, 4, address=web_server.address, name="self-play", **timing)
    with envs, open_page(browser, **PHONE) as page:
        envs.reset(seed=1)
        page.goto(web_server.web_url)
        page.locator("#sessions tr", has_text="self-play").click()
        page.get_by_label("Agent", exact=True).fill("2")
        expect(page.locator("#world-title")).to_have_text("The players of world 1")
        shown = [row[:3] for row in rows(page)]
        assert shown == [["first_0agent 2", "2", "0"], ["second_0agent 3", "8", "6"]]
        page.get_by_role("button", name="second_0").click()
        expect(page.locator("#watch-caption")).to_contain_text("agent 3")
