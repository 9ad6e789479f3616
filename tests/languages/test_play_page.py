import re
import signal

import numpy as np
import pytest

from tests.languages.chromium import (
    PHONE,
    asked,
    expect,
    gray_stack,
    open_page,
    pixels,
    reload,
    wait_until,
)
from tickwire import recording

pytestmark = pytest.mark.system

PADDLE_ROW = 190
PADDLE_COLOUR = (200, 72, 72)


def visit(page, server, game=None):
    page.goto(server.web_url + "/#play")
    expect_state(page, "Ready")
    if game:
        choose(page, game)
        expect(page.locator("#play-caption")).to_contain_text(game)
        expect_state(page, "Ready")


def choose(page, text):
    page.get_by_label("Game", exact=True).fill(text)
    page.keyboard.press("Enter")


def expect_state(page, state):
    expect(page.locator("#play-status")).to_have_text(re.compile(f"· {state}$"))


def ticks(page):
    text = page.locator("#play-status").text_content()
    return int(re.search(r"([\d,]+) tick", text)[1].replace(",", ""))


def strip(page):
    """A letter for each tick: e takes effect, r repeats, i idles. A capital decides."""
    classes = page.locator("#strip i").evaluate_all("(all) => all.map((t) => [...t.classList])")
    return "".join(c[-1][0].upper() if "decide" in c else c[0][0] for c in classes)


