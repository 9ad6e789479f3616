"""What must work with the default dependencies alone, even where ale-py has no wheel."""

import copy
import importlib.util
import json
import urllib.request

import gymnasium
import numpy as np
import pytest

import tickwire


@pytest.mark.parametrize("wire", ["full", "delta"])
def test_cartpole_on_the_private_server_is_gymnasiums(wire):
    theirs = gymnasium.make_vec("CartPole-v1", 40, "sync")
    with tickwire.make_vec("CartPole-v1", 40, wire=wire) as first:
        assert (first.reset(seed=0)[0] == theirs.reset(seed=0)[0]).all()
        ours = copy.deepcopy(first)
    with ours:
        for actions in np.random.default_rng(0).integers(2, size=(40, 40)):
            for our, their in zip(ours.step(actions)[:4], theirs.step(actions)[:4], strict=True):
                assert (our == their).all()


def test_the_web_port_answers(start_server):
    request = urllib.request.Request(
        f"{start_server('--workers', 1, '--web-port', 0).web_url.rstrip('/')}"
        "/tickwire.v1.SimulationService/ListEnvironments",
        json.dumps({"pattern": "CartPole-v1"}).encode(),
        {"content-type": "application/json"},
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        assert json.load(reply)["environments"][0]["envId"] == "CartPole-v1"


def test_atari_runs_or_the_refusal_names_ale_py():
    if importlib.util.find_spec("ale_py") is None:
        with pytest.raises(tickwire.InvalidRequest, match=r"need ale.py"):
            tickwire.make("ALE/Pong-v5")
    else:
        with tickwire.make_vec("ALE/Pong-v5", 3, preset="dqn") as envs:
            assert envs.reset(seed=0)[0].any(axis=(1, 2, 3)).all()
