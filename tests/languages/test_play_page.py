import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import tickwire
from tests.languages.chromium import open_page
from tickwire import recording

pytestmark = pytest.mark.system

PADDLE_ROW = 190
PADDLE_COLOUR = (200, 72, 72)


def pixels(canvas):
    png = base64.b64decode(canvas.evaluate("(canvas) => canvas.toDataURL()").partition(",")[2])
    return np.array(Image.open(io.BytesIO(png)).convert("RGB"))


def gray_stack(page, selector):
    return [pixels(frame)[..., 0] for frame in page.locator(f"{selector} canvas").all()]


def wait_until(page, condition, *arguments):
    for _ in range(300):
        if condition(*arguments):
            return
        page.wait_for_timeout(100)
    pytest.fail("the page never showed it")


def strip(page):
    """The strip as text: d for a decision, r for a repeat, i for an idle tick."""
    return "".join(
        page.locator("#strip i").evaluate_all("(ticks) => ticks.map((t) => t.className[0])")
    )


def start_playing(page):
    expect(page.locator("#play-status")).to_contain_text("Ready")
    page.get_by_role("button", name="Play", exact=True).click()


def save(page, row, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").nth(row).click()
    download.value.save_as(path)
    return recording.read(path)


def test_watching_shows_a_python_clients_agent_and_leaves_it_alone(start_server):
    server = start_server("--web-port", "0", env={"TICKWIRE_TOKEN": "open-sesame"})
    settings = {"preset": "dqn", "render_mode": "rgb_array", "token": "open-sesame"}
    actions = np.random.default_rng(0).integers(6, size=(2000, 2))
    requested = []
    with open_page(http_credentials={"username": "me", "password": "open-sesame"}) as page:
        page.on("request", lambda request: requested.append(request.url))
        page.goto(server.web_url)
        expect(page.get_by_text("No agents are running")).to_be_visible()

        envs = tickwire.make_vec("ALE/Pong-v5", 2, address=server.address, **settings)
        seen = [envs.reset(seed=0)[0]]
        cells = page.locator("#sessions td")
        expect(cells).to_contain_text(["ALE/Pong-v5", "2", "4"])

        def shows_a_rate():
            seen.extend(envs.step(actions[len(seen)])[0] for _ in range(5))
            return len(seen) > 40 and re.fullmatch("[1-9][\\d,]*", cells.nth(3).text_content())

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


def test_the_keyboard_moves_breakouts_paddle_and_the_recording_replays(start_server, tmp_path):
    server = start_server("--web-port", "0")
    with open_page() as page:
        page.goto(server.web_url + "/#play")
        picture = page.locator("#play-picture")

        def paddle():
            between_walls = pixels(picture)[PADDLE_ROW, 8:152]
            return 8 + np.flatnonzero((between_walls == PADDLE_COLOUR).all(axis=1)).mean()

        start_playing(page)
        page.keyboard.press("Space")
        page.keyboard.down("ArrowLeft")
        wait_until(page, lambda: paddle() < 30)
        page.keyboard.up("ArrowLeft")
        page.get_by_label("Decision period").fill("7")
        page.keyboard.down("ArrowRight")
        wait_until(page, lambda: paddle() > 130)
        page.keyboard.up("ArrowRight")
        wait_until(page, lambda: "drrrrrrd" in strip(page))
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
    with recording.Replay(saved, address=server.address) as replay:
        (trajectory,) = replay
        names = {replay.env.action_names[action] for action in trajectory.actions}
    assert names >= {"FIRE", "LEFT", "RIGHT"}
    assert set(trajectory.periods) == {4, 7}
    assert np.array_equal(trajectory.observations[-1], last_stack)


def test_the_switch_idles_between_decisions_and_each_setting_keeps_its_recording(
    start_server, tmp_path
):
    server = start_server("--web-port", "0")
    with open_page(viewport={"width": 375, "height": 740}) as page:
        page.goto(server.web_url + "/#play")
        status, game = page.locator("#play-status"), page.get_by_label("Game", exact=True)
        expect(status).to_contain_text("Ready")

        game.fill("<img src=x>")
        game.press("Enter")
        expect(page.locator("#play-error")).to_contain_text("<img src=x>")
        assert page.locator("main img").count() == 0

        game.fill("CartPole-v1")
        game.press("Enter")
        expect(page.locator("#play-stack pre")).to_have_count(4)
        for between in ("r", "i"):
            page.get_by_label("Act between decisions").set_checked(between == "r")
            start_playing(page)
            expect(page.get_by_role("button", name="Play again")).to_be_visible()
            wait_until(page, lambda: f"Score {len(strip(page))} " in status.text_content())
            assert re.fullmatch(f"(d{between}{{3}})+d{between}{{0,3}}", strip(page))
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        files = [save(page, row, tmp_path / f"{row}.tickwire") for row in (0, 1)]

        # No game leaves its session behind, and nor does leaving the page.
        page.goto(server.web_url + "/index.html")
        expect(page.get_by_text("No agents are running")).to_be_visible()

    assert [saved.options["act_between_decisions"] for saved in files] == [True, False]
    for saved in files:
        with recording.Replay(saved, address=server.address) as replay:
            assert [trajectory.terminated for trajectory in replay] == [True]
