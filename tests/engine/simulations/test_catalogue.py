import os
from pathlib import Path

import pytest

import tickwire
from tests.scripts import python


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


def test_without_ale_py_the_other_games_remain_and_atari_is_refused_by_cause():
    code = """
        import sys
        sys.modules["ale_py"] = None
        from tickwire_engine.simulations.catalogue import Catalogue
        print(*Catalogue().matching(""))
        try:
            Catalogue().find("ALE/Pong-v5")
        except ValueError as error:
            print("need ale_py, which is not installed" in str(error))
    """
    assert python(code) == ["CartPole-v0", "CartPole-v1", "True"]
