"""Real Chromium, with a page that must log no error."""

import contextlib

from playwright.sync_api import expect, sync_playwright

from tests.languages.programs import find

expect.set_options(timeout=60_000)


@contextlib.contextmanager
def open_page(*, errors_expected=False, **context_options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find("chromium"), args=["--disable-gpu", "--no-proxy-server"]
        )
        page = browser.new_context(**context_options).new_page()
        page.set_default_timeout(60_000)
        errors = []
        page.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
        browser.close()
    assert errors_expected or errors == []
