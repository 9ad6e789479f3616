"""What must work with the default dependencies alone, even where ale-py has no wheel."""

import copy
import importlib.util
import json
import re
import urllib.request
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tickwire

# Extras that take seconds to import where they are installed. Their own tests import them.
HEAVY = re.compile(r"^(from|import) (torch|ray|jax|stable_baselines3|minari)\b", re.MULTILINE)


@pytest.mark.both_ways
@pytest.mark.parametrize("wire", ["full", "delta"])
def test_cartpole_is_gymnasiums(address, wire):
    theirs = gymnasium.make_vec("CartPole-v1", 40, "sync")
    with tickwire.make_vec("CartPole-v1", 40, address=address, wire=wire) as first:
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


@pytest.mark.both_ways
def test_atari_runs_or_the_refusal_names_ale_py(address):
    if importlib.util.find_spec("ale_py") is None:
        with pytest.raises(tickwire.InvalidRequest, match=r"need ale.py"):
            tickwire.make("ALE/Pong-v5", address=address)
    else:
        with tickwire.make_vec("ALE/Pong-v5", 3, address=address, preset="dqn") as envs:
            assert envs.reset(seed=0)[0].any(axis=(1, 2, 3)).all()


def test_every_module_can_be_imported_unless_it_needs_a_package_that_is_absent():
    """With the lowest versions, this finds a name that a dependency gained only later."""
    root, imported = Path(__file__).parent.parent, 0
    for folder in ("engine", "client", "server"):
        for file in sorted((root / folder).glob("tickwire*/**/*.py")):
            parts = file.relative_to(root / folder).with_suffix("").parts
            if parts[-1] == "__main__" or HEAVY.search(file.read_text()):
                continue
            try:
                importlib.import_module(".".join(parts).removesuffix(".__init__"))
                imported += 1
            except (ImportError, tickwire.TickwireError) as error:
                cause = error if isinstance(error, ModuleNotFoundError) else error.__cause__
                assert isinstance(cause, ModuleNotFoundError), f"{file}: {error}"
                assert importlib.util.find_spec(cause.name.partition(".")[0]) is None, file
    assert imported > 100