def save(page, row, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").nth(row).click()
    download.value.save_as(path)
    return recording.read(path)


def play_to_the_end(page):
    page.keyboard.press("ArrowRight")
    expect_state(page, "Game over")
    wait_until(page, lambda: len(strip(page)) == min(60, ticks(page)))


def test_the_keyboard_moves_breakouts_paddle_and_the_recording_replays(
    browser, web_server, tmp_path
):
    with open_page(browser) as page:
        visit(page, web_server)
        picture = page.locator("#play-picture")

        def paddle():
            between_walls = pixels(picture)[PADDLE_ROW, 8:152]
            return 8 + np.flatnonzero((between_walls == PADDLE_COLOUR).all(axis=1)).mean()

        page.keyboard.press("Space")
        page.keyboard.down("ArrowLeft")
        wait_until(page, lambda: paddle() < 30)
        page.keyboard.up("ArrowLeft")
        page.get_by_label("Decision period").fill("7")
        page.keyboard.down("ArrowRight")
        wait_until(page, lambda: paddle() > 130)
        page.keyboard.up("ArrowRight")
        wait_until(page, lambda: "ErrrrrrE" in strip(page))
        page.keyboard.press("p")

        def saves_what_it_shows():
            """The step in hand may end after the pause."""
            nonlocal saved, last_stack
            status = page.locator("#play-status")
            before = status.text_content()
            saved = save(page, 0, tmp_path / "breakout.tickwire")
            last_stack = gray_stack(page, "#play-stack")
            ticks = sum(saved.episodes[0].periods)
            return status.text_content() == before and f" {ticks:,} ticks" in before

        saved = last_stack = None
        wait_until(page, saves_what_it_shows)

    assert (saved.env_id, saved.source) == ("ALE/Breakout-v5", "keyboard")
    with recording.Replay(saved, address=web_server.address) as replay:
        (trajectory,) = replay
        names = {replay.env.action_names[action] for action in trajectory.actions}
    assert names >= {"FIRE", "LEFT", "RIGHT"}
    assert saved.options["repeat_action_probability"] == 0
    assert set(trajectory.periods) == {4, 7}
    assert np.array_equal(trajectory.observations[-1], last_stack)


@pytest.mark.parametrize(
    ("acts_between", "delay", "pattern"),
    [
        (True, 0, "Errr" * 4),
        (False, 0, "Eiii" * 4),
        (True, 6, "Iiii" + "Iier" + "Rrer" * 4),
        (False, 1, "Ieii" * 4),
    ],
)
def test_the_strip_shows_the_ticks_on_which_the_cart_is_pushed(
    browser, web_server, tmp_path, acts_between, delay, pattern
):
    with open_page(browser, **PHONE) as page:
        visit(page, web_server, "CartPole")
        page.get_by_label("Act between decisions").set_checked(acts_between)
        page.get_by_label("Action delay").fill(str(delay))
        expect_state(page, "Ready")
        play_to_the_end(page)
        shown = strip(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        saved = save(page, 0, tmp_path / "cart.tickwire")

    assert shown[:16] == pattern[: len(shown)][:16]
    view = {"stack": 4, "stack_over": "ticks"}
    with recording.Replay(saved, address=web_server.address, **view) as replay:
        (trajectory,) = replay
    assert trajectory.terminated
    steps = zip(trajectory.observations[1:], trajectory.periods, strict=True)
    speeds = [trajectory.observations[0][-1, 1], *(v for seen, n in steps for v in seen[-n:, 1])]
    # A push adds about 0.2 m/s in a tick, and the pole alone far less.
    assert list(np.diff(speeds) > 0.1) == [letter not in "iI" for letter in shown]


def test_a_game_in_which_the_delay_changes_replays(browser, web_server, tmp_path):
    with open_page(browser) as page:
        visit(page, web_server, "Pong")
        page.keyboard.down("ArrowUp")
        for delay in (0, 9, 2):
            page.get_by_label("Action delay").fill(str(delay))
            for key in ("ArrowDown", "ArrowUp"):
                page.keyboard.down(key)
                wait_until(page, lambda start: ticks(page) > start + 12, ticks(page))
                page.keyboard.up(key)
        page.keyboard.press("p")
        # Only a paused game with no step in hand asks for its observation.
        page.wait_for_event("request", lambda request: request.url.endswith("/Observe"))
        saved = save(page, 0, tmp_path / "pong.tickwire")
        last_stack = gray_stack(page, "#play-stack")
    assert set(saved.episodes[0].delays) == {0, 9, 2}
    with recording.Replay(saved, address=web_server.address) as replay:
        (trajectory,) = replay
    assert np.array_equal(trajectory.observations[-1], last_stack)


def test_cartpole_waits_for_the_first_key_and_a_held_key_counts(browser, web_server, tmp_path):
    with open_page(browser) as page:
        visit(page, web_server, "CartPole")
        page.get_by_role("button", name="Play", exact=True).click()
        page.wait_for_timeout(500)
        assert ticks(page) == 0
        page.keyboard.down("ArrowRight")
        expect(page.get_by_role("button", name="Play again")).to_be_visible()
        page.keyboard.press("p")
        expect(page.locator("#recordings")).to_contain_text("2 episodes")
        expect_state(page, "Game over")
        saved = save(page, 0, tmp_path / "cart.tickwire")
    assert [set(episode.actions) for episode in saved.episodes] == [{1}, {1}]
    with recording.Replay(saved, address=web_server.address) as replay:
        assert [trajectory.terminated for trajectory in replay] == [True, True]


def test_a_typed_name_offers_matches_and_then_keys_go_to_the_game(browser, web_server):
    with open_page(browser) as page:
        visit(page, web_server)
        box, error = page.get_by_label("Game", exact=True), page.locator("#play-error")
        for text, cause in [("<img src=x>", "No game"), ("pendulum", "continuous actions")]:
            choose(page, text)
            expect(error).to_contain_text(re.compile(f"“{text}” did not start.*{cause}"))
            expect(box).to_have_value("ALE/Breakout-v5")
        choose(page, "space")
        page.get_by_role("button", name="ALE/SpaceInvaders-v5").click()
        expect(box).to_have_value("ALE/SpaceInvaders-v5")

        choose(page, " pong ")
        expect(box).to_have_value("ALE/Pong-v5")
        expect(page.get_by_role("button", name="PongNoFrameskip-v4")).to_be_visible()
        expect(page.locator("#keys")).to_contain_text("↑ or W: up · ↓ or S: down · Space: fire")
        page.keyboard.press("p")
        wait_until(page, ticks, page)
        switch = page.get_by_label("Act between decisions")
        switch.click()
        expect_state(page, "Ready")
        page.keyboard.press("Space")
        wait_until(page, ticks, page)
        expect(switch).not_to_be_checked()
        expect(box).to_have_value("ALE/Pong-v5")

        def paddle_row():
            greens = pixels(page.locator("#play-picture"))[34:194, 141] == (92, 186, 92)
            return np.append(np.flatnonzero(greens.all(axis=1)), 80).mean()

        page.get_by_label("Decision period").fill("1")
        page.keyboard.down("ArrowUp")
        wait_until(page, lambda: paddle_row() < 40)


def test_unsaved_episodes_are_not_left_unasked_and_no_session_stays(
    browser, start_server, tmp_path
):
    server = start_server("--web-port", "0", "--workers", "1")
    with open_page(browser) as page:
        visit(page, server, "CartPole")
        play_to_the_end(page)
        assert asked(page, lambda: reload(page), agree=False) == "beforeunload"
        expect(page.locator("#recordings")).to_contain_text("1 episode, not saved")
        save(page, 0, tmp_path / "cart.tickwire")
        page.on("dialog", lambda _: pytest.fail("it asked, though all was saved"))
        page.goto(server.web_url + "/index.html")
        expect(page.get_by_text("No agents are running")).to_be_visible()


def test_a_full_server_and_a_slow_start_leave_the_controls_true(browser, start_server):
    server = start_server("--web-port", "0", "--workers", "1", "--max-sessions", "1")
    with open_page(browser, **PHONE) as page:
        visit(page, server)
        switch, held = page.get_by_label("Act between decisions"), []
        page.keyboard.press("Space")
        wait_until(page, ticks, page)
        switch.click()
        expect(page.get_by_text("The server is full")).to_be_in_viewport()
        expect(switch).to_be_checked()
        expect_state(page, "Paused")

        page.get_by_role("button", name="New game").click()
        expect_state(page, "Ready")
        page.route("**/CreateSession", lambda route: held.append(route), times=1)
        switch.click()
        expect(page.get_by_text("Starting ALE/Breakout-v5…").first).to_be_in_viewport()
        wait_until(page, lambda: held)
        held[0].continue_()
        expect_state(page, "Ready")
        page.keyboard.press("Space")
        wait_until(page, lambda: "EiiiE" in strip(page))
        expect(switch).not_to_be_checked()


def test_a_game_waits_for_its_server_and_ends_only_if_the_server_lost_it(
    browser, start_server, tmp_path
):
    flags = ["--workers", "1", "--state-dir", tmp_path / "state", "--web-port"]
    server = start_server(*flags, "0")
    flags.append(server.web_url.rpartition(":")[2])
    with open_page(browser, requests_fail=True) as page:
        visit(page, server, "Pong")
        page.keyboard.down("ArrowUp")
        wait_until(page, ticks, page)
        server.signal_all(signal.SIGSTOP)
        expect(page.locator("#connection")).to_be_in_viewport()
        page.get_by_role("button", name="Pause").click()
        server.signal_all(signal.SIGCONT)
        expect_state(page, "Paused")

        page.get_by_role("button", name="Play", exact=True).click()
        server.end(signal.SIGTERM)
        expect_state(page, "Reconnecting")
        before = ticks(page)
        server = start_server(*flags)
        wait_until(page, lambda: ticks(page) > before + 20)
        expect(page.locator(".notice:visible")).to_have_count(0)

        server.end(signal.SIGKILL)
        expect_state(page, "Reconnecting")
        server = start_server(*flags[:2], *flags[4:])
        expect(page.locator("#play-error")).to_have_text(re.compile("ended.*can still be saved"))
        saved, played = save(page, 0, tmp_path / "pong.tickwire"), ticks(page)
        page.get_by_role("button", name="Play again").click()
        expect(page.locator("#recordings")).to_contain_text("2 episodes")
    with recording.Replay(saved, address=server.address) as replay:
        assert [sum(trajectory.periods) for trajectory in replay] == [played]
