import re
import subprocess
import sys

import pytest
import torch
from PIL import Image

from examples import ppo_atari


def test_advantages_follow_each_agent_through_interleaved_rows():
    # Agent 0 has rows 0, 2, 3 and 4, and its episode ends between the last two.
    def column(*values):
        return torch.tensor(values)[:, None]

    rollout = ppo_atari.Rollout(
        agents=column(0, 1, 0, 0, 0, 1),
        rewards=column(9.0, 9, 1, 2, 3, 4),
        ended=column(False, False, False, False, True, False),
        values=column(10.0, 20, 30, 40, 50, 60),
        screens=None,
        actions=None,
        log_probs=None,
    )
    discount, decay = ppo_atari.DISCOUNT, ppo_atari.DISCOUNT * ppo_atari.GAE_LAMBDA
    errors = 1 + discount * 30 - 10, 2 + discount * 40 - 30, 3 - 40
    expected = [
        errors[0] + decay * errors[1] + decay**2 * errors[2],
        4 + discount * 60 - 20,
        errors[1] + decay * errors[2],
        errors[2],
        torch.nan,
        torch.nan,
    ]
    advantages = ppo_atari.estimate_advantages(rollout, 2)[:, 0].tolist()
    assert advantages == pytest.approx(expected, abs=1e-4, nan_ok=True)


def test_the_example_trains_evaluates_and_draws_its_curve(address, tmp_path):
    flags = "--decisions", "1000", "--num-envs", "4", "--address", address
    command = [sys.executable, ppo_atari.__file__, *flags, "--curve", tmp_path / "curve.png"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert re.findall(r"(\w+) policy: \d+\.\d ± \d+\.\d over 4 games", output) == [
        "random",
        "trained",
    ]
    assert Image.open(tmp_path / "curve.png").size == (770, 396)
