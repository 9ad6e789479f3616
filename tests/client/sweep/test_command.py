import argparse
import csv
import json

import pytest

from tickwire import InvalidRequest
from tickwire._cli import sweep as command
from tickwire._cli.environment_flags import add_environment_flags, environment_arguments
from tickwire._cli.main import main
from tickwire.sweep import Sweep
from tickwire.v1.options import FIELDS


def described(*words):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command._described(parser.parse_args([*words, "--out", "unused"]), {})


def test_flags_override_a_files_keys_and_keep_the_rest(tmp_path):
    path = tmp_path / "s.toml"
    path.write_text('env = "Pendulum-v1"\nseeds = 3\nticks = 9\n[settings]\nhidden = 4\n')
    flags = ["--decisions", "1_000", "--set", "learning-rate=1e-3", "--idle-action", "0"]
    assert described(str(path), *flags, "--learner", "ppo, constant:0.5, -1,random") == Sweep(
        "Pendulum-v1",
        seeds=3,
        decisions=1000,
        settings={"hidden": 4, "learning_rate": 0.001},
        idle_action=0,
        learner=["ppo", "constant:0.5, -1", "random"],
    )


@pytest.mark.parametrize("flags", ["--vary stack", "--vary stack=1 --vary stack=2"])
def test_a_malformed_or_repeated_pair_is_refused(flags):
    with pytest.raises(InvalidRequest, match="once, as NAME=VALUE"):
        described("CartPole-v1", *flags.split())


@pytest.mark.usefixtures("no_plots")
def test_any_option_can_be_varied_or_fixed_by_flags(address, tmp_path, capsys):
    flags = "--vary stack=none,2 --vary clock=episode,academy --decision-period 3 --seeds 1"
    more = ["--learner", "random", "--jobs", "1", "--out", str(tmp_path), "--address", address]
    assert main(["sweep", "CartPole-v1", *flags.split(), *more]) == 0
    conditions = json.loads((tmp_path / "manifest.json").read_text())["conditions"]
    assert [
        tuple(condition["options"][name] for name in ("decision_period", "stack", "clock"))
        for condition in conditions
    ] == [(3, stack, clock) for stack in (None, 2) for clock in ("episode", "academy")]
    assert (tmp_path / "results.csv").read_text().startswith("stack,clock,seed,score,")
    assert "clock episode and academy cannot be told apart" in capsys.readouterr().out


@pytest.mark.usefixtures("no_plots")
def test_delays_and_events_are_varied_like_any_option(address, tmp_path):
    flags = "--vary action_delay=0,30 --vary decide_on=none,reward+life --decision-period 100"
    flags += " --observation ram --max-episode-ticks 700 --fire-reset-auto --preset machado"
    flags += " --seeds 1 --episodes 1 --learner constant:DOWN --jobs 1"
    more = ["--out", str(tmp_path), "--address", address]
    assert main(["sweep", "ALE/Asterix-v5", *flags.split(), *more]) == 0
    conditions = json.loads((tmp_path / "manifest.json").read_text())["conditions"]
    assert [
        (each["options"]["action_delay"], each["options"].get("decide_on")) for each in conditions
    ] == [(delay, events) for delay in (0, 30) for events in (None, ["reward", "life"])]
    with (tmp_path / "results.csv").open() as file:
        decisions = [float(row["decisions_per_episode"]) for row in csv.DictReader(file)]
    assert decisions[0] == decisions[2] < min(decisions[1], decisions[3])


def test_every_option_is_a_flag():
    parser = argparse.ArgumentParser()
    add_environment_flags(parser)
    assert all(f"--{name.replace('_', '-')}" in parser.format_help() for name in FIELDS)
    flags = "--name me --decide-on reward,life --action-delay 3 --emulator ale --ram-in-info"
    assert environment_arguments(parser.parse_args(flags.split())) == {
        "decide_on": ["reward", "life"],
        "action_delay": 3,
        "name": "me",
        "emulator": "ale",
        "ram_in_info": True,
    }
