"""Sweeps over Gymnasium's environments, in the trials' own processes."""

import csv

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.spaces import Box, Dict, Discrete

from tickwire import sweep
from tickwire._cli.main import main
from tickwire.sweep import Sweep, Training
from tickwire.sweep._evaluation import evaluate


def pendulums_score(g):
    reference = gymnasium.make("Pendulum-v1", g=g)
    reference.reset(seed=1_000_000)
    return sum(reference.step(torque)[1] for torque in np.float32([[1.5], [-0.5]] * 100))


@pytest.mark.usefixtures("no_plots")
def test_a_constructors_keyword_is_varied_and_idle_ticks_take_the_idle_action(tmp_path):
    flags = "--periods 2 --act-between off --idle-action=-0.5 --vary env_kwargs.g=3.7,10"
    flags += " --learner constant:1.5 --seeds 1 --episodes 1 --jobs 1"
    assert main(["sweep", "Pendulum-v1", *flags.split(), "--out", str(tmp_path)]) == 0
    with (tmp_path / "results.csv").open() as file:
        scores = {row["env_kwargs.g"]: float(row["score"]) for row in csv.DictReader(file)}
    assert scores == pytest.approx({"3.7": pendulums_score(3.7), "10": pendulums_score(10)})


@pytest.fixture
def guessing():
    """Registers an environment that pays 1 for naming the number that it shows."""

    class Guessing(gymnasium.Env):
        observation_space = Dict(number=Discrete(3, start=5), noise=Box(0, 1, (1,)))
        action_space = Discrete(3, start=5)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.number = 5 + self.np_random.integers(3)
            return {"number": self.number, "noise": np.zeros(1, np.float32)}, {}

        def step(self, action):
            reward = float(action == self.number)
            return self.reset()[0], reward, False, False, {}

    gymnasium.register("Guessing-v0", Guessing, max_episode_steps=5)
    yield "Guessing-v0"
    del gymnasium.registry["Guessing-v0"]


@pytest.mark.usefixtures("no_plots")
def test_an_id_of_the_calling_script_is_learnt_and_its_saved_policy_plays(guessing, tmp_path):
    learners = ["reinforce", "sarsa", "constant:5", "random"]
    described = Sweep(guessing, [1], learner=learners, seeds=1, ticks=3000, agents=8, discount=0.1)
    scores = [row["score"] for row in sweep.run(described, tmp_path, jobs=1).rows]
    assert scores[:2] == [5, 5] and scores[2:] == pytest.approx([5 / 3] * 2, abs=0.6)
    described = Sweep(guessing, [1], policy=tmp_path / "policies/0.npz", seeds=1)
    assert sweep.run(described, tmp_path / "again", jobs=1).rows[0]["score"] == 5


def test_sarsa_crosses_the_frozen_lake(batch):
    options = {"server": None, "env_kwargs": {"is_slippery": False}}
    policy = sweep.sarsa(Training(batch("FrozenLake-v1", 8, **options), seed=0, ticks=8000))
    assert evaluate(policy, batch("FrozenLake-v1", 1, **options), 0).scores == [1]


@pytest.mark.usefixtures("no_plots")
def test_with_no_address_no_server_starts_and_a_trial_steps_on_one_thread(tmp_path):
    def learn(training):
        me = psutil.Process()
        training.step(np.zeros(8, int))
        raise RuntimeError(me.num_threads(), len(me.children()), len(me.parent().children()))

    children = len(psutil.Process().children())
    described = Sweep("ALE/Pong-v5", [4], learner=learn, seeds=1, agents=8)
    (row,) = sweep.run(described, tmp_path).rows
    # The second thread waits for the sweep's next request.
    assert row["error"] == f"RuntimeError: (2, 0, {children + 1})"
