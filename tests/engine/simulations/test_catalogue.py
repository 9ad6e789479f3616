import os
import sys
from pathlib import Path

import pytest

import tickwire
from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_server.refusal import Refusal


def test_a_new_game_takes_a_subclass_and_one_line(start_server):
    added = os.fspath(Path(__file__).parent / "games/added")
    address = start_server("--workers", 1, env={"PYTHONPATH": added}).address
    options = {"decision_period": 3, "action_delay": 1, "stack": 2}
    with tickwire.make("Corridor-v0", address=address, **options) as env:
        env.reset(seed=0)
        observation, reward, *_, info = env.step(1)
        assert (observation.tolist(), reward, info["paces_left"]) == ([[0], [2]], 2, 3)
        snapshot = env.snapshot()
        assert env.step(1)[2]
        env.restore(snapshot)
        assert env.step(0)[0].tolist() == [[2], [3]]
    for refused, cause in [
        ({"max_pool": True}, "max_pool .* means nothing for Corridor-v0"),
        ({"decide_on": "reward"}, "never happens in Corridor-v0"),
        ({"num_envs": 11}, "limit of 10"),
    ]:
        with pytest.raises(tickwire.InvalidRequest, match=cause):
            tickwire.make_vec("Corridor-v0", address=address, **refused)


def test_without_ale_py_the_other_games_remain_and_atari_is_refused_by_cause(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    catalogue = Catalogue()
    assert list(catalogue.matching("")) == ["CartPole-v0", "CartPole-v1"]
    with pytest.raises(Refusal, match="need ale_py, which this server lacks"):
        catalogue.find("ALE/Pong-v5")
