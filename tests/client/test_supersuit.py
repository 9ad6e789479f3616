import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tickwire
import tickwire.supersuit

MANUAL = Path(__file__).parents[2] / "docs/players.md"


def test_a_world_is_done_as_a_whole_with_each_players_score():
    options = {"decision_period": 50, "seed": 1}
    envs = tickwire.supersuit.make("atari/warlords_v3", 8, **options)
    plain = tickwire.make_vec("atari/warlords_v3", 8, preset="dqn", noop_max=0, **options)
    observations = envs.reset()
    assert observations.shape == (8, 84, 84, 8)
    assert np.array_equal(observations[5, ..., :4], np.moveaxis(plain.reset()[0][5], 0, -1))
    assert (observations[5, ..., 4:] == [0, 1, 0, 0]).all()
    total, dones, steps = np.zeros(8), [False], 0
    while not dones[0]:
        _, rewards, dones, infos = envs.step([0] * 8)
        total, steps = total + rewards, steps + 1
    assert dones[:4].all() and sorted(total[:4]) == [-1, -1, -1, 1]
    assert [info["episode"] for info in infos[:4]] == [{"r": r, "l": steps} for r in total[:4]]


def test_what_it_cannot_stack_is_refused():
    with pytest.raises(tickwire.InvalidRequest, match="for several players"):
        tickwire.supersuit.make("ALE/Pong-v5", 2)


@pytest.mark.system
def test_cleanrls_script_trains_with_the_manuals_change(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Torch's threads spin beside other tests
    download = "download --quiet --no-deps --ignore-requires-python cleanrl==1.2.0"
    subprocess.run([sys.executable, "-m", "pip", *download.split()], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        lines = wheel.read("cleanrl/ppo_pettingzoo_ma_atari.py").decode().splitlines()
    at = 0
    for line in re.search(r"```diff\n(.*?)```", MANUAL.read_text(), re.S)[1].splitlines():
        if line.startswith("-"):
            del lines[(at := lines.index(line[1:], at))]
        else:
            lines.insert(at, line[1:])
    (tmp_path / "ppo.py").write_text("\n".join(lines))
    # Entombed's games are short enough to end within a few updates.
    flags = "--env-id entombed_competitive_v3 --num-envs 2 --total-timesteps 1024 --update-epochs 1"
    output = subprocess.check_output([sys.executable, "ppo.py", *flags.split()], cwd=tmp_path)
    first, second = (
        [float(score) for score in re.findall(rf"{player}-episodic_return=(\S+)", output.decode())]
        for player in (0, 1)
    )
    assert output.count(b"SPS:") == 4
    assert first and first == [-score for score in second] and 0 < abs(first[0]) <= 3
