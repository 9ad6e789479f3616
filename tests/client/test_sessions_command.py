"""Named sessions, a full server, and `tickwire sessions`."""

import json
import subprocess
import sys

import pytest

import tickwire
from tests.servers import eventually
from tickwire._cli.main import main


def test_an_operator_lists_sessions_and_closes_one(start_server, tmp_path, capsys):
    (token := tmp_path / "token").write_text("operator-0123456789abcdef\n")
    address = start_server("--workers", 1, "--operator-token-file", token).address

    def sessions(*words):
        status = main(["sessions", "--address", address, *map(str, words)])
        return status, "".join(capsys.readouterr())

    assert "has no sessions" in sessions()[1]
    with (
        tickwire.make_vec("CartPole-v1", 3, address=address, name="acteur n° 3") as envs,
        tickwire.make("CartPole-v0", address=address, decision_period_max=5) as env,
    ):
        envs.decision_period = 6
        named, unnamed = json.loads(sessions("--json")[1])
        assert (named["name"], named["num_agents"], named["decision_period"]) == (
            "acteur n° 3",
            3,
            6,
        )
        _, first, second = sessions()[1].splitlines()
        assert first.split()[:7] == [named["id"][:8], "acteur", "n°", "3", "CartPole-v1", "3", "6"]
        assert second.split()[:5] == [unnamed["id"][:8], "-", "CartPole-v0", "1", "1-5"]
        assert "127.0.0.1:" in second

        for words, message in [
            (["--close", "acteur n° 3"], "--operator-token-file"),
            (["--close", "nobody", "--operator-token-file", token], "nobody"),
            (["--operator-token-file", tmp_path / "missing"], "cannot read"),
        ]:
            status, output = sessions(*words)
            assert (status, len(output.splitlines())) == (1, 1)
            assert message in output
        for name, closed in (("acteur n° 3", envs), (unnamed["id"][:8], env)):
            closed.reset()
            assert (
                "Closed 1 session" in sessions("--close", name, "--operator-token-file", token)[1]
            )
            with pytest.raises(tickwire.SessionLost, match="operator"):
                closed.reset()


def test_a_restarted_actor_gets_its_capacity_back_on_a_full_server(start_server):
    address = start_server("--workers", 1, "--max-cartpole-agents", 4).address
    games = ["CartPole-v0", "CartPole-v1"]

    def start_actor(name):
        try:
            return tickwire.make_vec(games, 4, address=address, name=name)
        except tickwire.ServerFull:
            return None

    code = f"import tickwire; e = tickwire.make_vec({games}, 4, address='{address}', name='a')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", f"{code}; print(); input()"], **pipes) as actor:
        actor.stdout.readline()
        assert start_actor("a") is None
        actor.kill()
    assert start_actor("b") is None
    with eventually(lambda: start_actor("a")) as envs:
        assert len(envs.reset()[0]) == 4
    with pytest.raises(tickwire.InvalidRequest) as caught:
        tickwire.make_vec("CartPole-v1", 5, address=address)
    assert not isinstance(caught.value, tickwire.ServerFull)  # waiting would not help


@pytest.mark.parametrize("name", [3, "two\nlines", "x" * 101])
def test_a_bad_name_is_refused(address, name):
    with pytest.raises(tickwire.InvalidRequest, match="name"):
        tickwire.make("CartPole-v1", address=address, name=name)
