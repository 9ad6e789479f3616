import copy
import functools
import http.server
import re
import threading

import pytest

import tickwire
from tests import stubs
from tests.languages import matches
from tests.languages.chromium import open_page
from tests.languages.conformance import CASES, EXPECTED, PATH, gymnasium_agent, play
from tests.languages.programs import EXAMPLES, build, run


def snake_case(name):
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


class PythonClientAgent:
    def __init__(self, address, opened, env_id, options):
        settings = {}
        for name, value in options.items():
            if isinstance(value, str):
                value = value.lower().removeprefix(snake_case(name) + "_")
            if value is not None:
                settings[snake_case(name)] = value
        self.env = tickwire.make(env_id, address=address, **settings)
        opened.append(self.env)

    def reset(self, seed):
        return self.env.reset(seed=seed)[0]

    def step(self, action, period, delay):
        *results, info = self.env.step(action, period=period, delay=delay)
        return *results, info["ticks"]

    def snapshot(self):
        return self.env.snapshot()

    def restore(self, saved):
        return self.env.restore(saved)[0]


def test_the_cases_are_gymnasiums_trajectories():
    assert [line for case in CASES for line in play(case, gymnasium_agent)] == EXPECTED


def test_the_cases_are_the_python_clients_trajectories(address):
    opened = []
    agent = functools.partial(PythonClientAgent, address, opened)
    assert [line for case in CASES for line in play(case, agent)] == EXPECTED
    for env in opened:
        env.close()


def test_the_matches_are_pettingzoos_trajectories():
    assert [line for each in matches.MATCHES for line in matches.play(each)] == matches.expected()


def test_generated_stubs_reproduce_the_matches(address):
    with stubs.connect(address) as stub:
        lines = [line for each in matches.MATCHES for line in matches.play_on(stub, each)]
    assert lines == matches.expected()


@pytest.mark.parametrize("option", ["actBetweenDecisions", "repeatActionProbability"])
def test_a_client_that_drops_an_explicit_zero_or_false_fails_a_case(option):
    (case,) = copy.deepcopy([case for case in CASES if option in case["create"].get("options", {})])
    assert not case["create"]["options"].pop(option)
    assert play(case, gymnasium_agent) != [call["expect"] for call in case["calls"]]


@pytest.mark.parametrize("wire", ["full", "newest", "delta"])
@pytest.mark.system
def test_node_reproduces_the_cases(address, wire):
    build("js")
    printed = run("node", EXAMPLES / "node/conformance.js", address, PATH, wire)
    assert printed.splitlines() == EXPECTED + matches.expected()


@pytest.mark.parametrize("language", ["go", "cpp"])
@pytest.mark.system
def test_generated_stubs_reproduce_the_cases(address, language):
    build(language)
    assert run(EXAMPLES / language / "build/conformance", address, PATH).splitlines() == EXPECTED


@pytest.mark.system
def test_grpcurl_reproduces_the_cases_through_reflection(address):
    assert run(EXAMPLES / "shell/conformance.sh", address, PATH).splitlines() == EXPECTED


@pytest.mark.system
def test_curl_reproduces_the_cases_with_json(web_server):
    url = web_server.web_url
    assert run(EXAMPLES / "shell/conformance.sh", url, PATH).splitlines() == EXPECTED


@pytest.fixture
def site(tmp_path):
    """The origin of another site, whose page has the client and the cases' player."""
    build("js")
    entry = tmp_path / "entry.js"
    entry.write_text(
        f'export {{ connect }} from "tickwire"; export * from "{EXAMPLES}/node/cases.js";'
    )
    flags = ["--bundle", "--global-name=tickwire", f"--outfile={tmp_path}/bundle.js"]
    run("esbuild", entry, *flags, env={"NODE_PATH": str(EXAMPLES / "node/node_modules")})
    (tmp_path / "index.html").write_text(
        '<link rel=icon href="data:,"><script src=bundle.js></script>'
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.system
def test_a_browser_reproduces_the_cases_from_an_allowed_origin_and_no_other(
    browser, start_server, site
):
    flags = ["--web-port", "0", "--web-origin", site]
    url = start_server(*flags, env={"TICKWIRE_TOKEN": "open-sesame"}).web_url
    script = """([url, cases, wire]) => tickwire
        .playCases(tickwire.connect(url, { token: "open-sesame" }), cases, wire)
        .catch((error) => error.message)"""
    with open_page(browser) as page:
        page.goto(site)
        assert page.evaluate(script, [url, CASES, "auto"]) == EXPECTED
        seats = script.replace("playCases", "playMatches")
        assert page.evaluate(seats, [url, matches.MATCHES, "auto"]) == matches.expected()
    with open_page(browser, requests_fail=True) as page:
        other_origin = site.replace("127.0.0.1", "localhost")
        page.goto(other_origin)
        assert f"--web-origin {other_origin}" in page.evaluate(script, [url, CASES, "full"])
