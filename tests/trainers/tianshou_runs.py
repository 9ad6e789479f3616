"""The real Tianshou, for `make test-trainers`. Its name keeps it out of other runs."""

import re
from pathlib import Path

import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env.atari.atari_network import DQNet
from tianshou.trainer import OffPolicyTrainerParams

from tests.trainers import referee

PAGE = Path(__file__).parents[2] / "docs/cleanrl.md"


def test_dqn_trains_on_the_recipes_pools_and_reports_true_test_rewards(monkeypatch):
    code = re.search(r"^```py\n(.*?)^```", PAGE.read_text(), re.M | re.S)[1]
    # The referee cannot draw a pool's no-ops, so the pools get a fixed number of them.
    exec(code.replace("stack_num=", "noop_max=1, stack_num="), recipe := {})
    played = referee.note_commands(monkeypatch)
    torch.set_num_threads(1)
    env, training, test = recipe["make_atari_env"](referee.GAME, 0, 2, 1, scale=0, frame_stack=4)
    network = DQNet(*env.observation_space.shape, action_shape=env.action_space.n)
    policy = DiscreteQLearningPolicy(
        model=network, action_space=env.action_space, eps_training=1.0, eps_inference=0.5
    )
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-4))
    frames = {"ignore_obs_next": True, "save_only_last_obs": True, "stack_num": 4}
    buffer = VectorReplayBuffer(1000, len(training), **frames)

    result = dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(dqn, training, buffer, exploration_noise=True),
            test_collector=Collector(dqn, test, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=300,
            collection_step_num_env_steps=100,
            update_step_num_gradient_steps_per_sample=0.01,
            test_step_num_episodes=1,
            batch_size=8,
        )
    )

    (tested,) = (commands for batch, commands in played.items() if batch.spec.agents == 1)
    assert result.best_reward == max(referee.pool_scores(tested, episodic_life=False)) >= 50
    assert result.train_episode > 0 and result.update_step > 0
