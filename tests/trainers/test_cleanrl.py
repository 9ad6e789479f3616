"""CleanRL's real scripts, changed as docs/cleanrl.md says, log the games' true returns.

To check the scripts on GitHub too, set CLEANRL_CLONE to the folder of a clone, and install tyro.
"""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.client.worlds.referee import referee as pettingzoo_env
from tests.trainers import referee

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

ROOT = Path(__file__).parents[2]
STEPS = 400  # enough to finish a game
PPO = f"--num-steps {STEPS} --update-epochs 1"
# The test's own changes to the scripts, beyond the manual's.
FOR_THE_TEST = {
    "eval_episodes=10": "eval_episodes=1",
    # The referee cannot draw a pool's no-ops, so the pool gets a fixed number of them.
    "reward_clip=True,": "reward_clip=True, noop_max=1,",
    # XLA would take a minute on a processor to learn from every step, so it gets only eight.
    "x.reshape((-1,) + x.shape[2:])": "x.reshape((-1,) + x.shape[2:])[:8]",
}


@pytest.fixture(scope="module", params=["PyPI", *["GitHub"] * ("CLEANRL_CLONE" in os.environ)])
def source(request, tmp_path_factory):
    """Where the scripts come from, and the folder that holds their package."""
    if request.param == "GitHub":
        return request.param, Path(os.environ["CLEANRL_CLONE"]).resolve()
    folder = tmp_path_factory.mktemp("cleanrl")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", folder]
    subprocess.run([*pip, "--no-deps", "--ignore-requires-python", "cleanrl==1.2.0"], check=True)
    return request.param, folder


def changed(text, diff):
    for hunk in diff.split("\n\n"):
        old, new = (
            "".join(f"{line[1:]}\n" for line in hunk.splitlines() if line[0] == mark)
            for mark in "-+"
        )
        assert text.count(f"\n{old}") == 1, old
        text = text.replace(f"\n{old}", f"\n{new}")
    return text


@pytest.fixture
def run(source, tmp_path, monkeypatch, capsys):
    """Changes a script and runs it. Gives its variables, its output and its batches' commands."""
    origin, folder = source
    page = (ROOT / "docs/cleanrl.md").read_text()
    diffs = dict(re.findall(r"^#+ ([^\n]*)\n\n```diff\n(.*?)^```", page, re.M | re.S))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(folder)
    torch.set_num_threads(1)  # more would only spin while other tests use the cores

    def run(script, flags):
        diff = diffs.get(f"{script} on {origin}", diffs[script])
        text = changed((folder / "cleanrl" / script).read_text(), diff)
        for old, new in FOR_THE_TEST.items():
            text = text.replace(old, new)
        (tmp_path / script).write_text(text)
        monkeypatch.setattr(sys, "argv", [script, *flags.split()])
        played = referee.note_commands(monkeypatch)
        names = runpy.run_path(script, run_name="__main__")
        assert np.isfinite(np.array(names["loss"].tolist())).all()
        return names, capsys.readouterr().out, list(played.values())

    return run


def returns_in(output):
    logged = [float(each) for each in re.findall(r"episodic_return=(\S+)", output)]
    assert logged and logged[0] > 0
    return logged


def test_dqn_logs_true_returns_in_training_and_in_evaluation(run):
    memory = f"--buffer-size {STEPS} --learning-starts {STEPS - 10}"
    flags = f"--env-id {referee.GAME} --total-timesteps {STEPS} {memory} --end-e 1 --save-model"
    names, output, (commands,) = run("dqn_atari.py", flags)
    (evaluated,) = names["episodic_returns"]
    assert [*returns_in(output), evaluated] == referee.scores(commands)


def test_ppo_logs_true_returns(run):
    flags = f"--env-id {referee.GAME} --num-envs 1 --total-timesteps {STEPS} {PPO}"
    _, output, (commands,) = run("ppo_atari.py", flags)
    assert returns_in(output) == referee.scores(commands)


def test_ppo_on_a_pool_logs_true_returns(run):
    flags = f"--env-id Asterix-v5 --num-envs 1 --total-timesteps 512 {PPO} --num-steps 512"
    _, output, (commands,) = run("ppo_atari_envpool.py", flags)
    assert returns_in(output) == referee.pool_scores(commands)


def test_ppo_under_jax_logs_true_returns_in_training_and_in_evaluation(run):
    """It needs two agents, and logs the mean of their latest games, which start at 0."""
    flags = f"--env-id Asterix-v5 --num-envs 2 --total-timesteps {2 * STEPS} {PPO} --save-model"
    names, output, (training, evaluation) = run("ppo_atari_envpool_xla_jax_scan.py", flags)
    latest = [[0, *referee.pool_scores(training, agent)][-1] for agent in range(2)]
    assert returns_in(output) == [np.mean(latest)]
    assert names["episodic_returns"] == referee.pool_scores(evaluation) != []


def test_self_play_logs_each_players_true_returns(run):
    game = "entombed_competitive_v3"  # its games are short enough to end within a few updates
    flags = f"--env-id {game} --num-envs 2 --total-timesteps 768 --update-epochs 1"
    _, output, (commands,) = run("ppo_pettingzoo_ma_atari.py", flags)

    logged = [re.findall(rf"{player}-episodic_return=(\S+)", output) for player in (0, 1)]
    games = referee.world_scores(pettingzoo_env(f"atari/{game}", obs_type="ram"), commands)
    assert np.any(games) and np.array(logged, float).T.tolist() == games
    assert output.count("SPS:") == 3
