"""CleanRL's real scripts, changed as docs/cleanrl.md says, log the returns that ale-py gives.

To check the scripts on GitHub too, set CLEANRL_CLONE to the folder of a clone, and install tyro.
"""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.trainers import referee

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

ROOT = Path(__file__).parents[2]
STEPS = 400  # random play finishes a game of Asterix, whose three lives score in fifties
DQN = f"--env-id AsterixNoFrameskip-v4 --buffer-size {STEPS} --learning-starts {STEPS - 10}"
PPO = f"--num-steps {STEPS} --update-epochs 1 --env-id Asterix"
FLAGS = {
    "dqn_atari.py": f"{DQN} --end-e 1",
    "ppo_atari.py": f"{PPO}NoFrameskip-v4",
    "ppo_atari_envpool.py": f"{PPO}-v5",
    "ppo_atari_envpool_xla_jax_scan.py": f"{PPO}-v5",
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


@pytest.mark.parametrize("script", FLAGS)
def test_a_changed_script_trains_and_logs_true_returns(
    source, script, tmp_path, monkeypatch, capsys
):
    origin, folder = source
    page = (ROOT / "docs/cleanrl.md").read_text()
    diffs = dict(re.findall(r"^#+ ([^\n]*)\n\n```diff\n(.*?)^```", page, re.M | re.S))
    diff = diffs.get(f"{script} on {origin}", diffs[script])
    (tmp_path / script).write_text(changed((folder / "cleanrl" / script).read_text(), diff))
    flags = f"--num-envs 1 --total-timesteps {STEPS} {FLAGS[script]}"
    monkeypatch.setattr(sys, "argv", [script, *flags.split()])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(folder)
    torch.set_num_threads(1)  # more would only spin while other tests use the cores
    played = referee.note_commands(monkeypatch)

    names = runpy.run_path(script, run_name="__main__")

    logged = re.findall(r"episodic_return=(\S+)", capsys.readouterr().out)
    (commands,) = played.values()
    scores = referee.scores("AsterixNoFrameskip-v4", commands, episodic_life=True)
    assert scores[0] >= 50
    # The JAX script logs only the latest game, once for each update.
    assert list(map(float, logged)) == (scores[-1:] if "jax" in script else scores)
    assert "loss" in names
