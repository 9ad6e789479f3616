import argparse
import json

import pytest

from tickwire import InvalidRequest
from tickwire._cli import main
from tickwire._commands import sweep as command
from tickwire.sweep import Sweep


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
