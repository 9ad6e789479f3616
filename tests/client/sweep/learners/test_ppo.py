import numpy as np
import pytest

from tickwire import InvalidRequest
from tickwire.sweep import Training, load_policy
from tickwire.sweep._evaluation import evaluate
from tickwire.sweep._learners.ppo import ppo

pytestmark = pytest.mark.system


@pytest.fixture(autouse=True)
def one_thread():
    import torch

    torch.set_num_threads(1)


def test_ppo_learns_cartpole_within_its_budget(batch):
    training = Training(batch(agents=16, decision_period=2), seed=0, ticks=40_000)
    policy = ppo(training)
    assert 40_000 <= training.ticks < 40_000 + 16 * 2
    assert evaluate(policy, batch(agents=8, decision_period=2), 1000).means["score"] > 150


def test_with_equal_periods_advantages_are_stable_baselines3s_own():
    import torch
    from gymnasium.spaces import Discrete
    from stable_baselines3.common.buffers import RolloutBuffer

    from tickwire.sweep._learners.ppo_hooks import TickRolloutBuffer

    rng = np.random.default_rng(0)
    rewards, values = rng.normal(size=(2, 12, 3))
    ended = rng.random((12, 3)) < 0.2
    ours, theirs = (
        kind(12, Discrete(2), Discrete(2), "cpu", gae_lambda=0.8, gamma=gamma, n_envs=3)
        for kind, gamma in ((TickRolloutBuffer, 0), (RolloutBuffer, 0.9**4))
    )
    ours.discounts[:] = 0.9**4 * ~ended
    for buffer in (ours, theirs):
        buffer.rewards[:], buffer.values[:], buffer.episode_starts[1:] = rewards, values, ended[:-1]
        buffer.compute_returns_and_advantage(torch.ones(3, 1), ended[-1])
    assert ours.returns == pytest.approx(theirs.returns, abs=1e-5)


def test_the_critic_learns_the_value_of_ticks_whatever_the_periods_and_the_time_limit(batch):
    # A pole cannot fall within 5 ticks, so every state is worth 1 / (1 - discount).
    envs = batch(agents=32, decision_period=1, decision_period_max=4, max_episode_ticks=5)
    training = Training(envs, seed=0, ticks=20_000, discount=0.8)
    critic = ppo(training, n_steps=8, learning_rate=0.01)._model.policy
    values = critic.predict_values(critic.obs_to_tensor(training.observations)[0])
    assert values.mean().item() == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize(
    "options", [{"preset": "dqn"}, {"observation": "ram"}], ids=["screens", "ram"]
)
def test_ppo_trains_on_atari_and_its_saved_model_acts(batch, tmp_path, options):
    from stable_baselines3 import PPO

    envs = batch("ALE/Pong-v5", 2, max_episode_ticks=50, **options)
    policy = ppo(Training(envs, seed=0, decisions=40), n_steps=8, n_epochs=1)
    (tmp_path / "policy.zip").write_bytes(policy.to_bytes())
    model = PPO.load(tmp_path / "policy.zip")
    assert model._n_updates == 2
    assert ("CNN" in type(model.policy.features_extractor).__name__) == ("preset" in options)
    loaded = load_policy(tmp_path / "policy.zip", envs)
    assert evaluate(loaded, envs, 0).means["decisions_per_episode"] > 1


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_model_acts_as_it_was_saved_and_runs_no_code_from_its_file(batch, tmp_path):
    import torch
    from stable_baselines3 import PPO

    envs, path, touched = batch(), tmp_path / "model.zip", tmp_path / "touched"
    keywords = {"activation_fn": torch.nn.ReLU, "net_arch": [8]}
    model = PPO("MlpPolicy", "CartPole-v1", lambda left: left, policy_kwargs=keywords, seed=0)
    model.extra = Touches(touched)
    model.save(path)
    observations = np.random.default_rng(0).normal(size=(50, 4))
    expected = model.predict(observations, deterministic=True)[0]
    assert load_policy(path, envs)(observations).tolist() == expected.tolist()
    model.policy_kwargs = Touches(touched)
    model.save(path)
    with pytest.raises(InvalidRequest, match=r"would run \w+\.open; if you trust the file"):
        load_policy(path, envs)
    assert not touched.exists()
