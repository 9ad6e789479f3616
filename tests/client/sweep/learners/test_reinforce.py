import pytest

import tickwire
from tickwire.sweep import Sweep, Training, load_policy, reinforce, run
from tickwire.sweep._evaluation import evaluate


@pytest.mark.parametrize(
    ("ticks", "score"), [(15_000, 100), pytest.param(150_000, 450, marks=pytest.mark.slow)]
)
def test_reinforce_learns_cartpole_and_its_saved_policy_plays_alike(batch, tmp_path, ticks, score):
    policy = reinforce(Training(batch(agents=32, decision_period=2), seed=0, ticks=ticks))
    envs = batch(agents=10, decision_period=2)
    measures = evaluate(policy, envs, 1000).means
    assert measures["score"] >= score
    (tmp_path / "policy.npz").write_bytes(policy.to_bytes())
    assert evaluate(load_policy(tmp_path / "policy.npz", envs), envs, 1000).means == measures


AIMING = """
import gymnasium
import numpy as np

class Aim(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Box(10, 20, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.target, {}

    def step(self, action):
        return self.target, -abs(action[0] - 15 - 2 * self.target[0]), True, False, {}

gymnasium.register("Aim-v0", Aim, max_episode_steps=1)
"""


@pytest.mark.slow
def test_reinforce_learns_continuous_actions_in_a_users_environment(tmp_path, monkeypatch):
    (tmp_path / "aiming.py").write_text(AIMING)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    described = Sweep("aiming:Aim-v0", periods=1, seeds=1, ticks=20_000)
    (row,) = run(described, tmp_path / "out").rows
    # Always aiming at the middle misses by 1 on average.
    assert row["score"] > -0.4


def test_screens_are_refused_with_the_way_out(batch):
    with pytest.raises(tickwire.InvalidRequest, match="use the learner ppo"):
        reinforce(Training(batch("ALE/Pong-v5", 1), seed=0, ticks=1))
