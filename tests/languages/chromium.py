"""Real Chromium, with pages that must throw no error."""

import base64
import contextlib
import io

import numpy as np
import pytest
from PIL import Image

from tests.languages.programs import find

PHONE = {"viewport": {"width": 390, "height": 740}}
SMALL_PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
SIDEWAYS_PHONE = SMALL_PHONE | {"viewport": {"width": 740, "height": 360}}
# What Chromium itself logs for a request to a server that has stopped, or that refuses an origin.
NETWORK_NOISE = ("Failed to load resource", "Access to fetch")


@contextlib.contextmanager
def chromium():
    # Imported late, here and below, so that the other tests can be collected without Playwright.
    from playwright import sync_api

    sync_api.expect.set_options(timeout=60_000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=find("chromium"), args=["--disable-gpu", "--no-proxy-server"]
        )


@contextlib.contextmanager
def open_page(browser, *, requests_fail=False, **context_options):
    with browser.new_context(**context_options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        errors = []
        page.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
    assert [e for e in errors if not (requests_fail and e.startswith(NETWORK_NOISE))] == []


def expect(locator):
    from playwright import sync_api

    return sync_api.expect(locator)


def wait_until(page, condition, *arguments):
    for _ in range(600):
        if condition(*arguments):
            return
        page.wait_for_timeout(100)
    pytest.fail("the page never showed it")


def asked(page, action, *, agree):
    """Does something that must ask first, answers, and returns the question."""
    questions = []

    def answer(dialog):
        questions.append(dialog.message or dialog.type)
        dialog.accept() if agree else dialog.dismiss()

    page.once("dialog", answer)
    action()
    wait_until(page, lambda: questions)
    return questions[0]


def reload(page):
    """Unlike `page.reload`, this does not wait for a new page, which may never come."""
    page.evaluate("setTimeout(() => location.reload())")


def pixels(canvas):
    return decode_picture(canvas.evaluate("(canvas) => canvas.toDataURL()"))


def decode_picture(data_url):
    png = base64.b64decode(data_url.partition(",")[2])
    return np.array(Image.open(io.BytesIO(png)).convert("RGB"))


def gray_stack(page, selector):
    return [pixels(frame)[..., 0] for frame in page.locator(f"{selector} canvas").all()]
