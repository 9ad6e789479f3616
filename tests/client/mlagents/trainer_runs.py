"""Real training with Unity's `mlagents-learn`: `make test-mlagents`. Plain pytest leaves it out."""

import json
import re
import subprocess

import pytest

import tickwire
from tests.client.mlagents.tools import ROOT, TICKWIRE, installed
from tickwire.mlagents import write_demo
from tickwire.recording import Recorder

pytestmark = pytest.mark.timeout(3600)
CONFIGS = ROOT / "examples/mlagents"
# A loaded machine must not look like a lost environment to either side.
PATIENCE = "600"


def train(folder, command, measure="Mean Reward"):
    """Returns that measure from each summary."""
    result = subprocess.run(
        [CONFIGS / "isolated", *command],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(result.stdout)
    assert result.returncode == 0
    assert "Restarting worker" not in result.stdout
    assert list(folder.glob("results/*/*.onnx"))
    return [float(value) for value in re.findall(rf"{measure}: (-?\d+\.\d+)", result.stdout)]


def learn(config, *flags):
    program = installed("mlagents/bin/mlagents-learn", "--trainer")
    return [program, str(config), "--seed", "0", "--timeout-wait", PATIENCE, *flags]


def launched(config, *flags, env_args):
    return learn(config, *flags, "--env", TICKWIRE, "--env-args", *env_args, "--timeout", PATIENCE)


def test_an_attached_trainer_reaches_450_on_cartpole_and_the_bridge_ends_with_it(tmp_path):
    both = f'"$0" mlagents CartPole-v1 --wait {PATIENCE} --timeout {PATIENCE} & "$@" && wait $!'
    means = train(tmp_path, ["sh", "-c", both, TICKWIRE, *learn(CONFIGS / "cartpole.yaml")])
    assert means[0] < 100 and means[-1] >= 450


def test_two_launched_copies_train_on_breakouts_screen_through_a_curriculum(tmp_path):
    config = tmp_path / "breakout.yaml"
    shipped = (CONFIGS / "breakout.yaml").read_text()
    config.write_text(re.sub(r"max_steps: \d+", "max_steps: 20000", shipped))
    aids = "--episodic-life", "--fire-reset", "--clip-reward"
    env_args = "BreakoutNoFrameskip-v4", "--preset", "dqn", *aids
    means = train(tmp_path, launched(config, "--num-envs", "2", env_args=env_args))
    assert len(means) == 2 and min(means) > 0

    logs = tmp_path / "results/ppo/run_logs"
    for copy in range(2):
        log = (logs / f"Player-{copy}.log").read_text()
        assert "serving 8 ×" in log and log.endswith("the trainer has ended\n")
        assert re.findall(r"decision_period is now (\d+)", log) == ["8", "4"]
    gauges = json.loads((logs / "timers.json").read_text())["gauges"]
    assert gauges["BreakoutNoFrameskip-v4.Tickwire.GameScore.mean"]["value"] > means[-1]


@pytest.mark.parametrize(
    ("game", "flags", "teams"),
    [
        ("pong_v3", ["--decision-period", "4,8", "--decision-step", "0,4"], 2),
        ("pong_v3", ["--decision-period", "16,16,32,32", "--env-kwargs", '{"num_players": 4}'], 2),
        ("warlords_v3", ["--decision-period", "16"], 4),
    ],
    ids=["singles", "doubles", "four rivals"],
)
def test_self_play_reports_elo_before_and_after_the_other_team_takes_over(
    tmp_path, game, flags, teams
):
    text = (CONFIGS / "pong_self_play.yaml").read_text().replace("pong_v3:", f"{game}:")
    shorter = {"max_steps": 24_000, "summary_freq": 4000, "team_change": 12_000, "num_areas": 4}
    for name, value in (shorter | {"save_steps": 4000, "swap_steps": 4000}).items():
        text = re.sub(rf"{name}: \d+", f"{name}: {value}", text)
    (tmp_path / "config.yaml").write_text(text)
    env_args = f"atari/{game}", "--observation", "ram", *flags
    ratings = train(tmp_path, launched(tmp_path / "config.yaml", env_args=env_args), "ELO")
    assert len(set(ratings)) >= 4  # A summary has one only if a game ended, and draws move none.

    gauges = json.loads((tmp_path / "results/ppo/run_logs/timers.json").read_text())["gauges"]
    for team in range(teams):
        assert f"{game}.Tickwire.GameScore.Team{team}.mean" in gauges


def test_cloning_a_scripted_demo_balances_cartpole_without_rewards(tmp_path):
    with Recorder(tickwire.make("CartPole-v1"), tmp_path / "cartpole.tickwire") as env:
        for seed in range(1000, 1010):
            observation, ended = env.reset(seed=seed)[0], False
            while not ended:
                observation, _, *flags, _ = env.step(int(observation @ [0.1, 0.3, 3, 1] > 0))
                ended = any(flags)
    write_demo(tmp_path / "cartpole.tickwire", tmp_path / "cartpole.demo")
    means = train(tmp_path, launched(CONFIGS / "cartpole_cloning.yaml", env_args=["CartPole-v1"]))
    assert means[-1] >= 400
