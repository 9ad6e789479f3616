"""The real RLlib and TorchRL, for `make test-trainers`. Its name keeps it out of other runs."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymEnv, GymWrapper, RewardSum
from torchrl.envs.utils import check_env_specs
from torchrl.modules import OneHotCategorical, ProbabilisticActor

import tickwire
from tests.offline import with_ray_offline
from tests.trainers import recipes

pytestmark = pytest.mark.timeout(1500)


def always(env, choice):
    action = env.action_spec.zero()
    action[..., choice] = 1
    return TensorDictModule(lambda: action, [], ["action"])


@pytest.mark.parametrize(("form", "noop_max"), [(0, 0), (1, 30)])
def test_torchrls_recipes_log_the_true_score(form, noop_max):
    env = recipes.run("TorchRL", form)["env"]
    env.set_seed(0)
    start = env.reset(seed=0)
    steps = env.rollout(
        700,
        always(env, recipes.ACTION),
        auto_reset=False,
        tensordict=start,
        break_when_any_done=False,
    )
    first = steps["next"][0] if form else steps["next"]
    assert first["episode_reward"][first["done"]][0] == recipes.true_score(noop_max)


@pytest.mark.parametrize("mode", ["Disabled", "SameStep"])
def test_torchrls_collector_gets_what_it_gets_from_gymnasiums_batch(mode):
    def collect(envs):
        env = GymWrapper(envs)
        env.set_seed(0)
        (steps,) = Collector(env, always(env, 1), frames_per_batch=200, total_frames=200)
        return steps["next"]

    ours = collect(tickwire.make_vec("CartPole-v1", 4, autoreset_mode=mode))
    theirs = collect(gymnasium.make_vec("CartPole-v1", 4, "sync", {"autoreset_mode": mode}))
    assert ours["done"].sum() > 10
    for key in ("observation", "reward", "done"):
        assert torch.equal(ours[key], theirs[key]), key


def test_torchrls_collector_collects_from_an_atari_batch():
    named = {"preset": "dqn", "max_episode_steps": 20, "autoreset_mode": "SameStep"}
    env = GymWrapper(tickwire.make_vec("ALE/Breakout-v5", 4, **named))
    (steps,) = Collector(env, None, frames_per_batch=200, total_frames=200)
    assert steps["observation"].shape == (4, 50, 4, 84, 84)
    assert steps["next", "done"].sum() == 8


@pytest.mark.parametrize(("env_id", "named"), [("CartPole-v1", {}), ("Pong-v4", {"preset": "dqn"})])
def test_torchrls_checker_accepts_gym_env(env_id, named):
    env = GymEnv("tickwire:Tickwire/Env-v0", env_id=env_id, **named)
    check_env_specs(env)
    assert env.unwrapped.decision_period == (4 if named else 1)


def test_torchrl_learns_cartpole_from_a_batch():
    """REINFORCE with a linear policy, on what the collector gives."""
    torch.manual_seed(0)
    envs = tickwire.make_vec("CartPole-v1", 64, seed=0, autoreset_mode="Disabled")
    env = GymWrapper(envs).append_transform(RewardSum())
    network = TensorDictModule(torch.nn.Linear(4, 2), ["observation"], ["logits"])
    actor = ProbabilisticActor(network, ["logits"], distribution_class=OneHotCategorical)
    optimizer = torch.optim.Adam(network.parameters(), 0.2)
    for steps in Collector(env, actor, frames_per_batch=64 * 200, total_frames=64 * 200 * 60):
        ended, falls = steps["next", "done"], steps["next", "terminated"][..., 0].float()
        for t in reversed(range(199)):
            falls[:, t] += 0.97 * falls[:, t + 1] * ~ended[:, t, 0]
        likelihood = actor.get_dist(steps.select("observation")).log_prob(steps["action"])
        optimizer.zero_grad()
        (likelihood * (falls - falls.mean()) / (falls.std() + 1e-6)).mean().backward()
        optimizer.step()
        if ended.any() and (score := steps["next", "episode_reward"][ended].mean()) >= 400:
            break
    print(f"TorchRL: {score:.0f} after {steps['collector', 'traj_ids'].max()} episodes")
    assert score >= 400


def rllib(tmp_path, script):
    """Runs the script with Ray started, and returns what it leaves in `result`."""
    whole = f"""
import json, gymnasium as gym, ray, tickwire
ray.init(num_cpus=3, include_dashboard=False, object_store_memory=400 * 2**20)
try:
    exec({script!r})
finally:
    ray.shutdown()
open({str(tmp_path / "result")!r}, "w").write(json.dumps(result))
"""
    command, environment = with_ray_offline([sys.executable, "-c", whole], tmp_path)
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    return json.loads((tmp_path / "result").read_text())


def test_rllibs_ppo_learns_cartpole_with_two_env_runners_on_one_server(tmp_path):
    script = f"""{recipes.code("RLlib", 0)}
server = tickwire.LocalServer(workers=1)
config.environment(env_config={{"env_id": "CartPole-v1", "address": server.address}})
config.env_runners(num_env_runners=2, num_envs_per_env_runner=4).debugging(seed=0)
config.rl_module(model_config={{"fcnet_hiddens": [32], "vf_share_layers": True}})
config.training(lr=2e-3, num_epochs=6, minibatch_size=256, vf_loss_coeff=0.01)
algorithm = config.build_algo()
for _ in range(40):
    logged = algorithm.train()["env_runners"]
    if logged["episode_return_mean"] >= 400:
        break
result = {{name: float(logged[name]) for name in
          ("episode_return_mean", "episode_len_mean", "num_env_steps_sampled_lifetime")}}
addresses = algorithm.env_runner_group.foreach_env_runner(
    lambda runner: runner.env.unwrapped.envs[0].spec.kwargs["address"], local_env_runner=False)
result["runners_on_the_server"] = addresses.count(server.address)
"""
    result = rllib(tmp_path, script)
    print("RLlib:", result)
    assert result["runners_on_the_server"] == 2
    assert result["episode_return_mean"] >= 400
    assert result["episode_return_mean"] == pytest.approx(result["episode_len_mean"])


def test_rllibs_fast_recipe_collects_atari_and_logs_true_scores(tmp_path):
    script = f"""{recipes.code("RLlib", 1)}
config.env_runners(num_env_runners=2, num_envs_per_env_runner=2)
config.rl_module(model_config={{"conv_filters": [[4, 8, 8]]}})
runners = config.build_algo().env_runner_group
result = runners.foreach_env_runner(lambda runner: [
    [game.get_return(), float(game.get_infos(-1)["game_score"]), game.get_observations(0).shape]
    for game in runner.sample(num_episodes=1)
], local_env_runner=False)
"""
    games = [game for runner in rllib(tmp_path, script) for game in runner]
    assert len(games) >= 2
    assert all(logged == score > 0 and shape == [84, 84, 4] for logged, score, shape in games)


@pytest.mark.parametrize("other", ["ray[rllib]", "stable-baselines3[extra]", "torchrl", "tianshou"])
def test_it_resolves_beside_the_newest_release_of(other):
    def resolved(*requirements):
        pip = [sys.executable, "-m", "pip", "install", "-q", "--dry-run", "--ignore-installed"]
        report = subprocess.check_output([*pip, "--report", "-", *requirements])
        return {
            e["metadata"]["name"]: e["metadata"]["version"] for e in json.loads(report)["install"]
        }

    newest = resolved("--no-deps", other)
    assert newest.items() <= resolved(other, "torch==2.13.0", Path(__file__).parents[2]).items()
