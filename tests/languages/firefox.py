"""Debian's Firefox, driven by Marionette, since Playwright only drives a build of its own."""

import contextlib
import json
import re
import subprocess

from tests.languages.programs import find
from tests.servers import eventually


class Firefox:
    """One tab of a running Firefox."""

    def __init__(self, marionette, downloads):
        self.marionette, self.downloads = marionette, downloads

    def element(self, selector):
        return self.marionette.find_element("css selector", selector)

    def fill(self, selector, text):
        self.element(selector).clear()
        self.element(selector).send_keys(text)

    def evaluate(self, expression):
        return self.marionette.execute_script(f"return {expression}", sandbox=None)

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.textContent ?? ''")

    def wait_for_text(self, selector, pattern):
        return eventually(lambda: re.search(pattern, self.text(selector)), seconds=120)

    def key(self, key, *, down):
        keys = self.marionette.actions.sequence("key", "keyboard")
        (keys.key_down(key) if down else keys.key_up(key)).perform()


@contextlib.contextmanager
def firefox(folder):
    # Imported late, so that the other tests can be collected without it.
    from marionette_driver.marionette import Marionette

    profile, downloads = folder / "profile", folder / "downloads"
    for each in (profile, downloads):
        each.mkdir()
    preferences = {
        "marionette.port": 0,  # Firefox picks a free port, and writes it to the profile.
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "network.proxy.type": 0,
        "network.dns.disabled": True,  # Keeps Firefox from calling its makers' services.
    }
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(v)});\n' for name, v in preferences.items())
    )
    command = [find("firefox-esr"), "--headless", "--marionette", "--profile", profile]
    with subprocess.Popen([*command, "--no-remote", "about:blank"]) as process:
        try:
            port_file = profile / "MarionetteActivePort"
            port = eventually(lambda: port_file.exists() and port_file.read_text(), seconds=120)
            marionette = Marionette("127.0.0.1", port=int(port))
            marionette.start_session()
            yield Firefox(marionette, downloads)
            marionette.delete_session()
        finally:
            process.terminate()
