"""The main path of each page in Firefox. The other tests of the pages use Chromium."""

import numpy as np
import pytest

import tickwire
from tests.languages.chromium import decode_picture
from tests.languages.firefox import firefox
from tests.languages.programs import browser_example
from tests.servers import eventually
from tickwire import recording

pytestmark = pytest.mark.system

ARROW_RIGHT = "\ue014"  # WebDriver's code for the key


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as running:
        yield running


def picture(tab, selector):
    return decode_picture(tab.evaluate(f"document.querySelector('{selector}').toDataURL()"))


def test_watching_shows_a_python_clients_agent(tab, start_server):
    server = start_server("--web-port", "0", "--workers", "1")
    options = {"preset": "dqn", "render_mode": "rgb_array", "action_delay": 12}
    with tickwire.make("ALE/Pong-v5", address=server.address, **options) as env:
        env.reset(seed=0)
        tab.marionette.navigate(server.web_url)
        tab.wait_for_text("#watch-options", "action_delay12")
        for _ in range(30):
            observation = env.step(2)[0]
        screen, newest = env.render(), "#watch-stack figure:last-child canvas"
        eventually(lambda: np.array_equal(picture(tab, "#watch-picture"), screen))
        eventually(lambda: np.array_equal(picture(tab, newest)[..., 0], observation[-1]))
    tab.wait_for_text("#sessions mark", "ended")


def test_a_typed_game_is_played_by_keys_and_mouse_and_its_recording_replays(tab, web_server):
    tab.marionette.navigate(web_server.web_url + "/#play")
    tab.wait_for_text("#play-status", "Ready")
    tab.fill("#game", "space invaders")
    tab.element("#run").click()
    tab.wait_for_text("#recordings", "ALE/SpaceInvaders-v5: 1 episode")
    tab.key(ARROW_RIGHT, down=True)
    tab.wait_for_text("#play-status", "RIGHT")
    tab.key(ARROW_RIGHT, down=False)
    tab.element("#pad [aria-label=Fire]").click()
    tab.wait_for_text("#last-press", "Fire on tick")
    tab.element("#run").click()
    tab.wait_for_text("#play-status", "Paused")

    tab.element("#recordings button").click()
    path = tab.downloads / "ALE-SpaceInvaders-v5.tickwire"
    eventually(lambda: path.exists() and path.stat().st_size)
    with recording.Replay(recording.read(path), address=web_server.address) as replay:
        (trajectory,) = replay
        assert {replay.env.action_names[a] for a in trajectory.actions} >= {"RIGHT", "FIRE"}


def test_the_example_learns_and_loads_what_it_saved(tab):
    with browser_example() as (_, url):
        tab.marionette.navigate(url)
        tab.fill("[name=iterations]", "3")
        tab.element("#train").click()
        tab.wait_for_text("#status", "finished")
        score = tab.wait_for_text("#score", r"Iteration 3: ([\d.]+) ticks \(at first ([\d.]+)\)")
        assert float(score[1]) > 1.5 * float(score[2])
        tab.element("#save").click()
        tab.wait_for_text("#status", "is saved")

        tab.marionette.refresh()
        tab.element("#load").click()
        tab.wait_for_text("#status", "is loaded")
        assert tab.text("#score") == score[0]
        tab.fill("[name=steps]", "5")
        tab.element("#test").click()
        tab.wait_for_text("#status", "The test lasted 5 ticks")
