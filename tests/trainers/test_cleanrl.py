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
STEPS = 512  # enough to finish a game
DQN = f"--env-id AsterixNoFrameskip-v4 --buffer-size {STEPS} --learning-starts {STEPS - 10}"
PPO = f"--num-steps {STEPS} --update-epochs 1 --env-id Asterix"
FLAGS = {
    "dqn_atari.py": f"{DQN} --end-e 1 --save-model",
    "ppo_atari.py": f"{PPO}NoFrameskip-v4",
    "ppo_atari_envpool.py": f"{PPO}-v5",
    "ppo_atari_envpool_xla_jax_scan.py": f"{PPO}-v5 --save-model",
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
        text = text.replace("eval_episodes=10", "eval_episodes=1")
        # The referee cannot draw a pool's no-ops, so the pool gets a fixed number of them.
        text = text.replace("reward_clip=True,", "reward_clip=True, noop_max=1,")
        (tmp_path / script).write_text(text)
        monkeypatch.setattr(sys, "argv", [script, *flags.split()])
        played = referee.note_commands(monkeypatch)
        names = runpy.run_path(script, run_name="__main__")
        assert np.isfinite(np.array(names["loss"].tolist())).all()
        return names, capsys.readouterr().out, list(played.values())

    return run


@pytest.mark.parametrize("script", FLAGS)
def test_a_changed_script_trains_and_logs_true_returns(run, script):
    names, output, batches = run(script, f"--num-envs 1 --total-timesteps {STEPS} {FLAGS[script]}")

    logged = [float(each) for each in re.findall(r"episodic_return=(\S+)", output)]
    games = [
        referee.pool_scores(each, episodic_life=True)
        if "envpool" in script
        else referee.scores(each)
        for each in batches
    ]
    assert games[0][0] >= 50
    if "jax" in script:  # it logs only the latest game, once for each update
        del games[0][:-1]
    evaluated = names["episodic_returns"] if "--save-model" in FLAGS[script] else []
    assert logged and logged + evaluated == [score for each in games for score in each]


def test_the_changed_self_play_script_trains_and_logs_each_players_true_returns(run):
    game = "entombed_competitive_v3"  # its games are short enough to end within a few updates
    flags = f"--env-id {game} --num-envs 2 --total-timesteps 768 --update-epochs 1"
    _, output, (commands,) = run("ppo_pettingzoo_ma_atari.py", flags)

    logged = [re.findall(rf"{player}-episodic_return=(\S+)", output) for player in (0, 1)]
    games = referee.world_scores(pettingzoo_env(f"atari/{game}", obs_type="ram"), commands)
    assert np.any(games) and np.array(logged, float).T.tolist() == games
    assert output.count("SPS:") == 3
