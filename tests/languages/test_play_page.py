import re
import signal

import numpy as np
import pytest

import tickwire
from tests.languages.chromium import (
    PHONE,
    SIDEWAYS_PHONE,
    SMALL_PHONE,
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


def pause(page):
    page.keyboard.press("p")
    # Only a paused game with no step under way asks for its observation.
    page.wait_for_event("request", lambda request: request.url.endswith("/Observe"))


def centre(locator):
    box = locator.bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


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
    assert saved.episodes[0].observation_digest is not None  # so the replay checks every screen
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
        pause(page)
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
        scores = ", ".join(f"{sum(episode.rewards):g}" for episode in saved.episodes)
        expect(page.locator("#recordings small")).to_have_text(f"Scores: {scores}")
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


@pytest.mark.parametrize("way", ["Play", "Fire", "Act between decisions"])
def test_every_way_to_start_plays_the_game_that_is_typed(browser, web_server, tmp_path, way):
    with open_page(browser) as page:
        visit(page, web_server)
        page.get_by_label("Game", exact=True).fill("ALE/Seaquest-v5")
        control = page.get_by_role("button", name=way, exact=True)
        control.or_(page.get_by_role("checkbox", name=way)).click()
        expect(page.locator("#play-caption")).to_have_text("ALE/Seaquest-v5")
        if way == "Act between decisions":
            page.keyboard.press("Space")
        wait_until(page, ticks, page)
        expect(page.locator("#recordings li")).to_have_count(1)
        assert save(page, 0, tmp_path / "typed.tickwire").env_id == "ALE/Seaquest-v5"


def test_a_line_ties_a_press_to_the_tick_on_which_the_cart_is_pushed(browser, web_server, tmp_path):
    """The delay is a multiple of the period, so the marks alone look as they do with no delay."""
    with open_page(browser) as page:
        visit(page, web_server, "CartPole")
        page.get_by_label("Action delay").fill("20")
        play_to_the_end(page)
        marks = page.locator("#strip i")
        labels = marks.all_text_contents()
        line = page.locator("#strip-lines .press").evaluate(
            """(line) => [["x1", "y1"], ["x2", "y2"]].map(([x, y]) =>
                new DOMPoint(line[x].baseVal.value, line[y].baseVal.value)
                    .matrixTransform(line.getScreenCTM()).x)"""
        )
        labelled = [tick for tick, label in enumerate(labels) if label == "→"]
        assert line == pytest.approx([centre(marks.nth(tick))["x"] for tick in labelled], abs=1)
        expect(page.locator("#last-press")).to_have_text("→ on tick 0 acts 20 ticks later")
        saved = save(page, 0, tmp_path / "cart.tickwire")

    with recording.Replay(saved, address=web_server.address, stack=4, stack_over="ticks") as replay:
        (trajectory,) = replay
    speeds = [trajectory.observations[0][-1, 1], *trajectory.observations[1:-1][:, :, 1].flat]
    assert labelled == [0, np.flatnonzero(np.diff(speeds) > 0.1)[0]]


@pytest.mark.parametrize("phone", [SMALL_PHONE, SIDEWAYS_PHONE], ids=["upright", "sideways"])
def test_a_thumb_slides_between_buttons_with_the_picture_and_the_strip_in_view(
    browser, web_server, phone
):
    with open_page(browser, **phone) as page:
        visit(page, web_server)
        left, right, fire = (
            centre(page.get_by_role("button", name=name)) for name in ("Left", "Right", "Fire")
        )
        screen = page.context.new_cdp_session(page)

        def touch(kind, *fingers):
            points = [point | {"id": i} for i, point in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        touch("touchStart", left)
        expect_state(page, "LEFT")
        touch("touchMove", right)
        expect_state(page, "RIGHT")
        expect(page.locator("#pad .held")).to_have_text(["→"])
        touch("touchStart", right, left)
        expect_state(page, "LEFT")
        touch("touchMove", right, fire)
        expect(page.locator("#pad .held")).to_have_text(["→", "Fire"])
        for part in ("#play-picture", "#strip", "#pad"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        touch("touchEnd")
        expect_state(page, "NOOP")


def test_of_two_keys_the_later_wins_and_the_other_stays_held(browser, web_server):
    with open_page(browser) as page:
        visit(page, web_server)
        for key, action in [("ArrowRight", "RIGHT"), ("ArrowLeft", "LEFT"), ("d", "RIGHT")]:
            page.keyboard.down(key)
            expect_state(page, action)
        page.keyboard.up("ArrowLeft")
        page.keyboard.up("d")
        wait_until(page, lambda start: ticks(page) > start + 12, ticks(page))
        assert page.locator("#play-status").text_content().endswith("RIGHT")


def test_a_game_that_waits_for_fire_says_so(browser, web_server):
    with open_page(browser) as page:
        visit(page, web_server)
        prompt = page.locator("#play-prompt")
        expect(prompt).to_contain_text("Fire (Space) serves the ball.")
        page.get_by_role("button", name="Play", exact=True).click()
        expect(prompt).to_have_text("Fire (Space) serves the ball.")
        page.keyboard.down("Space")
        expect(prompt).to_be_hidden()
        page.keyboard.up("Space")
        page.keyboard.down("ArrowRight")  # The paddle stays in a corner, so the ball is lost.
        expect(prompt).to_have_text("Fire (Space) serves the ball.")
        expect(page.locator("#recordings small")).to_contain_text("(unfinished)")
        page.keyboard.up("ArrowRight")

        choose(page, "Bowling")
        expect(prompt).to_have_text("Press a key below to start.")
        page.keyboard.press("p")
        expect(prompt).to_have_text("Nothing is moving. Try Fire (Space).")
        page.keyboard.press("Space")
        expect(prompt).to_be_hidden()


def test_a_page_that_found_the_server_full_starts_when_there_is_room(browser, start_server):
    server = start_server("--web-port", "0", "--workers", "1", "--max-sessions", "1")
    with open_page(browser) as page:
        with tickwire.make("CartPole-v1", address=server.address):
            page.goto(server.web_url + "/#play")
            expect(page.locator("#play-error")).to_contain_text("The server is full")
        expect_state(page, "Ready")
        expect(page.locator(".notice:visible")).to_have_count(0)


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
        page.get_by_role("button", name="Play", exact=True).click()
        expect(page.locator("#play-error")).to_be_hidden()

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
