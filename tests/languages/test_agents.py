import re

import pytest

from tests.languages.programs import EXAMPLES, build, run

pytestmark = pytest.mark.system

BALANCED = "CartPole-v1: score 500 in 500 ticks"


def test_the_go_agent_balances_cartpole_and_finishes_breakout(address):
    build("go")
    cartpole, breakout = run(EXAMPLES / "go/build/agent", address).splitlines()
    assert cartpole == BALANCED
    # Five lives cannot be lost sooner.
    assert int(re.fullmatch(r"ALE/Breakout-v5: score \d+ in (\d+) ticks", breakout)[1]) > 400


def test_the_cpp_agent_balances_cartpole(address):
    build("cpp")
    assert run(EXAMPLES / "cpp/build/agent", address) == BALANCED + "\n"


@pytest.mark.parametrize("port", ["address", "web_url"])
def test_the_shell_agent_balances_cartpole(web_server, port):
    target = getattr(web_server, port)
    assert run(EXAMPLES / "shell/agent.sh", target) == "CartPole-v1: lasted 100 ticks\n"


def test_the_node_agent_plays_pong_better_at_a_short_period(address):
    build("js")
    printed = run("node", EXAMPLES / "node/agent.js", address)
    scores = {int(p): int(s) for p, s in re.findall(r"period (\d+): score (-?\d+)", printed)}
    assert len(scores) == 8
    assert scores[1] > scores[16]
